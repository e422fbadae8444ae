/* The numbered calls, which are those that change a session. Each number takes effect once. */
#include <inttypes.h>

#include "platform/metrics.h"
#include "service/serve.h"

static ax_status answer_used_number(ax_server_request *request)
{
    const ax_reply_cache *cache = &request->session->replies;
    uint64_t sequence = request->envelope.header.sequence;
    const ax_kept_reply *kept = ax_reply_cache_find(cache, sequence);
    if (!kept)
        return ax_error_set(&request->error, AX_OUT_OF_RANGE, "reply_gone",
                            "request %" PRIu64 " has taken effect, and its reply is no longer kept: it was "
                            "acknowledged, or is older than the window of %zu or than a restore",
                            sequence, cache->window);
    if (kept->digest != ax_server_request_digest(request))
        return ax_error_set(&request->error, AX_ALREADY_EXISTS, "sequence_reused",
                            "number %" PRIu64
                            " was used by a different request; the session expects %" PRIu64,
                            sequence, cache->next_sequence);
    request->encoded = ax_reply_retain(kept->reply);
    ax_metrics_add(AX_METRIC_REPEATS, 1);
    return AX_OK;
}

/* Only a new session's first chunk is held to this, so that a stream is refused at its start or not at all.
 * After a restore, the next chunk is from the middle of one. */
static ax_status check_session_fits(ax_server_request *request, size_t working_bytes)
{
    const ax_budget *budget = &request->session->budget;
    if (budget->used + working_bytes <= budget->limit)
        return AX_OK;
    return ax_error_set(&request->error, AX_RESOURCE_EXHAUSTED, "memory_limit",
                        "the session keeps %zu bytes, and %zu more to run and answer such a chunk would pass "
                        "the memory limit of %s, which is %zu bytes",
                        (size_t)budget->used, working_bytes, budget->name, budget->limit);
}

/* Makes sure that the stream's later chunks will find room. */
static ax_status set_memory_aside(ax_server_request *request)
{
    ax_served_session *session = request->session;
    /* The arena's first block is the pool's, and the request's budget has paid for any others. */
    size_t used_bytes = request->arena.used + request->budget.used + request->encoded->size;
    if (!session->allowance.held.whole && !session->is_restored)
        AX_TRY(check_session_fits(request, used_bytes));
    ax_forecast later = ax_engine_forecast(session->hosted.engine);
    /* A message's room grows in steps, of which the last two are held at once. */
    size_t message_bytes = request->message_size + request->message_size / 8;
    /* Outputs are in a reply, and then in the reply cache while the next is made. */
    size_t kept_bytes = ax_size_add(message_bytes, later.output_bytes);
    ax_chunk_needs used = {message_bytes, ax_size_add(kept_bytes, used_bytes)};
    /* For petty charges, as when an output first comes and its layout gets an id. */
    const size_t petty_bytes = 2048;
    /* New stages that drew on the allowance stay in it until the request has succeeded. */
    size_t rebuild_bytes =
        ax_size_add(later.rebuild_bytes, petty_bytes + ax_budget_lasting(&session->budget));
    size_t later_bytes = ax_size_add(later.working_bytes, rebuild_bytes);
    ax_chunk_needs foreseen = {
        message_bytes, ax_size_add(kept_bytes, ax_size_add(later_bytes, later.output_bytes)), rebuild_bytes};
    AX_TRY(ax_allowance_note_chunk(&session->allowance, request->subject, used, foreseen, later.is_new,
                                   request->started, &request->error));
    session->budget.prepaid = session->allowance.held.rebuild;
    session->replies.prepaid_bytes = later.output_bytes;
    session->replies.exempt_bytes = later.row_bytes;
    return AX_OK;
}

/* Caching the reply is the last step that can fail. */
static ax_status apply_and_reply(ax_server_request *request, const ax_request *decoded, ax_response *response)
{
    ax_served_session *session = request->session;
    uint64_t sequence = decoded->header.sequence;
    /* First, while the request is still in the cache. */
    uint64_t digest = sequence ? ax_server_request_digest(request) : 0;
    AX_TRY(ax_host_session_apply(&session->hosted, decoded, &request->transaction, response));
    AX_TRY(ax_server_request_reply(request, response));
    if (decoded->call == AX_CALL_PROCESS)
        AX_TRY(set_memory_aside(request));
    if (sequence)
        AX_TRY(ax_reply_cache_add(&session->replies, request->encoded, digest, &request->error));
    ax_allowance_spend(&session->allowance, request->subject, ax_budget_settle(&session->budget));
    session->budget.prepaid = session->allowance.held.rebuild;
    return AX_OK;
}

static void record(ax_server_request *request, const ax_chunk *chunk, const ax_change_response *change)
{
    ax_served_session *session = request->session;
    const ax_report *report = &change->report;
    uint64_t now = ax_clock_now();
    ax_cost_learn(&session->cost, chunk, !chunk || report->reset_count || report->remap_count,
                  now - request->started);
    if (chunk) {
        ax_metrics_add(AX_METRIC_CHUNKS, 1);
        ax_metrics_observe(AX_TIMING_COMPUTE, change->compute_nanos);
        ax_activity_note_chunk(&session->activity, chunk->layout, request->arrived, request->started, now);
    }
    for (size_t index = 0; index < report->reset_count; index++)
        ax_metrics_count_reset(report->resets[index].reason);
    if (report->remap_count)
        ax_metrics_add(AX_METRIC_REMAPS, (int64_t)report->remap_count);
    if (request->envelope.call == AX_CALL_FIT)
        ax_metrics_add(AX_METRIC_FITS, 1);
    ax_activity_note_report(&session->activity, report, now);
    atomic_store_explicit(&session->audience.next_sequence, session->replies.next_sequence,
                          memory_order_relaxed);
    ax_profile_note_request(&session->audience.profile, ax_engine_pipeline(session->hosted.engine), chunk);
}

ax_status ax_serve_change(ax_server_request *request)
{
    ax_served_session *session = request->session;
    uint64_t sequence = request->envelope.header.sequence, expected = session->replies.next_sequence;
    if (sequence && sequence < expected)
        return answer_used_number(request);
    /* A draining server refuses the head of a pipelined run, so a gap after that is of its own making. */
    AX_TRY(ax_server_request_require_no_drain(request));
    if (sequence > expected)
        return ax_error_set(&request->error, AX_ABORTED, "sequence_gap",
                            "request %" PRIu64 " came, but the session expects %" PRIu64, sequence, expected);

    ax_cost_start(&session->cost, !request->is_inline && !request->has_own_thread);
    ax_request decoded;
    AX_TRY(ax_server_request_decode(request, &decoded));
    const ax_chunk *chunk = decoded.call == AX_CALL_PROCESS ? &decoded.process.chunk : NULL;
    bool is_cheap = chunk && decoded.process.update.count == 0 && ax_cost_is_low(&session->cost, chunk);
    request->needs_worker =
        request->is_inline && (!is_cheap || ax_audience_wants_state(&session->audience, expected));
    if (request->needs_worker)
        return AX_ABORTED;

    ax_response response;
    bool is_watched = ax_audience_prepare(&session->audience, &session->hosted, expected, &request->arena);
    ax_status status = apply_and_reply(request, &decoded, &response);
    if (status != AX_OK) {
        ax_cost_learn(&session->cost, NULL, false, ax_clock_now() - request->started);
        return status;
    }
    record(request, chunk, &response.change);
    /* Nothing can fail from here on, so subscribers never see a request that is undone. */
    if (is_watched)
        ax_audience_publish(&session->audience, &decoded, &response);
    return AX_OK;
}
