/* Keeps a recent snapshot and the requests since, from which another server can rebuild the session. */
#include "remote/checkpoint.h"

#include "base/clock.h"

enum {
    DEFAULT_REPLAY_BYTES = 8 << 20,
    LEAST_REQUEST_BYTES = 16 << 10, /* by default, since a replay of many small requests takes long too */
    TOLERATED_FAILURES = 1,
    LOG_TO_SNAPSHOT_RATIO = 8, /* so that snapshots stay a small share of the traffic */
};

static size_t log_limit(const ax_remote_session *session)
{
    size_t chosen = session->channel.replicas->options.replay_bytes;
    return chosen ? chosen
                  : ax_size_max(DEFAULT_REPLAY_BYTES,
                                ax_size_multiply(LOG_TO_SNAPSHOT_RATIO, session->checkpoint.snapshot.size));
}

static size_t log_size(const ax_remote_session *session)
{
    const ax_request_log *log = &session->checkpoint.answered;
    return session->channel.replicas->options.replay_bytes
               ? log->bytes
               : ax_size_max(log->bytes, log->count * LEAST_REQUEST_BYTES);
}

void ax_checkpoint_record(ax_remote_session *session, ax_packed_request *request)
{
    ax_request_log_add(ax_session_has_failover(session) ? &session->checkpoint.answered : &session->spare,
                       request);
}

static void postpone(ax_remote_session *session)
{
    session->checkpoint.due = ax_clock_seconds() + session->channel.replicas->options.snapshot_interval;
}

static void adopt(ax_remote_session *session, ax_snapshot *snapshot)
{
    ax_checkpoint *checkpoint = &session->checkpoint;
    ax_snapshot_free(&checkpoint->snapshot);
    checkpoint->snapshot = *snapshot;
    *snapshot = (ax_snapshot){0};
    while (checkpoint->answered.oldest &&
           checkpoint->answered.oldest->sequence < checkpoint->snapshot.next_sequence)
        ax_request_log_add(&session->spare, ax_request_log_take(&checkpoint->answered));
    checkpoint->failures = 0;
    postpone(session);
}

void ax_checkpoint_interrupt(ax_checkpoint *checkpoint)
{
    checkpoint->is_fetching = false;
    ax_snapshot_free(&checkpoint->fetched);
}

/* The cause is in the checkpoint already. */
static void fail(ax_remote_session *session)
{
    ax_checkpoint *checkpoint = &session->checkpoint;
    ax_checkpoint_interrupt(checkpoint);
    checkpoint->failures++;
    checkpoint->bytes_at_failure = log_size(session);
    postpone(session);
}

static void ask_for_part(ax_remote_session *session)
{
    ax_checkpoint *checkpoint = &session->checkpoint;
    ax_request request = ax_snapshot_next_request(&checkpoint->fetched, ax_session_header(session));
    checkpoint->is_fetching = true;
    if (ax_channel_pack(&session->channel, &request, &checkpoint->request, &checkpoint->failure) != AX_OK ||
        ax_channel_send(&session->channel, request.header, checkpoint->request, &checkpoint->failure) !=
            AX_OK)
        fail(session);
}

void ax_checkpoint_advance(ax_remote_session *session)
{
    const ax_checkpoint *checkpoint = &session->checkpoint;
    if (!checkpoint->answered.count || checkpoint->is_fetching || !ax_channel_is_open(&session->channel))
        return;
    /* After a failure, a server that is short of memory is not asked again with every chunk. */
    size_t limit = log_limit(session);
    size_t threshold = checkpoint->failures ? ax_size_add(checkpoint->bytes_at_failure, limit / 4) : limit;
    if (log_size(session) >= threshold || ax_clock_seconds() >= checkpoint->due)
        ask_for_part(session);
}

static ax_status add_part(ax_remote_session *session, ax_bytes body, ax_error *error)
{
    ax_checkpoint *checkpoint = &session->checkpoint;
    AX_TRY(ax_channel_decode(&session->channel, body, AX_CALL_SNAPSHOT, NULL, &checkpoint->part, error));
    AX_TRY(ax_result_status(&checkpoint->part, error));
    return ax_snapshot_add(&checkpoint->fetched, &checkpoint->part.response.snapshot,
                           session->channel.replicas->options.max_reply_bytes, error);
}

void ax_checkpoint_take_frame(ax_remote_session *session, uint32_t id, ax_bytes body)
{
    ax_checkpoint *checkpoint = &session->checkpoint;
    bool is_part = checkpoint->is_fetching && id == checkpoint->request->frame_id;
    ax_status status = is_part ? add_part(session, body, &checkpoint->failure) : AX_OK;
    ax_connection_consume(&session->channel.connection);
    if (!is_part)
        return;
    if (status != AX_OK) {
        fail(session);
    } else if (ax_snapshot_is_whole(&checkpoint->fetched)) {
        checkpoint->is_fetching = false;
        adopt(session, &checkpoint->fetched);
    } else {
        ask_for_part(session);
    }
}

ax_status ax_checkpoint_settle(ax_remote_session *session, double deadline, ax_error *error)
{
    while (session->checkpoint.is_fetching) {
        uint32_t id;
        ax_bytes body;
        AX_TRY(ax_channel_peek(&session->channel, deadline, &id, &body, error));
        ax_checkpoint_take_frame(session, id, body);
    }
    return AX_OK;
}

ax_status ax_checkpoint_take(ax_remote_session *session, ax_error *error)
{
    if (!ax_session_has_failover(session))
        return AX_OK;
    ax_checkpoint_interrupt(&session->checkpoint);
    ax_snapshot snapshot = {0};
    AX_TRY(ax_snapshot_download(&session->channel, ax_session_header(session), &snapshot, error));
    /* A snapshot that holds the effect of a request whose reply has not come could never give that reply. */
    if (snapshot.next_sequence == session->handle.sequence + 1) {
        adopt(session, &snapshot);
        return AX_OK;
    }
    ax_snapshot_free(&snapshot);
    return ax_error_set(error, AX_ABORTED, "sequence_gap",
                        "the session has run requests that were not answered");
}

ax_status ax_checkpoint_admit(ax_remote_session *session, ax_error *error)
{
    ax_checkpoint *checkpoint = &session->checkpoint;
    /* Without a connection, only a receive can start the recovery, and that needs a request. */
    if (!checkpoint->failures || checkpoint->answered.bytes / 2 < log_limit(session) ||
        !ax_channel_is_open(&session->channel))
        return AX_OK;
    if (!checkpoint->is_fetching)
        ask_for_part(session);
    double deadline = ax_clock_seconds() + session->channel.replicas->options.timeout;
    if (!session->pending.count && ax_checkpoint_settle(session, deadline, error) != AX_OK)
        return ax_session_may_recover(session, error) ? AX_OK : error->code;
    if (checkpoint->failures <= TOLERATED_FAILURES || ax_session_may_recover(session, &checkpoint->failure))
        return AX_OK;
    return ax_error_set(error, AX_RESOURCE_EXHAUSTED, "replay_limit",
                        "%zu bytes of requests are kept for failover, because snapshots fail: %s",
                        checkpoint->answered.bytes, checkpoint->failure.message);
}

void ax_checkpoint_free(ax_checkpoint *checkpoint)
{
    ax_snapshot_free(&checkpoint->snapshot);
    ax_snapshot_free(&checkpoint->fetched);
    ax_request_log_free(&checkpoint->answered);
    ax_budget_free(checkpoint->request);
    ax_result_free(&checkpoint->part);
}
