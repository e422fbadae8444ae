/* Joins the codec to a connection. */
#include "remote/channel.h"

#include <string.h>

#include "base/clock.h"

enum {
    KEPT_SCRATCH_BYTES = 4 << 20,
    /* A steady request still grows a little with its numbers. */
    SPARE_CONTENT_BYTES = 32,
};

ax_status ax_result_status(const ax_result *result, ax_error *error)
{
    const ax_error_response *refusal = &result->response.error;
    if (result->response.call != AX_CALL_ERROR)
        return AX_OK;
    return ax_error_set(error, refusal->code, refusal->reason, "%s", refusal->message);
}

ax_status ax_channel_connect(ax_channel *channel, size_t address, ax_patience patience, ax_error *error)
{
    channel->address = address;
    channel->token_version = 0;
    return ax_connection_open(&channel->connection, &ax_channel_replica(channel)->address,
                              &channel->replicas->settings, patience, error);
}

void ax_channel_free(ax_channel *channel)
{
    ax_connection_close(&channel->connection);
    ax_arena_free(&channel->scratch);
}

ax_status ax_request_pack(const ax_encoder *encoder, const ax_request *request, ax_packed_request **packed,
                          ax_encoded *content)
{
    ax_request bare = *request;
    bare.header = (ax_header){0};
    AX_TRY(ax_request_encode(encoder, &bare, AX_BARE, content));
    size_t wanted = content->size + SPARE_CONTENT_BYTES;
    size_t capacity = *packed ? (*packed)->capacity : 0;
    if (!*packed || capacity < content->size || capacity / 2 > wanted) {
        ax_budget_free(*packed);
        capacity = wanted;
        if (!(*packed = ax_budget_alloc(NULL, 1, sizeof **packed + capacity, encoder->transaction->error)))
            return encoder->transaction->error->code;
    }
    **packed = (ax_packed_request){.call = request->call, .size = content->size, .capacity = capacity};
    return AX_OK;
}

ax_status ax_channel_pack(ax_channel *channel, const ax_request *request, ax_packed_request **packed,
                          ax_error *error)
{
    ax_transaction transaction = {.arena = &channel->scratch, .error = error};
    ax_encoded content;
    AX_TRY(ax_request_pack(&(ax_encoder){&transaction}, request, packed, &content));
    ax_encoded_copy(&content, (*packed)->content);
    return AX_OK;
}

static ax_status not_connected(const ax_channel *channel, ax_error *error)
{
    return ax_error_set(error, AX_UNAVAILABLE, "connection_lost", "the connection to %s was lost",
                        ax_channel_replica(channel)->address.text);
}

/* The content is in all of `pieces` but the first. */
static ax_status send_with_head(ax_channel *channel, ax_header header, ax_packed_request *request,
                                ax_bytes *pieces, ax_error *error)
{
    if (!ax_channel_is_open(channel))
        return not_connected(channel, error);
    ax_transaction transaction = {.arena = &channel->scratch, .error = error};
    header.sequence = request->sequence;
    AX_TRY(ax_replicas_newer_token(channel->replicas, &channel->token_version, &channel->scratch,
                                   &header.token, error));
    ax_encoded head;
    AX_TRY(ax_request_encode_head(&(ax_encoder){&transaction}, request->call, &header, request->size, &head));
    /* A header has no large parts. */
    pieces[0] = (ax_bytes){head.small, head.size};
    request->frame_id = ax_connection_send(&channel->connection, pieces);
    return AX_OK;
}

static ax_status end_sending(ax_channel *channel, ax_status status)
{
    if (status != AX_OK)
        ax_connection_close(&channel->connection);
    ax_arena_rewind(&channel->scratch, KEPT_SCRATCH_BYTES);
    return status;
}

ax_status ax_channel_send(ax_channel *channel, ax_header header, ax_packed_request *request, ax_error *error)
{
    ax_bytes pieces[AX_FRAME_PIECES] = {[1] = {request->content, request->size}};
    return end_sending(channel, send_with_head(channel, header, request, pieces, error));
}

ax_status ax_channel_send_first(ax_channel *channel, ax_header header, ax_packed_request *request,
                                const ax_encoded *content, ax_error *error)
{
    ax_bytes pieces[AX_FRAME_PIECES];
    if (!ax_encoded_split(content, pieces + 1)) {
        ax_encoded_copy(content, request->content);
        return ax_channel_send(channel, header, request, error);
    }
    ax_status status = send_with_head(channel, header, request, pieces, error);
    ax_encoded_copy(content, request->content);
    return end_sending(channel, status);
}

ax_status ax_channel_peek(ax_channel *channel, double deadline, uint32_t *id, ax_bytes *body, ax_error *error)
{
    if (!ax_channel_is_open(channel))
        return not_connected(channel, error);
    ax_status status = ax_connection_peek(&channel->connection, deadline, id, body, error);
    if (status != AX_OK && status != AX_DEADLINE_EXCEEDED && status != AX_RESOURCE_EXHAUSTED)
        ax_connection_close(&channel->connection);
    if (status != AX_OK && strcmp(error->reason, "host_lost") == 0)
        ax_replica_shun(ax_channel_replica(channel));
    return status;
}

ax_status ax_channel_decode(ax_channel *channel, ax_bytes body, ax_call call, ax_layout_table *layouts,
                            ax_result *result, ax_error *error)
{
    ax_result_begin(result, error);
    ax_decoder decoder = {.transaction = &result->transaction,
                          .layouts = layouts,
                          .max_dense_bytes = channel->replicas->options.max_reply_bytes,
                          .copies_bytes = true};
    ax_response *response = &result->response;
    ax_status status = ax_response_decode(&decoder, body, AX_CALL_NONE, response);
    if (status == AX_OK && response->call != call && response->call != AX_CALL_ERROR)
        status = ax_error_set(error, AX_INTERNAL, "bad_reply", "it answers %s, not %s",
                              ax_call_name(response->call), ax_call_name(call));
    if (status == AX_OK) {
        /* The server keeps no token that it has refused, so the next request brings it again. */
        if (response->call == AX_CALL_ERROR && response->error.code == AX_UNAUTHENTICATED)
            channel->token_version = 0;
        return AX_OK;
    }
    ax_transaction_rollback(&result->transaction);
    response->call = AX_CALL_NONE;
    if (status == AX_RESOURCE_EXHAUSTED)
        return status;
    ax_error cause = *error;
    return ax_error_set(error, AX_INTERNAL, "bad_reply", "the server's reply is not valid: %s",
                        cause.message);
}

ax_status ax_channel_await(ax_channel *channel, const ax_packed_request *request, ax_layout_table *layouts,
                           ax_result *result, ax_error *error)
{
    double deadline = ax_clock_seconds() + channel->replicas->options.timeout;
    for (;;) {
        uint32_t id;
        ax_bytes body;
        ax_status status = ax_channel_peek(channel, deadline, &id, &body, error);
        if (status == AX_DEADLINE_EXCEEDED)
            ax_replica_shun(ax_channel_replica(channel));
        AX_TRY(status);
        status = id == request->frame_id
                     ? ax_channel_decode(channel, body, request->call, layouts, result, error)
                     : AX_OK;
        ax_connection_consume(&channel->connection);
        if (id == request->frame_id)
            return status == AX_OK ? ax_result_status(result, error) : status;
    }
}

ax_status ax_channel_exchange(ax_channel *channel, ax_header header, ax_packed_request *request,
                              ax_result *result, ax_error *error)
{
    AX_TRY(ax_channel_send(channel, header, request, error));
    return ax_channel_await(channel, request, NULL, result, error);
}

ax_status ax_channel_call(ax_channel *channel, const ax_request *request, ax_result *result, ax_error *error)
{
    ax_packed_request *packed = NULL;
    ax_status status = ax_channel_pack(channel, request, &packed, error);
    if (status == AX_OK)
        status = ax_channel_exchange(channel, request->header, packed, result, error);
    ax_budget_free(packed);
    return status;
}
