/* The table of calls, and what comes before and after any of them. */
#include "service/calls.h"

#include "base/clock.h"
#include "service/serve.h"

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
    [AX_CALL_READ_STATE] = {ax_serve_read, REQUIRED_SESSION},
    [AX_CALL_LOAD_STATE] = {ax_serve_change, REQUIRED_SESSION},
    [AX_CALL_FINISH] = {ax_serve_change, REQUIRED_SESSION},
    [AX_CALL_FIT] = {ax_serve_change, REQUIRED_SESSION},
    [AX_CALL_READ_CALIBRATION] = {ax_serve_read, REQUIRED_SESSION},
    [AX_CALL_LOAD_CALIBRATION] = {ax_serve_change, REQUIRED_SESSION},
    [AX_CALL_PING] = {ax_serve_ping, OPTIONAL_SESSION},
    [AX_CALL_CLOSE] = {ax_serve_close, OPTIONAL_SESSION},
    [AX_CALL_CHECK] = {ax_serve_question, NO_SESSION},
    [AX_CALL_LIST_PROCESSORS] = {ax_serve_question, NO_SESSION},
    [AX_CALL_GET_SERVER_INFO] = {ax_serve_question, NO_SESSION},
    [AX_CALL_LIST_SESSIONS] = {ax_serve_list_sessions, NO_SESSION},
    [AX_CALL_SUBSCRIBE] = {ax_serve_subscribe, NO_SESSION},
};

bool ax_call_may_name_session(ax_call call)
{
    return call < AX_CALL_COUNT && calls[call].session != NO_SESSION;
}

bool ax_call_may_run_inline(ax_call call, const ax_served_session *session, size_t request_bytes)
{
    if (call == AX_CALL_PROCESS)
        return !session || ax_cost_may_be_low(&session->cost, request_bytes);
    return call == AX_CALL_PING;
}

static ax_status serve(ax_server_request *request)
{
    ax_call call = request->envelope.call;
    if (call >= AX_CALL_COUNT || !calls[call].serve)
        return ax_error_set(&request->error, AX_UNIMPLEMENTED, "unknown_call",
                            "the request names no call that this server knows");
    if (calls[call].session == REQUIRED_SESSION)
        AX_TRY(ax_server_request_require_session(request));
    ax_served_session *session = request->session;
    if (!session || calls[call].session == ANY_EPOCH)
        return calls[call].serve(request);

    /* A holder that was fenced off neither frees replies nor keeps the session alive. */
    AX_TRY(ax_server_request_check_epoch(request));
    ax_reply_cache_acknowledge(&session->replies, request->envelope.header.acknowledged);
    if (call != AX_CALL_SNAPSHOT && session->snapshot.is_fetched)
        ax_session_drop_snapshot(session);
    if (call != AX_CALL_PING)
        atomic_store_explicit(&session->connection, request->caller->membership.connection,
                              memory_order_relaxed);
    ax_status status = calls[call].serve(request);
    ax_reply_cache_settle(&session->replies);
    atomic_store_explicit(&session->last_active, ax_clock_now(), memory_order_relaxed);
    return status;
}

/* Whether it goes on with a stream that was admitted, by a chunk that is no larger than before or by its end.
 */
static bool continues_stream(const ax_server_request *request)
{
    const ax_served_session *session = request->session;
    ax_call call = request->envelope.call;
    if (!session || (call != AX_CALL_PROCESS && call != AX_CALL_FINISH))
        return false;
    size_t largest = session->allowance.held.message;
    return largest ? call == AX_CALL_FINISH || request->message_size <= largest : session->is_restored;
}

/* A chunk's working memory is paid for by its session's allowance, and so is not charged to the subject
 * again. It still may not be more than all that the subject has. A snapshot borrows from allowances if it
 * fits. */
static ax_budget working_memory(const ax_server_request *request)
{
    ax_subject *subject = request->subject;
    const char *name = "a request (--max-session-memory)";
    size_t limit = request->service->config->max_session_memory;
    ax_budget *payer = &subject->budget;
    if (continues_stream(request)) {
        name = "a running stream's request (three times --max-session-memory)";
        limit = request->session->hosted.allowed.max_working_bytes;
    }
    if (request->envelope.call == AX_CALL_SNAPSHOT && request->session)
        payer = ax_subject_payer(subject, request->session->budget.used, true);
    if (request->envelope.call == AX_CALL_PROCESS) {
        payer = &request->service->budget;
        name = subject->budget.limit < limit ? subject->budget.name : name;
        limit = ax_size_min(limit, subject->budget.limit);
    }
    bool ends_stream = request->envelope.call == AX_CALL_FINISH || request->envelope.call == AX_CALL_RESET;
    return (ax_budget){name, limit, payer, .has_ample_credit = ends_stream};
}

ax_status ax_calls_run(ax_server_request *request)
{
    /* The request keeps its reference to a closed session, whose queue it holds, but calls do not see it. */
    ax_served_session *named = request->session;
    if (named && named->is_closed)
        request->session = NULL;
    request->budget = working_memory(request);
    request->arena.budget = &request->budget;
    ax_status status = serve(request);
    request->session = named;
    if (status == AX_OK) {
        ax_server_request_commit(request);
    } else {
        ax_server_request_rollback(request);
        ax_reply_release(request->encoded);
        request->encoded = NULL;
    }
    return status;
}
