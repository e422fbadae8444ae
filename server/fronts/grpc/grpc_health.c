/* Reports the service's readiness, for the whole server and for the signal service alike. */
#include "fronts/grpc/grpc_health.h"

#include "fronts/grpc/protobuf.h"

/* From health.proto. */
enum {
    SERVICE_FIELD = 1,
    STATUS_FIELD = 1,
    SERVING = 1,
    NOT_SERVING = 2,
    SERVICE_UNKNOWN = 3,
};

static int status_of(const ax_conversation *conversation, ax_link_part request)
{
    ax_link_part service = ax_protobuf_find(request, SERVICE_FIELD);
    if (service.size > 0 && !ax_parts_are_equal(service, ax_part_of_text(AX_SIGNAL_SERVICE)))
        return SERVICE_UNKNOWN;
    return ax_service_is_ready(conversation->link->service) ? SERVING : NOT_SERVING;
}

ax_status ax_health_check(ax_conversation *conversation, ax_link_part request, ax_byte_queue *reply,
                          ax_error *error)
{
    AX_TRY(ax_protobuf_check_message(request, error));
    int status = status_of(conversation, request);
    if (status == SERVICE_UNKNOWN)
        return ax_error_set(error, AX_NOT_FOUND, "unknown_service", "health is reported for \"\" and \"%s\"",
                            AX_SIGNAL_SERVICE);
    return ax_protobuf_put_number(reply, STATUS_FIELD, (uint64_t)status, error);
}

ax_status ax_health_watch(ax_conversation *conversation, ax_link_part request, ax_byte_queue *reply,
                          ax_error *error)
{
    AX_TRY(ax_protobuf_check_message(request, error));
    conversation->local_state = status_of(conversation, request);
    return ax_protobuf_put_number(reply, STATUS_FIELD, (uint64_t)conversation->local_state, error);
}

bool ax_health_has_changed(const ax_conversation *conversation)
{
    return conversation->local_state == SERVING && !ax_service_is_ready(conversation->link->service);
}
