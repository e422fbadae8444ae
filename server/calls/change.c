/* The numbered calls: process, update, reset and load_state. Each number takes effect once. */
#include <inttypes.h>

#include "calls/calls.h"
#include "observe/metrics.h"

static ax_status answer_used_number(ax_exchange *exchange)
{
    const ax_reply_cache *cache = &exchange->session->replies;
    uint64_t sequence = exchange->envelope.header.sequence;
    const ax_kept_reply *kept = ax_reply_cache_find(cache, sequence);
    if (!kept)
        return ax_error_set(exchange->error, AX_OUT_OF_RANGE, "reply_gone",
                            "request %" PRIu64 " has taken effect, and its reply is no longer kept: it was "
                            "acknowledged, or is older than the window of %zu or than a restore",
                            sequence, cache->window);
    if (kept->digest != ax_exchange_digest(exchange))
        return ax_error_set(exchange->error, AX_ALREADY_EXISTS, "sequence_reused",
                            "number %" PRIu64
                            " was used by a different request; the session expects %" PRIu64,
                            sequence, cache->next_sequence);
    exchange->reply = ax_reply_retain(kept->reply);
    ax_metrics_add(AX_METRIC_REPEATS, 1);
    return AX_OK;
}

/* Caching the reply is the last step that can fail. */
static ax_status apply_and_reply(ax_exchange *exchange, const ax_request *request, ax_response *response)
{
    uint64_t sequence = request->header.sequence;
    /* First, while the request is still in the cache. */
    uint64_t digest = sequence ? ax_exchange_digest(exchange) : 0;
    AX_TRY(ax_host_session_apply(&exchange->session->hosted, request, &exchange->transaction, response));
    AX_TRY(ax_exchange_reply(exchange, response));
    if (!sequence)
        return AX_OK;
    return ax_reply_cache_add(&exchange->session->replies, exchange->reply, digest, exchange->error);
}

static void record(ax_exchange *exchange, const ax_chunk *chunk, const ax_change_response *change)
{
    ax_session *session = exchange->session;
    const ax_report *report = &change->report;
    uint64_t now = ax_clock_now();
    ax_cost_learn(&session->cost, chunk, !chunk || report->reset_count, now - exchange->started);
    if (chunk) {
        ax_metrics_add(AX_METRIC_CHUNKS, 1);
        ax_metrics_observe(AX_TIMING_COMPUTE, change->compute_nanos);
        ax_activity_note_chunk(&session->activity, chunk->layout, exchange->arrived, exchange->started, now);
    }
    for (size_t index = 0; index < report->reset_count; index++)
        ax_metrics_count_reset(report->resets[index].reason);
    if (report->reset_count)
        ax_activity_note_resets(&session->activity, report, now);
}

ax_status ax_serve_change(ax_exchange *exchange)
{
    ax_session *session = exchange->session;
    uint64_t sequence = exchange->envelope.header.sequence, expected = session->replies.next_sequence;
    if (sequence && sequence < expected)
        return answer_used_number(exchange);
    /* A draining server refuses the head of a pipelined run, so a gap after that is of its own making. */
    AX_TRY(ax_exchange_require_no_drain(exchange));
    if (sequence > expected)
        return ax_error_set(exchange->error, AX_ABORTED, "sequence_gap",
                            "request %" PRIu64 " came, but the session expects %" PRIu64, sequence, expected);

    exchange->arena.budget = &session->budget;
    ax_cost_start(&session->cost);
    ax_request request;
    AX_TRY(ax_exchange_decode(exchange, &request));
    const ax_chunk *chunk = request.call == AX_CALL_PROCESS ? &request.process.chunk : NULL;
    exchange->needs_worker = exchange->is_inline && !(chunk && ax_cost_is_low(&session->cost, chunk));
    if (exchange->needs_worker)
        return AX_ABORTED;

    ax_response response;
    ax_status status = apply_and_reply(exchange, &request, &response);
    if (status == AX_OK)
        record(exchange, chunk, &response.change);
    else
        ax_cost_learn(&session->cost, NULL, false, ax_clock_now() - exchange->started);
    return status;
}
