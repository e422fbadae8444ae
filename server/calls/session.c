/* The calls on a session that have no number: snapshot, read_state, ping and close. */
#include <inttypes.h>
#include <sodium.h>

#include "calls/calls.h"
#include "observe/metrics.h"

enum {
    PART_OVERHEAD_BYTES = 128 /* more than all of a SnapshotResponse but its data */
};

static ax_status take_snapshot(ax_exchange *exchange, ax_held_snapshot *snapshot)
{
    ax_session *session = exchange->session;
    ax_key_list keys;
    ax_keyring_copy_snapshot_keys(&exchange->dispatcher->keyring, &keys);
    snapshot->next_sequence = session->replies.next_sequence;
    /* The subject pays, or a session that fills over half of its own limit could not be saved. */
    ax_status status = ax_host_session_snapshot(
        &session->hosted, snapshot->next_sequence, (ax_snapshot_owner){exchange->subject->name, &keys},
        &exchange->subject->budget, &exchange->transaction, &snapshot->bytes, &snapshot->size);
    sodium_memzero(&keys, sizeof keys);
    return status;
}

static ax_status reply_with_part(ax_exchange *exchange, ax_held_snapshot *snapshot, size_t offset)
{
    size_t most = exchange->dispatcher->config->max_message_bytes - PART_OVERHEAD_BYTES;
    ax_bytes data = {snapshot->bytes + offset, ax_size_min(snapshot->size - offset, most)};
    ax_response response = {
        .call = AX_CALL_SNAPSHOT,
        .snapshot = {.part = {.data = data, .offset = offset, .total_size = snapshot->size},
                     .snapshot_id = snapshot->id,
                     .next_sequence = snapshot->next_sequence}};
    AX_TRY(ax_exchange_reply(exchange, &response));
    snapshot->is_fetched = offset + data.size == snapshot->size;
    return AX_OK;
}

static ax_status serve_later_part(ax_exchange *exchange, ax_snapshot_request request)
{
    ax_held_snapshot *held = &exchange->session->snapshot;
    if (!held->bytes || held->id != request.snapshot_id)
        return ax_error_set(exchange->error, AX_FAILED_PRECONDITION, "snapshot_gone",
                            "snapshot %" PRIu64 " is not held; start again from offset 0",
                            request.snapshot_id);
    if (request.offset >= held->size)
        return ax_error_set(exchange->error, AX_INVALID_ARGUMENT, "bad_snapshot_part",
                            "offset %" PRIu64 " is not within the snapshot's %zu bytes", request.offset,
                            held->size);
    return reply_with_part(exchange, held, request.offset);
}

ax_status ax_serve_snapshot(ax_exchange *exchange)
{
    ax_session *session = exchange->session;
    ax_request request;
    AX_TRY(ax_exchange_decode(exchange, &request));
    if (request.snapshot.offset)
        return serve_later_part(exchange, request.snapshot);

    ax_held_snapshot fresh = {.id = session->snapshot.id + 1};
    /* First, or an abandoned one could take up the room that every later one needs. */
    ax_session_drop_snapshot(session);
    AX_TRY(take_snapshot(exchange, &fresh));
    ax_status status = reply_with_part(exchange, &fresh, 0);
    if (status != AX_OK) {
        ax_budget_free(fresh.bytes);
        return status;
    }
    session->snapshot = fresh;
    if (fresh.is_fetched)
        ax_session_drop_snapshot(session);
    ax_metrics_add(AX_METRIC_SNAPSHOTS, 1);
    return AX_OK;
}

ax_status ax_serve_read_state(ax_exchange *exchange)
{
    ax_request request;
    ax_response response;
    AX_TRY(ax_exchange_decode(exchange, &request));
    AX_TRY(ax_host_session_apply(&exchange->session->hosted, &request, &exchange->transaction, &response));
    return ax_exchange_reply(exchange, &response);
}

ax_status ax_serve_ping(ax_exchange *exchange)
{
    ax_response response = {.call = AX_CALL_PING, .ping.draining = exchange->dispatcher->is_draining};
    if (*exchange->envelope.header.session_id) {
        AX_TRY(ax_exchange_require_session(exchange));
        response.ping.next_sequence = exchange->session->replies.next_sequence;
    }
    return ax_exchange_reply(exchange, &response);
}

ax_status ax_serve_close(ax_exchange *exchange)
{
    ax_session_table *sessions = exchange->dispatcher->sessions;
    if (!exchange->session && !ax_session_table_explain(sessions, exchange->envelope.header.session_id,
                                                        exchange->subject, exchange->error))
        return AX_NOT_FOUND;
    AX_TRY(ax_exchange_reply(exchange, &(ax_response){.call = AX_CALL_CLOSE}));
    if (exchange->session)
        ax_session_table_close(sessions, exchange->session);
    return AX_OK;
}
