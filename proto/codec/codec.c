/* The outside of a message: the StreamRequest or StreamResponse around it, and a request's header. */
#include "codec/codec.h"

#include <pb_common.h>
#include <string.h>

#include "axdsp/v1/service.pb.h"
#include "codec/request_codec.h"
#include "codec/response_codec.h"
#include "codec/wire_walk.h"

_Static_assert(AX_CALL_OPEN == axdsp_v1_StreamRequest_open_tag &&
                   AX_CALL_SUBSCRIBE == axdsp_v1_StreamRequest_subscribe_tag,
               "ax_call follows the schema's requests");
_Static_assert(AX_CALL_SUBSCRIBE == axdsp_v1_StreamResponse_subscribe_tag &&
                   AX_CALL_ERROR == axdsp_v1_StreamResponse_error_tag,
               "ax_call follows the schema's responses");

enum {
    HEADER_TAG = axdsp_v1_PingRequest_header_tag /* the same in every request */
};

const char *ax_call_name(ax_call call)
{
    static const char *const names[AX_CALL_COUNT] = {
        [AX_CALL_OPEN] = "open",
        [AX_CALL_PROCESS] = "process",
        [AX_CALL_UPDATE] = "update",
        [AX_CALL_RESET] = "reset",
        [AX_CALL_SNAPSHOT] = "snapshot",
        [AX_CALL_READ_STATE] = "read_state",
        [AX_CALL_LOAD_STATE] = "load_state",
        [AX_CALL_PING] = "ping",
        [AX_CALL_CLOSE] = "close",
        [AX_CALL_CHECK] = "check",
        [AX_CALL_LIST_PROCESSORS] = "list_processors",
        [AX_CALL_GET_SERVER_INFO] = "get_server_info",
        [AX_CALL_FINISH] = "finish",
        [AX_CALL_FIT] = "fit",
        [AX_CALL_ERROR] = "error",
        [AX_CALL_READ_CALIBRATION] = "read_calibration",
        [AX_CALL_LOAD_CALIBRATION] = "load_calibration",
        [AX_CALL_LIST_SESSIONS] = "list_sessions",
        [AX_CALL_SUBSCRIBE] = "subscribe",
    };
    return (size_t)call < AX_COUNT(names) && names[call] ? names[call] : "unknown";
}

static ax_status unknown_call(ax_error *error)
{
    return ax_error_set(error, AX_INVALID_ARGUMENT, "unknown_call",
                        "the message names no call that is known");
}

/* A StreamResponse has the fields of a StreamRequest, and the error. All of them share one slot. */
static ax_status unwrap(ax_bytes message, ax_arena *arena, ax_call *call, ax_bytes *bare, ax_error *error)
{
    ax_decoder decoder = {.transaction = &(ax_transaction){.arena = arena, .error = error}};
    ax_reader reader = {.decoder = &decoder, .message = message};
    axdsp_v1_StreamResponse fields = {0};
    ax_read_fields(&reader, axdsp_v1_StreamResponse_fields, &fields);
    *call = (ax_call)fields.which_response;
    *bare = ax_read_merged(&reader, (ax_field){&fields.open, ax_call_name(*call)});
    AX_TRY(reader.status);
    return *call == AX_CALL_NONE ? unknown_call(error) : AX_OK;
}

ax_status ax_message_unwrap(ax_bytes message, ax_call *call, ax_bytes *bare, ax_error *error)
{
    /* This codec never splits a message, so nothing is allocated to join one. */
    ax_arena no_memory = {.budget = &(ax_budget){.name = "an unsplit message"}};
    return unwrap(message, &no_memory, call, bare, error);
}

typedef struct {
    ax_call call;
    ax_slot content;
} wrapped;

static void write_wrapped(ax_writer *writer, const void *object)
{
    const wrapped *message = object;
    axdsp_v1_StreamResponse fields = {.which_response = (pb_size_t)message->call, .open = message->content};
    ax_write_fields(writer, axdsp_v1_StreamResponse_fields, &fields);
}

static ax_status encode(const ax_encoder *encoder, ax_call call, const ax_message_type *type,
                        const void *object, ax_wrapping wrapping, ax_encoded *encoded)
{
    static const ax_message_type wrapped_type = {sizeof(wrapped), NULL, write_wrapped};
    if (wrapping == AX_BARE)
        return ax_encode(encoder, type, object, encoded);
    return ax_encode(encoder, &wrapped_type, &(wrapped){call, ax_slot_message(type, object)}, encoded);
}

ax_status ax_envelope_decode(ax_bytes message, ax_call unary, ax_arena *arena, ax_envelope *envelope,
                             ax_error *error)
{
    *envelope = (ax_envelope){.header = {.session_id = "", .token = ""}, .body = message};
    ax_call call = unary;
    if (unary == AX_CALL_NONE)
        AX_TRY(unwrap(message, arena, &call, &envelope->body, error));
    if (call >= AX_CALL_COUNT || call == AX_CALL_ERROR)
        return unknown_call(error);
    envelope->call = call;

    /* Read as a PingRequest, any request gives its header, and the rest is skipped. */
    ax_decoder decoder = {.transaction = &(ax_transaction){.arena = arena, .error = error}};
    ax_reader reader = {.decoder = &decoder, .message = envelope->body};
    axdsp_v1_PingRequest fields = {0};
    ax_read_fields(&reader, axdsp_v1_PingRequest_fields, &fields);
    ax_read_message(&reader, AX_WIRE(header), &ax_header_type, &envelope->header);
    return reader.status;
}

uint64_t ax_envelope_digest(const ax_envelope *envelope, uint64_t (*hash)(const void *bytes, size_t size))
{
    pb_field_iter_t call;
    if (!pb_field_iter_begin_const(&call, axdsp_v1_StreamRequest_fields, NULL) ||
        !pb_field_iter_find(&call, envelope->call))
        return 0;
    return envelope->call + ax_wire_digest(envelope->body, call.submsg_desc, HEADER_TAG, hash);
}

ax_status ax_request_decode(const ax_decoder *decoder, const ax_envelope *envelope, ax_request *request)
{
    memset(request, 0, sizeof *request);
    request->call = envelope->call;
    request->header = envelope->header;
    ax_reader reader = {.decoder = decoder, .message = envelope->body};
    ax_request_types[envelope->call].read(&reader, request);
    return reader.status;
}

ax_status ax_request_encode(const ax_encoder *encoder, const ax_request *request, ax_wrapping wrapping,
                            ax_encoded *encoded)
{
    return encode(encoder, request->call, &ax_request_types[request->call], request, wrapping, encoded);
}

typedef struct {
    ax_call call;
    const ax_header *header;
    size_t content_size;
} request_head;

static void write_request_head(ax_writer *writer, const void *object)
{
    const request_head *head = object;
    ax_write_prefix(writer, head->call, HEADER_TAG, ax_slot_message(&ax_header_type, head->header),
                    head->content_size);
}

ax_status ax_request_encode_head(const ax_encoder *encoder, ax_call call, const ax_header *header,
                                 size_t content_size, ax_encoded *encoded)
{
    static const ax_message_type type = {sizeof(request_head), NULL, write_request_head};
    return ax_encode(encoder, &type, &(request_head){call, header, content_size}, encoded);
}

ax_status ax_response_encode(const ax_encoder *encoder, const ax_response *response, ax_wrapping wrapping,
                             ax_encoded *encoded)
{
    return encode(encoder, response->call, &ax_response_types[response->call], response, wrapping, encoded);
}

ax_status ax_response_decode(const ax_decoder *decoder, ax_bytes message, ax_call unary,
                             ax_response *response)
{
    memset(response, 0, sizeof *response);
    response->call = unary;
    if (unary == AX_CALL_NONE)
        AX_TRY(unwrap(message, decoder->transaction->arena, &response->call, &message,
                      decoder->transaction->error));
    ax_reader reader = {.decoder = decoder, .message = message};
    ax_response_types[response->call].read(&reader, response);
    return reader.status;
}
