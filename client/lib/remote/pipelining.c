/* The numbered requests of a session: sending them, and receiving their replies in order. */
#include "remote/pipelining.h"

#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "remote/checkpoint.h"
#include "remote/recovery.h"

/* ---- Sending ---- */

static ax_status pack(ax_remote_session *session, const ax_request *request, ax_packed_request **packed,
                      ax_encoded *content, ax_error *error)
{
    ax_transaction transaction = {.arena = &session->channel.scratch, .error = error};
    ax_encoder encoder = {&transaction, &session->request_layouts,
                          (size_t)session->handle.info.max_message_bytes};
    *packed = ax_request_log_take(&session->spare);
    ax_status status = ax_request_pack(&encoder, request, packed, content);
    if (status == AX_OK) {
        ax_transaction_commit(&transaction);
    } else {
        ax_transaction_rollback(&transaction);
        ax_arena_free(&session->channel.scratch);
        ax_budget_free(*packed);
    }
    return status;
}

ax_status ax_remote_send(axdsp_session *handle, const ax_request *request, ax_error *error)
{
    ax_remote_session *session = (ax_remote_session *)handle;
    ax_abilities needed = ax_abilities_needed(request);
    AX_TRY(ax_abilities_require(&session->channel, session->offered, needed, AX_UNIMPLEMENTED, error));
    AX_TRY(ax_checkpoint_admit(session, error));
    ax_packed_request *packed;
    ax_encoded content;
    AX_TRY(pack(session, request, &packed, &content, error));
    session->used |= needed;
    packed->sequence = session->next_sequence++;
    ax_request_log_add(&session->pending, packed);
    /* From here the request is pending. Without a connection, it goes out after the recovery. */
    ax_error ignored;
    if (ax_channel_send_first(&session->channel, ax_session_header(session), packed, &content, &ignored) ==
        AX_OK)
        ax_checkpoint_advance(session);
    return AX_OK;
}

/* ---- Receiving ---- */

/* Waits for the frame that answers the oldest pending request. */
static ax_status peek_reply(ax_remote_session *session, double deadline, ax_bytes *body, ax_error *error)
{
    for (;;) {
        uint32_t id;
        AX_TRY(ax_channel_peek(&session->channel, deadline, &id, body, error));
        if (id == session->pending.oldest->frame_id)
            return AX_OK;
        ax_checkpoint_take_frame(session, id, *body);
    }
}

static ax_status export_reply(ax_remote_session *session, uint64_t sequence, ax_error *error)
{
    ax_result *result = &session->result;
    if (result->response.change.sequence == sequence)
        return ax_result_export(result, AX_RESPONSE_OWNED, &session->output_layouts, error);
    ax_transaction_rollback(&result->transaction);
    return ax_error_set(error, AX_INTERNAL, "bad_reply",
                        "the server answered request %" PRIu64 " with reply %" PRIu64, sequence,
                        result->response.change.sequence);
}

/* The later requests leave a gap, so the server refuses them too. Their replies are skipped, and their
 * numbers used again, which is safe since one connection keeps its order. The layout ids that they bound are
 * void. */
static void drop_from_oldest(ax_remote_session *session)
{
    session->next_sequence = session->pending.oldest->sequence;
    ax_request_log_add(&session->spare, ax_request_log_take(&session->pending));
    for (ax_packed_request *each = session->pending.oldest; each; each = each->next)
        each->is_dropped = true;
    ax_layout_table_clear(&session->request_layouts);
}

/* A refusal ends a request only if the request has not run, and no recovery will send it again. */
static ax_status take_refusal(ax_remote_session *session, ax_error *error)
{
    uint64_t sequence = session->pending.oldest->sequence;
    ax_status status = ax_result_status(&session->result, error);
    ax_connection_consume(&session->channel.connection);
    if (ax_session_may_recover(session, error))
        return status;
    bool is_fenced = strcmp(error->reason, "stale_epoch") == 0;
    if (!is_fenced &&
        (sequence < session->has_run_below || sequence < session->result.response.error.next_sequence))
        ax_connection_close(&session->channel.connection);
    else
        drop_from_oldest(session);
    return status;
}

/* A reply that cannot be decoded, for lack of memory, stays for the next attempt. */
static ax_status attempt_receive(void *context, ax_error *error)
{
    ax_remote_session *session = context;
    const ax_packed_request *request = session->pending.oldest;
    ax_bytes body;
    AX_TRY(
        peek_reply(session, ax_clock_seconds() + session->channel.replicas->options.timeout, &body, error));
    AX_TRY(ax_channel_decode(&session->channel, body, request->call, &session->reply_layouts,
                             &session->result, error));
    if (session->result.response.call == AX_CALL_ERROR)
        return take_refusal(session, error);
    AX_TRY(export_reply(session, request->sequence, error));
    ax_connection_consume(&session->channel.connection);
    session->handle.sequence = request->sequence;
    ax_checkpoint_record(session, ax_request_log_take(&session->pending));
    return AX_OK;
}

ax_status ax_remote_receive(axdsp_session *handle, const axdsp_reply **reply, ax_error *error)
{
    ax_remote_session *session = (ax_remote_session *)handle;
    ax_result_clear(&session->result);
    ax_snapshot_free(&session->saved);
    if (session->pending.oldest->is_dropped) {
        ax_request_log_add(&session->spare, ax_request_log_take(&session->pending));
        return ax_error_earlier_refusal(error);
    }
    size_t before = session->pending.count;
    ax_status status = ax_session_persist(session, attempt_receive, session, error);
    /* If a recovery was given up, its refusal has been consumed, and only another one can send the request
     * again. */
    if (status != AX_OK && session->pending.count == before && session->result.response.call == AX_CALL_ERROR)
        ax_connection_close(&session->channel.connection);
    *reply = session->result.exported;
    return status;
}

bool ax_remote_wait(axdsp_session *handle, double seconds)
{
    ax_remote_session *session = (ax_remote_session *)handle;
    ax_error ignored;
    ax_bytes body;
    return session->pending.oldest->is_dropped ||
           peek_reply(session, ax_clock_seconds() + seconds, &body, &ignored) != AX_DEADLINE_EXCEEDED;
}

size_t ax_remote_pending(const axdsp_session *handle)
{
    return ((const ax_remote_session *)handle)->pending.count;
}
