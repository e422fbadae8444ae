/* Requests and responses over one connection, with the client's token and timeout. */
#ifndef AX_CLIENT_REMOTE_CHANNEL_H
#define AX_CLIENT_REMOTE_CHANNEL_H

#include "codec/codec.h"
#include "common/result.h"
#include "remote/replicas.h"

/* Start with {.replicas = r}. */
typedef struct {
    ax_replicas *replicas;
    ax_connection connection;
    size_t address;         /* the position of the present or the last replica */
    unsigned token_version; /* of the token that the server has from this connection */
    ax_arena scratch;       /* rewound by every send */
} ax_channel;

AX_MUST_CHECK ax_status ax_channel_connect(ax_channel *channel, size_t address, ax_patience patience,
                                           ax_error *error);
void ax_channel_free(ax_channel *channel);

static inline bool ax_channel_is_open(const ax_channel *channel)
{
    return channel->connection.address != NULL;
}

static inline ax_replica *ax_channel_replica(const ax_channel *channel)
{
    return &channel->replicas->items[channel->address];
}

/* A request without its header, in memory that ax_budget_free frees. */
typedef struct ax_packed_request {
    struct ax_packed_request *next;
    ax_call call;
    uint64_t sequence; /* 0 if it has none */
    uint32_t frame_id; /* under which it was last sent */
    bool is_dropped;   /* it followed a refused request */
    size_t size, capacity;
    uint8_t content[];
} ax_packed_request;

/* Encodes a request, and makes room for it in `*packed`, which is NULL or an old one to use again. On failure
 * that may become NULL. The content is left for ax_channel_send_first to copy. */
AX_MUST_CHECK ax_status ax_request_pack(const ax_encoder *encoder, const ax_request *request,
                                        ax_packed_request **packed, ax_encoded *content);

/* The same, content and all, for a request that has no chunk. */
AX_MUST_CHECK ax_status ax_channel_pack(ax_channel *channel, const ax_request *request,
                                        ax_packed_request **packed, ax_error *error);

/* Adds the request's number and any new token to `header`. If it cannot, it closes the connection. */
AX_MUST_CHECK ax_status ax_channel_send(ax_channel *channel, ax_header header, ax_packed_request *request,
                                        ax_error *error);

/* The same for a request that has just been packed. Its samples go out from where they lie, and are copied
 * into it while the server works, on failure too. */
AX_MUST_CHECK ax_status ax_channel_send_first(ax_channel *channel, ax_header header,
                                              ax_packed_request *request, const ax_encoded *content,
                                              ax_error *error);

/* As ax_connection_peek, but closes a connection that has ended, and shuns a replica whose host is lost. */
AX_MUST_CHECK ax_status ax_channel_peek(ax_channel *channel, double deadline, uint32_t *id, ax_bytes *body,
                                        ax_error *error);

/* Decodes the response to a call, or its refusal, which is no failure here. The frame stays. After a failure
 * the result is empty and `layouts`, which may be NULL, is unchanged. */
AX_MUST_CHECK ax_status ax_channel_decode(ax_channel *channel, ax_bytes body, ax_call call,
                                          ax_layout_table *layouts, ax_result *result, ax_error *error);

/* Makes an error of a refusal. */
AX_MUST_CHECK ax_status ax_result_status(const ax_result *result, ax_error *error);

/* Waits for the response to a request that was sent, and skips any before it. A refusal is a failure. */
AX_MUST_CHECK ax_status ax_channel_await(ax_channel *channel, const ax_packed_request *request,
                                         ax_layout_table *layouts, ax_result *result, ax_error *error);

/* Sends and awaits. */
AX_MUST_CHECK ax_status ax_channel_exchange(ax_channel *channel, ax_header header, ax_packed_request *request,
                                            ax_result *result, ax_error *error);

/* Packs, sends and awaits. */
AX_MUST_CHECK ax_status ax_channel_call(ax_channel *channel, const ax_request *request, ax_result *result,
                                        ax_error *error);

#endif
