/* One request on its way to a reply, and the function that serves each call. */
#ifndef AX_SERVER_CALLS_CALLS_H
#define AX_SERVER_CALLS_CALLS_H

#include "dispatcher.h"

typedef struct {
    ax_dispatcher *dispatcher;
    ax_subject *subject;
    ax_session *session; /* whose queue is held; NULL if the header names none that was found */
    ax_envelope envelope;
    ax_arena arena;
    ax_budget budget; /* limits what a request takes when no session pays for it */
    ax_transaction transaction;
    ax_error *error;
    uint64_t arrived, started;
    bool is_inline; /* on an I/O thread */

    ax_reply *reply;   /* a reference, for the caller to take over after success */
    bool needs_worker; /* the failure only means that it is too much for an I/O thread */
} ax_exchange;

bool ax_call_may_name_session(ax_call call);

/* With the queue held. `session` may be NULL. */
bool ax_call_may_run_inline(ax_call call, const ax_session *session, size_t request_bytes);

/* Serves the request, and ends its transaction. */
AX_MUST_CHECK ax_status ax_exchange_run(ax_exchange *exchange);

/* ---- For the functions that serve calls ---- */

AX_MUST_CHECK ax_status ax_exchange_decode(ax_exchange *exchange, ax_request *request);

/* Equal for a request and its true repeats. */
uint64_t ax_exchange_digest(const ax_exchange *exchange);

/* Encodes the reply. Whatever cannot be rolled back comes after this. */
AX_MUST_CHECK ax_status ax_exchange_reply(ax_exchange *exchange, const ax_response *response);

/* End the transaction early, leaving an empty one. */
void ax_exchange_commit(ax_exchange *exchange);
void ax_exchange_rollback(ax_exchange *exchange);

AX_MUST_CHECK ax_status ax_exchange_require_session(ax_exchange *exchange);
AX_MUST_CHECK ax_status ax_exchange_check_epoch(ax_exchange *exchange); /* with a session */
AX_MUST_CHECK ax_status ax_exchange_require_no_drain(ax_exchange *exchange);

/* Each sets the reply or fails. */
typedef ax_status ax_serve(ax_exchange *exchange);
ax_serve ax_serve_open, ax_serve_close, ax_serve_ping;
ax_serve ax_serve_change; /* process, update, reset and load_state */
ax_serve ax_serve_snapshot, ax_serve_read_state;
ax_serve ax_serve_question; /* the calls that need no session */

#endif
