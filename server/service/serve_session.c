/* The calls on a session that have no number: snapshot, read_state, read_calibration, ping and close. */
#include <inttypes.h>
#include <sodium.h>

#include "platform/metrics.h"
#include "service/serve.h"

enum {
    MOST_PART_BYTES = 16 << 20, /* what gRPC clients are commonly set up to receive */
    PART_OVERHEAD_BYTES = 128,  /* more than all of a SnapshotResponse but its data */
};

static ax_status take_snapshot(ax_server_request *request, ax_held_snapshot *snapshot)
{
    ax_served_session *session = request->session;
    ax_server_request_allow_snapshot(request);
    ax_key_list keys;
    ax_keyring_copy_snapshot_keys(&request->service->keyring, &keys);
    snapshot->next_sequence = session->replies.next_sequence;
    /* The subject pays, or a session that fills over half of its own limit could not be saved. */
    ax_status status = ax_host_session_snapshot(
        &session->hosted, snapshot->next_sequence, (ax_snapshot_owner){request->subject->name, &keys},
        request->budget.parent, &request->transaction, &snapshot->bytes, &snapshot->size);
    sodium_memzero(&keys, sizeof keys);
    return status;
}

static ax_status reply_with_part(ax_server_request *request, ax_held_snapshot *snapshot, size_t offset)
{
    size_t most =
        ax_size_min(request->service->config->max_message_bytes, MOST_PART_BYTES) - PART_OVERHEAD_BYTES;
    ax_bytes data = {snapshot->bytes + offset, ax_size_min(snapshot->size - offset, most)};
    ax_response response = {
        .call = AX_CALL_SNAPSHOT,
        .snapshot = {.part = {.data = data, .offset = offset, .total_size = snapshot->size},
                     .snapshot_id = snapshot->id,
                     .next_sequence = snapshot->next_sequence}};
    AX_TRY(ax_server_request_reply(request, &response));
    snapshot->is_fetched = offset + data.size == snapshot->size;
    request->session->is_handed_over = snapshot->is_fetched && snapshot->is_final;
    return AX_OK;
}

static ax_status serve_later_part(ax_server_request *request, ax_snapshot_request asked)
{
    ax_held_snapshot *held = &request->session->snapshot;
    if (!held->bytes || held->id != asked.snapshot_id)
        return ax_error_set(&request->error, AX_FAILED_PRECONDITION, "snapshot_gone",
                            "snapshot %" PRIu64 " is not held; start again from offset 0", asked.snapshot_id);
    if (asked.offset >= held->size)
        return ax_error_set(&request->error, AX_INVALID_ARGUMENT, "bad_snapshot_part",
                            "offset %" PRIu64 " is not within the snapshot's %zu bytes", asked.offset,
                            held->size);
    return reply_with_part(request, held, asked.offset);
}

ax_status ax_serve_snapshot(ax_server_request *request)
{
    ax_served_session *session = request->session;
    ax_request decoded;
    AX_TRY(ax_server_request_decode(request, &decoded));
    if (decoded.snapshot.offset)
        return serve_later_part(request, decoded.snapshot);

    ax_held_snapshot fresh = {.id = session->snapshot.id + 1, .is_final = request->service->is_draining};
    /* First, or an abandoned one could take up the room that every later one needs. */
    ax_session_drop_snapshot(session);
    AX_TRY(take_snapshot(request, &fresh));
    ax_status status = reply_with_part(request, &fresh, 0);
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

ax_status ax_serve_read(ax_server_request *request)
{
    ax_request decoded;
    ax_response response;
    AX_TRY(ax_server_request_decode(request, &decoded));
    AX_TRY(ax_host_session_apply(&request->session->hosted, &decoded, &request->transaction, &response));
    return ax_server_request_reply(request, &response);
}

ax_status ax_serve_ping(ax_server_request *request)
{
    ax_response response = {.call = AX_CALL_PING, .ping.draining = request->service->is_draining};
    if (*request->envelope.header.session_id) {
        AX_TRY(ax_server_request_require_session(request));
        response.ping.next_sequence = request->session->replies.next_sequence;
    }
    return ax_server_request_reply(request, &response);
}

ax_status ax_serve_close(ax_server_request *request)
{
    ax_session_table *sessions = request->service->sessions;
    if (!request->session && !ax_session_table_explain(sessions, request->envelope.header.session_id,
                                                       request->subject, &request->error))
        return AX_NOT_FOUND;
    AX_TRY(ax_server_request_reply(request, &(ax_response){.call = AX_CALL_CLOSE}));
    if (request->session)
        ax_session_table_close(sessions, request->session);
    return AX_OK;
}
