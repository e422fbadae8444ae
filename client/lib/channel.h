/* Requests and responses over one connection, with the client's token and timeout. */
#ifndef AX_CLIENT_CHANNEL_H
#define AX_CLIENT_CHANNEL_H

#include "axdsp.h"
#include "codec/codec.h"
#include "connection.h"

/* A decoded response. Its transaction stays open, and so holds its layouts, until it is cleared. */
typedef struct {
    ax_arena arena;
    ax_transaction transaction;
    ax_response response;
    const axdsp_notice *notices; /* of an OpenResponse */
} ax_result;

/* Clearing keeps some memory for the next response. Both accept a zeroed result. */
void ax_result_clear(ax_result *result);
void ax_result_free(ax_result *result);

/* Start with {.client = c}. */
typedef struct {
    axdsp_client *client;
    ax_connection connection;
    size_t address;         /* the position of the present or the last one among the client's */
    unsigned token_version; /* of the token that the server has from this connection */
    ax_arena scratch;       /* rewound by every send */
} ax_channel;

AX_MUST_CHECK ax_status ax_channel_connect(ax_channel *channel, size_t address, double deadline,
                                           ax_error *error);
void ax_channel_free(ax_channel *channel);

static inline bool ax_channel_is_open(const ax_channel *channel)
{
    return channel->connection.address != NULL;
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

/* Encodes into `*packed`, which is NULL or an old one to use again. On failure that may become NULL. */
AX_MUST_CHECK ax_status ax_request_pack(const ax_encoder *encoder, const ax_request *request,
                                        ax_packed_request **packed);

/* The same, for a request that has no chunk. */
AX_MUST_CHECK ax_status ax_channel_pack(ax_channel *channel, const ax_request *request,
                                        ax_packed_request **packed, ax_error *error);

/* Adds the request's number and any new token to `header`. If it cannot, it closes the connection. */
AX_MUST_CHECK ax_status ax_channel_send(ax_channel *channel, ax_header header, ax_packed_request *request,
                                        ax_error *error);

/* As ax_connection_peek, but closes a connection that has ended. */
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
