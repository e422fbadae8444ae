/* The table of calls, and the steps that they share. */
#include "calls/calls.h"

#include <inttypes.h>

#include "host/checksum.h"
#include "observe/metrics.h"

typedef enum {
    NO_SESSION,
    ANY_EPOCH,        /* the call finds out for itself whether it needs the session */
    OPTIONAL_SESSION, /* one that is found must be in the header's epoch */
    REQUIRED_SESSION,
} session_use;

static const struct {
    ax_serve *serve;
    session_use session;
} calls[AX_CALL_COUNT] = {
    [AX_CALL_OPEN] = {ax_serve_open, ANY_EPOCH},
    [AX_CALL_PROCESS] = {ax_serve_change, REQUIRED_SESSION},
    [AX_CALL_UPDATE] = {ax_serve_change, REQUIRED_SESSION},
    [AX_CALL_RESET] = {ax_serve_change, REQUIRED_SESSION},
    [AX_CALL_SNAPSHOT] = {ax_serve_snapshot, REQUIRED_SESSION},
    [AX_CALL_READ_STATE] = {ax_serve_read_state, REQUIRED_SESSION},
    [AX_CALL_LOAD_STATE] = {ax_serve_change, REQUIRED_SESSION},
    [AX_CALL_PING] = {ax_serve_ping, OPTIONAL_SESSION},
    [AX_CALL_CLOSE] = {ax_serve_close, OPTIONAL_SESSION},
    [AX_CALL_CHECK] = {ax_serve_question, NO_SESSION},
    [AX_CALL_LIST_PROCESSORS] = {ax_serve_question, NO_SESSION},
    [AX_CALL_GET_SERVER_INFO] = {ax_serve_question, NO_SESSION},
};

bool ax_call_may_name_session(ax_call call)
{
    return call < AX_CALL_COUNT && calls[call].session != NO_SESSION;
}

bool ax_call_may_run_inline(ax_call call, const ax_session *session, size_t request_bytes)
{
    if (call == AX_CALL_PROCESS)
        return !session || ax_cost_may_be_low(&session->cost, request_bytes);
    return call == AX_CALL_PING;
}

ax_status ax_exchange_check_epoch(ax_exchange *exchange)
{
    uint64_t epoch = exchange->envelope.header.epoch ? exchange->envelope.header.epoch : 1;
    uint64_t present = exchange->session->epoch;
    if (epoch == present)
        return AX_OK;
    return ax_error_set(exchange->error, AX_ABORTED, epoch < present ? "stale_epoch" : "unknown_epoch",
                        "the request is of epoch %" PRIu64 ", but the session is in epoch %" PRIu64 "%s",
                        epoch, present, epoch < present ? ": a resume has taken it over" : "");
}

static ax_status serve(ax_exchange *exchange)
{
    ax_call call = exchange->envelope.call;
    if (call >= AX_CALL_COUNT || !calls[call].serve)
        return ax_error_set(exchange->error, AX_UNIMPLEMENTED, "unknown_call",
                            "the request names no call that this server knows");
    if (calls[call].session == REQUIRED_SESSION)
        AX_TRY(ax_exchange_require_session(exchange));
    ax_session *session = exchange->session;
    if (!session || calls[call].session == ANY_EPOCH)
        return calls[call].serve(exchange);

    /* A holder that was fenced off neither frees replies nor keeps the session alive. */
    AX_TRY(ax_exchange_check_epoch(exchange));
    ax_reply_cache_acknowledge(&session->replies, exchange->envelope.header.acknowledged);
    if (call != AX_CALL_SNAPSHOT && session->snapshot.is_fetched)
        ax_session_drop_snapshot(session);
    ax_status status = calls[call].serve(exchange);
    atomic_store_explicit(&session->last_active, ax_clock_now(), memory_order_relaxed);
    return status;
}

ax_status ax_exchange_run(ax_exchange *exchange)
{
    if (exchange->session && exchange->session->is_closed)
        exchange->session = NULL;
    exchange->budget = (ax_budget){.name = "a request (--max-session-memory)",
                                   .limit = exchange->dispatcher->config->max_session_memory,
                                   .parent = &exchange->subject->budget};
    exchange->arena.budget = &exchange->budget;
    ax_status status = serve(exchange);
    if (status == AX_OK) {
        ax_exchange_commit(exchange);
    } else {
        ax_exchange_rollback(exchange);
        ax_reply_release(exchange->reply);
    }
    return status;
}

ax_status ax_exchange_decode(ax_exchange *exchange, ax_request *request)
{
    ax_decoder decoder = {.transaction = &exchange->transaction,
                          .budget = &exchange->budget,
                          .max_dense_bytes = exchange->dispatcher->config->max_message_bytes};
    if (exchange->envelope.call == AX_CALL_PROCESS) {
        decoder.budget = &exchange->session->budget;
        decoder.layouts = &exchange->session->hosted.request_layouts;
        decoder.streaming_dims = ax_engine_options(exchange->session->hosted.engine)->streaming_dims;
    }
    return ax_request_decode(&decoder, &exchange->envelope, request);
}

uint64_t ax_exchange_digest(const ax_exchange *exchange)
{
    return ax_envelope_digest(&exchange->envelope, ax_checksum);
}

ax_status ax_exchange_reply(ax_exchange *exchange, const ax_response *response)
{
    ax_encoder encoder = {.transaction = &exchange->transaction,
                          .max_bytes = exchange->dispatcher->config->max_message_bytes};
    if (response->call == AX_CALL_PROCESS &&
        ax_engine_options(exchange->session->hosted.engine)->reply_layout_ids)
        encoder.layouts = &exchange->session->hosted.reply_layouts;
    ax_encoded encoded;
    AX_TRY(ax_response_encode(&encoder, response, AX_STREAMED, &encoded));
    exchange->reply = ax_reply_new(&exchange->dispatcher->budget, &encoded, exchange->error);
    return exchange->reply ? AX_OK : exchange->error->code;
}

void ax_exchange_commit(ax_exchange *exchange)
{
    ax_transaction_commit(&exchange->transaction);
    exchange->transaction = (ax_transaction){.arena = &exchange->arena, .error = exchange->error};
}

void ax_exchange_rollback(ax_exchange *exchange)
{
    ax_transaction_rollback(&exchange->transaction);
    exchange->transaction = (ax_transaction){.arena = &exchange->arena, .error = exchange->error};
}

ax_status ax_exchange_require_session(ax_exchange *exchange)
{
    if (exchange->session)
        return AX_OK;
    ax_session_table_explain(exchange->dispatcher->sessions, exchange->envelope.header.session_id,
                             exchange->subject, exchange->error);
    return AX_NOT_FOUND;
}

ax_status ax_exchange_require_no_drain(ax_exchange *exchange)
{
    if (!exchange->dispatcher->is_draining)
        return AX_OK;
    return ax_error_set(exchange->error, AX_UNAVAILABLE, "draining",
                        "the server is stopping; take a snapshot and restore it on another");
}
