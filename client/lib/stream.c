/* The numbered requests of a session: sending them, and receiving their replies in order. */
#include <inttypes.h>
#include <string.h>

#include "convert.h"
#include "deadline.h"
#include "session.h"

/* ---- Sending ---- */

ax_status ax_session_require_idle(const axdsp_session *session, ax_error *error)
{
    AX_TRY(ax_require(session, "session", error));
    if (session->pending.count)
        return ax_error_set(error, AX_FAILED_PRECONDITION, "requests_pending",
                            "%zu requests are pending; call axdsp_receive for each first",
                            session->pending.count);
    return AX_OK;
}

/* The library has laid the chunk out by its own guess, and the server will make another. */
static ax_status check_guess(const axdsp_session *session, const ax_layout *layout, ax_error *error)
{
    if (layout->chunk_dim != AX_NO_DIM && !layout->chunk_dim_guessed)
        return AX_OK;
    axdsp_names names = session->options.streaming_dims;
    int guess = AX_NO_DIM;
    for (size_t i = 0; i < names.count && guess == AX_NO_DIM; i++)
        guess = ax_layout_find(layout, names.items[i]);
    if (guess == layout->chunk_dim)
        return AX_OK;
    return ax_error_set(
        error, AX_INVALID_ARGUMENT, "bad_layout",
        "the session's streaming_dims would give %s another chunk dimension; name it in chunk_dim",
        ax_layout_summarise(layout).text);
}

static ax_status pack(axdsp_session *session, const ax_request *request, ax_packed_request **packed,
                      ax_error *error)
{
    ax_transaction transaction = {.arena = &session->channel.scratch, .error = error};
    ax_encoder encoder = {&transaction, &session->request_layouts, (size_t)session->info.max_message_bytes};
    *packed = ax_request_log_take(&session->spare);
    ax_status status = ax_request_pack(&encoder, request, packed);
    if (status == AX_OK) {
        ax_transaction_commit(&transaction);
    } else {
        ax_transaction_rollback(&transaction);
        ax_arena_free(&session->channel.scratch);
        ax_budget_free(*packed);
    }
    return status;
}

static ax_status admit(axdsp_session *session, bool blocks, ax_error *error)
{
    AX_TRY(blocks ? ax_session_require_idle(session, error) : ax_require(session, "session", error));
    if (session->pending.count >= session->options.window)
        return ax_error_set(error, AX_FAILED_PRECONDITION, "window_full",
                            "the session's window of %zu requests is full; call axdsp_receive first",
                            session->pending.count);
    return ax_checkpoint_admit(session, error);
}

static ax_status submit(axdsp_session *session, const ax_request *request, ax_error *error)
{
    ax_packed_request *packed;
    AX_TRY(pack(session, request, &packed, error));
    packed->sequence = session->next_sequence++;
    ax_request_log_add(&session->pending, packed);
    /* From here the request is pending. Without a connection, it goes out after the recovery. */
    ax_error ignored;
    if (ax_channel_send(&session->channel, ax_session_header(session), packed, &ignored) == AX_OK)
        ax_checkpoint_advance(session);
    return AX_OK;
}

static ax_status send_request(axdsp_session *session, bool blocks, const ax_request *request, ax_error *error)
{
    AX_TRY(admit(session, blocks, error));
    return submit(session, request, error);
}

static ax_status send_chunk(axdsp_session *session, bool blocks, const char *input, const axdsp_chunk *chunk,
                            ax_error *error)
{
    AX_TRY(admit(session, blocks, error));
    ax_request request = {.call = AX_CALL_PROCESS, .process.input = input};
    AX_TRY(ax_import_chunk(chunk, &request.process.chunk, &session->channel.scratch, error));
    AX_TRY(check_guess(session, request.process.chunk.layout, error));
    return submit(session, &request, error);
}

static ax_request update_request(const axdsp_stage_update *updates, size_t count)
{
    return (ax_request){.call = AX_CALL_UPDATE, .update = {count, (const ax_stage_update *)updates}};
}

static ax_request reset_request(const char *stage, const char *key)
{
    return (ax_request){.call = AX_CALL_RESET, .stage = {stage, key}};
}

/* ---- Receiving ---- */

/* Waits for the frame that answers the oldest pending request. */
static ax_status peek_reply(axdsp_session *session, double deadline, ax_bytes *body, ax_error *error)
{
    for (;;) {
        uint32_t id;
        AX_TRY(ax_channel_peek(&session->channel, deadline, &id, body, error));
        if (id == session->pending.oldest->frame_id)
            return AX_OK;
        ax_checkpoint_take_frame(session, id, *body);
    }
}

static ax_status export_outputs(const ax_report *report, ax_arena *arena, axdsp_output *outputs,
                                ax_error *error)
{
    for (size_t i = 0; i < report->output_count; i++) {
        const ax_output *output = &report->outputs[i];
        axdsp_chunk *chunks = ax_arena_alloc(arena, output->chunk_count, sizeof *chunks, error);
        if (!chunks)
            return error->code;
        for (size_t j = 0; j < output->chunk_count; j++)
            AX_TRY(ax_export_chunk(&output->chunks[j], &chunks[j], arena, error));
        outputs[i] = (axdsp_output){output->name, output->chunk_count, chunks};
    }
    return AX_OK;
}

static ax_status export_reply(ax_result *result, uint64_t sequence, const axdsp_reply **exported,
                              ax_error *error)
{
    const ax_change_response *change = &result->response.change;
    const ax_report *report = &change->report;
    if (change->sequence != sequence)
        return ax_error_set(error, AX_INTERNAL, "bad_reply",
                            "the server answered request %" PRIu64 " with reply %" PRIu64, sequence,
                            change->sequence);
    axdsp_reply *reply = ax_arena_alloc(&result->arena, 1,
                                        sizeof *reply + report->output_count * sizeof *reply->outputs, error);
    if (!reply)
        return error->code;
    axdsp_output *outputs = (axdsp_output *)(reply + 1);
    AX_TRY(export_outputs(report, &result->arena, outputs, error));
    *reply = (axdsp_reply){
        .sequence = sequence,
        .output_count = report->output_count,
        .outputs = outputs,
        .layout_hash = report->layout_hash,
        .reset_count = report->reset_count,
        .resets = (const axdsp_stage_reset *)report->resets,
        .offset_jump = report->offset_jump,
        .non_finite_count = report->non_finite_count,
        .non_finite_channels = report->non_finite_channels,
        .notice_count = report->notice_count,
        .notices = ax_export_notices(report->notices, report->notice_count, &result->arena, error),
        .compute_nanos = change->compute_nanos,
    };
    if (!reply->notices)
        return error->code;
    *exported = reply;
    return AX_OK;
}

/* The later requests leave a gap, so the server refuses them too. Their replies are skipped, and their
 * numbers used again, which is safe since one connection keeps its order. The layout ids that they bound are
 * void. */
static void drop_from_oldest(axdsp_session *session)
{
    session->next_sequence = session->pending.oldest->sequence;
    ax_request_log_add(&session->spare, ax_request_log_take(&session->pending));
    for (ax_packed_request *each = session->pending.oldest; each; each = each->next)
        each->is_dropped = true;
    ax_layout_table_clear(&session->request_layouts);
}

/* A refusal ends a request only if the request has not run, and no recovery will send it again. */
static ax_status take_refusal(axdsp_session *session, ax_error *error)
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

typedef struct {
    axdsp_session *session;
    const axdsp_reply *reply;
} reception;

/* A reply that cannot be decoded, for lack of memory, stays for the next attempt. */
static ax_status attempt_receive(void *context, ax_error *error)
{
    reception *self = context;
    axdsp_session *session = self->session;
    const ax_packed_request *request = session->pending.oldest;
    ax_bytes body;
    AX_TRY(peek_reply(session, ax_now() + session->channel.client->options.timeout, &body, error));
    AX_TRY(ax_channel_decode(&session->channel, body, request->call, &session->reply_layouts,
                             &session->result, error));
    if (session->result.response.call == AX_CALL_ERROR)
        return take_refusal(session, error);
    if (export_reply(&session->result, request->sequence, &self->reply, error) != AX_OK) {
        ax_transaction_rollback(&session->result.transaction);
        return error->code;
    }
    ax_connection_consume(&session->channel.connection);
    session->acknowledged = request->sequence;
    ax_checkpoint_record(session, ax_request_log_take(&session->pending));
    return AX_OK;
}

static ax_status receive(reception *self, ax_error *error)
{
    axdsp_session *session = self->session;
    AX_TRY(ax_require(session, "session", error));
    if (!session->pending.count)
        return ax_error_set(error, AX_FAILED_PRECONDITION, "nothing_pending", "no request is pending");
    ax_result_clear(&session->result);
    ax_snapshot_free(&session->saved);
    if (session->pending.oldest->is_dropped) {
        ax_request_log_add(&session->spare, ax_request_log_take(&session->pending));
        return ax_error_set(error, AX_ABORTED, "earlier_refusal",
                            "the request did not run, because one before it was refused");
    }
    size_t before = session->pending.count;
    ax_status status = ax_session_persist(session, attempt_receive, self, error);
    /* If a recovery was given up, its refusal has been consumed, and only another one can send the request
     * again. */
    if (status != AX_OK && session->pending.count == before && session->result.response.call == AX_CALL_ERROR)
        ax_connection_close(&session->channel.connection);
    return status;
}

/* Receives, unless sending has failed with `status`. */
static axdsp_status finish(axdsp_session *session, ax_status status, ax_error *cause,
                           const axdsp_reply **reply, axdsp_error *error)
{
    reception self = {session, NULL};
    if (status == AX_OK)
        status = receive(&self, cause);
    if (reply)
        *reply = self.reply;
    return ax_publish_status(status, cause, error);
}

/* ---- The public calls ---- */

axdsp_status axdsp_send(axdsp_session *session, const char *input, const axdsp_chunk *chunk,
                        axdsp_error *error)
{
    ax_error cause;
    return ax_publish_status(send_chunk(session, false, input, chunk, &cause), &cause, error);
}

axdsp_status axdsp_send_update(axdsp_session *session, const axdsp_stage_update *updates, size_t count,
                               axdsp_error *error)
{
    ax_error cause;
    ax_request request = update_request(updates, count);
    return ax_publish_status(send_request(session, false, &request, &cause), &cause, error);
}

axdsp_status axdsp_send_reset(axdsp_session *session, const char *stage, const char *key, axdsp_error *error)
{
    ax_error cause;
    ax_request request = reset_request(stage, key);
    return ax_publish_status(send_request(session, false, &request, &cause), &cause, error);
}

axdsp_status axdsp_receive(axdsp_session *session, const axdsp_reply **reply, axdsp_error *error)
{
    ax_error cause;
    return finish(session, AX_OK, &cause, reply, error);
}

bool axdsp_wait(axdsp_session *session, double seconds)
{
    if (!axdsp_pending(session))
        return false;
    ax_error ignored;
    ax_bytes body;
    return session->pending.oldest->is_dropped || peek_reply(session, ax_now() + (seconds > 0 ? seconds : 0),
                                                             &body, &ignored) != AX_DEADLINE_EXCEEDED;
}

size_t axdsp_pending(const axdsp_session *session)
{
    return session ? session->pending.count : 0;
}

axdsp_status axdsp_process(axdsp_session *session, const char *input, const axdsp_chunk *chunk,
                           const axdsp_reply **reply, axdsp_error *error)
{
    ax_error cause;
    return finish(session, send_chunk(session, true, input, chunk, &cause), &cause, reply, error);
}

axdsp_status axdsp_update(axdsp_session *session, const axdsp_stage_update *updates, size_t count,
                          const axdsp_reply **reply, axdsp_error *error)
{
    ax_error cause;
    ax_request request = update_request(updates, count);
    return finish(session, send_request(session, true, &request, &cause), &cause, reply, error);
}

axdsp_status axdsp_reset(axdsp_session *session, const char *stage, const char *key,
                         const axdsp_reply **reply, axdsp_error *error)
{
    ax_error cause;
    ax_request request = reset_request(stage, key);
    return finish(session, send_request(session, true, &request, &cause), &cause, reply, error);
}

axdsp_status axdsp_load_state(axdsp_session *session, const char *stage, const char *key,
                              const axdsp_stage_state *state, const axdsp_reply **reply, axdsp_error *error)
{
    ax_error cause;
    ax_status status = ax_require(state, "state", &cause);
    if (status == AX_OK) {
        ax_request request = {.call = AX_CALL_LOAD_STATE,
                              .stage = {stage,
                                        key,
                                        {state->processor, state->state_version, state->layout_hash,
                                         state->block_count, (const ax_state_block *)state->blocks}}};
        status = send_request(session, true, &request, &cause);
    }
    return finish(session, status, &cause, reply, error);
}
