/* One request on its way to a reply, and the steps that all calls share. */
#ifndef AX_SERVICE_SERVER_REQUEST_H
#define AX_SERVICE_SERVER_REQUEST_H

#include "codec/codec.h"
#include "service/caller.h"

enum {
    AX_MAX_ERROR_BYTES = 576
};

/* It lies in the front's memory, needs no clearing, and may be used again. */
typedef struct ax_server_request ax_server_request;
struct ax_server_request {
    /* Set by the front. */
    ax_caller *caller;
    ax_call unary; /* of a bare message, or AX_CALL_NONE for a StreamRequest and a StreamResponse */
    const uint8_t *message;
    size_t message_size;
    bool message_is_lent; /* it lasts only until ax_dispatch returns, and is copied if it must wait */
    bool
        has_own_thread; /* it runs on the front's thread, however long it takes, unless its session is busy */
    bool needs_worker;  /* the front's shared thread is wanted elsewhere, however cheap this is */
    uint64_t deadline;  /* by ax_clock_now, or 0; a request that starts later is refused */
    atomic_bool cancelled; /* may be set at any time; a request that has not started is then refused */
    void (*done)(ax_server_request *request); /* called on a worker, with none of the service's locks held */
    void *context;

    /* The result. A reply is never empty on a stream. If a unary call is refused, `reply` is the Error
     * message for the trailer axdsp-error-bin. */
    ax_status status;
    ax_error error;       /* if status is not AX_OK */
    const uint8_t *reply; /* valid until ax_dispatch_release */
    size_t reply_size;

    /* The service's own, from the request's arrival. */
    ax_service *service;
    ax_subject *subject;
    ax_served_session *session; /* a reference; NULL if the header names none that was found */
    ax_reply *encoded;          /* a reference, once a call has been served */
    void *message_copy;
    uint64_t arrived, sequence;
    bool is_refused;
    ax_subscription *holder; /* a reference, from being served until it is held there */
    bool was_held;
    uint64_t held_until; /* by ax_clock_now */
    ax_queue_item item;
    uint8_t refusal[AX_MAX_ERROR_BYTES];

    /* The service's own, while a thread works on it with its queue held. */
    ax_envelope envelope;
    ax_arena arena;
    ax_budget budget; /* of its working memory */
    ax_transaction transaction;
    uint64_t started;
    bool is_inline; /* on a shared I/O thread; a call that is too much for one sets needs_worker and fails */
};

AX_MUST_CHECK ax_status ax_server_request_decode(ax_server_request *request, ax_request *decoded);

/* Equal for a request and its true repeats. */
uint64_t ax_server_request_digest(const ax_server_request *request);

/* Encodes the reply. Whatever cannot be rolled back comes after this. */
AX_MUST_CHECK ax_status ax_server_request_reply(ax_server_request *request, const ax_response *response);

/* Raises the limit of its working memory, since all of a session may be in it more than once. */
void ax_server_request_allow_snapshot(ax_server_request *request);

/* End the transaction, leaving an empty one. */
void ax_server_request_commit(ax_server_request *request);
void ax_server_request_rollback(ax_server_request *request);

AX_MUST_CHECK ax_status ax_server_request_require_session(ax_server_request *request);
AX_MUST_CHECK ax_status ax_server_request_check_epoch(ax_server_request *request); /* with a session */
AX_MUST_CHECK ax_status ax_server_request_require_no_drain(ax_server_request *request);

#endif
