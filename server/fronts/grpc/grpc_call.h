/* One gRPC call, on one HTTP/2 stream. Guarded by its link's mutex. */
#ifndef AX_FRONTS_GRPC_GRPC_CALL_H
#define AX_FRONTS_GRPC_GRPC_CALL_H

#include <nghttp2/nghttp2.h>

#include "fronts/grpc/methods.h"
#include "net/conversation.h"

typedef struct ax_grpc_call {
    ax_conversation conversation;
    struct ax_grpc_call *next;
    nghttp2_session *session;
    int32_t stream_id;
    uint64_t opened_at;

    /* From the request's headers. */
    const ax_method *method;
    size_t header_bytes;
    bool is_post, is_head, is_grpc, names_compression, has_token;

    ax_byte_queue input;
    size_t uncredited; /* bytes received that the stream's window has not got back */
    bool is_started, has_request, is_half_closed;

    /* Once it is ending it takes no more requests, and sends `outcome` after the replies that it owes.
     * Once it is abandoned it owes none. */
    bool is_ending, is_abandoned;
    ax_error outcome;

    bool has_responded, has_ended, is_closed;
    bool is_sending;   /* nghttp2 has been told of the oldest reply */
    size_t reply_sent; /* of its prefix and body */
    uint64_t sent_at;
} ax_grpc_call;

/* Returns NULL if there is no memory. */
AX_MUST_CHECK ax_grpc_call *ax_grpc_call_new(ax_link *link, nghttp2_session *session, int32_t stream_id);

/* No request may be unfinished. */
void ax_grpc_call_free(ax_grpc_call *call);

/* Both strings end in NUL. Starting follows the last header. */
void ax_grpc_call_add_header(ax_grpc_call *call, const char *name, const char *value, size_t value_size);
void ax_grpc_call_start(ax_grpc_call *call);

void ax_grpc_call_receive(ax_grpc_call *call, const uint8_t *bytes, size_t size);

/* Takes waiting requests, and submits what is ready to nghttp2. Returns 0 or nghttp2's error. Not to be
 * called from nghttp2's callbacks. */
AX_MUST_CHECK int ax_grpc_call_advance(ax_grpc_call *call);

/* Writes the DATA frame that carries the next `size` bytes of the oldest reply. */
void ax_grpc_call_send_data(ax_grpc_call *call, const uint8_t *frame_header, size_t size);

void ax_grpc_call_check_deadlines(ax_grpc_call *call, uint64_t now);

/* The connection is ending: answer what has been taken, and then end as UNAVAILABLE. */
void ax_grpc_call_wind_down(ax_grpc_call *call);

/* Its stream is gone. */
void ax_grpc_call_close(ax_grpc_call *call);

#endif
