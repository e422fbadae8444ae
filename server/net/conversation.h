/* The requests of one nng connection or gRPC call, from their bytes' arrival until their replies have
 * left, in order and bounded in number and size. Guarded by the link's mutex. */
#ifndef AX_NET_CONVERSATION_H
#define AX_NET_CONVERSATION_H

#include "link/frame.h"
#include "net/link.h"
#include "service/dispatch.h"

typedef struct ax_conversation ax_conversation;

/* A request whose reply has not left. */
typedef struct ax_pending_request {
    ax_server_request request;
    ax_conversation *conversation;
    struct ax_pending_request *older, *newer;
    ax_frame_route route; /* nng's */
    ax_byte_queue owned;  /* a large request's bytes until it has finished, or a local reply's */
    size_t weight;        /* its share of the conversation's pending bytes */
    bool is_finished;
} ax_pending_request;

/* Answers a request on the spot, in place of the service. */
typedef ax_status ax_local_service(ax_conversation *conversation, ax_link_part request, ax_byte_queue *reply,
                                   ax_error *error);

struct ax_conversation {
    ax_link *link;
    ax_caller *caller; /* owned */
    ax_metric counter; /* of requests */

    /* The front may set these before the first request. */
    ax_call unary; /* as in ax_server_request */
    uint64_t deadline;
    ax_local_service *local_service; /* optional */
    int local_state;                 /* the local service's, from one request to the next */

    ax_pending_request *oldest, *newest, *spare;
    size_t count, spare_count, unfinished, pending_bytes;
    bool awaits_memory;     /* for its next message, until a reply has left */
    uint64_t to_discard;    /* the rest of a refused body */
    uint64_t partial_since; /* when it began to wait for the rest of a message, or 0 */
};

/* Nothing needs freeing after a failure. */
AX_MUST_CHECK ax_status ax_conversation_open(ax_conversation *conversation, ax_link *link, ax_metric counter,
                                             ax_error *error);

/* Drops what the input holds of a refused body. Returns whether a message may be taken now: false if the
 * conversation is full, or the input is empty. */
bool ax_conversation_is_receptive(ax_conversation *conversation, ax_byte_queue *input);
bool ax_conversation_is_full(const ax_conversation *conversation);

/* Takes and dispatches the message that starts the input, and sets *is_taken. One that is too large for
 * the limit or for memory gets an error as its reply. If more of it must arrive first, makes room for that.
 * Fails only when there is no memory for a reply. */
AX_MUST_CHECK ax_status ax_conversation_take(ax_conversation *conversation, ax_byte_queue *input,
                                             const ax_frame_header *header, bool *is_taken, ax_error *error);

/* Queues one more reply of the local service, to an empty request. */
AX_MUST_CHECK ax_status ax_conversation_repeat(ax_conversation *conversation, ax_error *error);

/* Whether the rest of a message has been awaited for longer than the read timeout. */
bool ax_conversation_is_overdue(const ax_conversation *conversation, uint64_t now);

/* The oldest request if it has its reply, or else NULL; and the end of that request. */
ax_pending_request *ax_conversation_next_reply(const ax_conversation *conversation);
void ax_conversation_pop(ax_conversation *conversation);

/* Keeps the requests that have not started from running. */
void ax_conversation_cancel(ax_conversation *conversation);

/* No request may be unfinished. */
void ax_conversation_free(ax_conversation *conversation);

#endif
