/* A session's start and end, and its calls that have no number. */
#include "remote/remote_session.h"

#include <sodium.h>

#include "base/clock.h"
#include "remote/checkpoint.h"
#include "remote/pipelining.h"
#include "remote/recovery.h"

/* ---- Calls without a number ---- */

typedef struct {
    ax_remote_session *session;
    ax_packed_request *request; /* NULL for a snapshot */
} plain_call;

static ax_status attempt_call(void *context, ax_error *error)
{
    plain_call *call = context;
    ax_remote_session *session = call->session;
    ax_channel *channel = &session->channel;
    AX_TRY(ax_checkpoint_settle(session, ax_clock_seconds() + channel->replicas->options.timeout, error));
    if (!call->request)
        return ax_snapshot_download(channel, ax_session_header(session), &session->saved, error);
    AX_TRY(ax_channel_exchange(channel, ax_session_header(session), call->request, &session->result, error));
    const ax_response *response = &session->result.response;
    if (response->call == AX_CALL_PING && response->ping.draining && ax_session_has_failover(session))
        return ax_error_set(error, AX_UNAVAILABLE, "draining", "the server is stopping");
    return AX_OK;
}

static ax_status call(axdsp_session *handle, const ax_request *request, const void **answer, ax_error *error)
{
    ax_remote_session *session = (ax_remote_session *)handle;
    ax_result *result = &session->result;
    plain_call self = {session, NULL};
    ax_status status = ax_abilities_require(&session->channel, session->offered, ax_abilities_needed(request),
                                            AX_UNIMPLEMENTED, error);
    if (status == AX_OK && request->call != AX_CALL_SNAPSHOT)
        status = ax_channel_pack(&session->channel, request, &self.request, error);
    ax_result_begin(result, error);
    ax_snapshot_free(&session->saved);
    if (status == AX_OK)
        status = ax_session_persist(session, attempt_call, &self, error);
    ax_budget_free(self.request);
    AX_TRY(status);
    if (request->call == AX_CALL_SNAPSHOT)
        result->response = (ax_response){AX_CALL_SNAPSHOT,
                                         .snapshot.part.data = {session->saved.bytes, session->saved.size}};
    AX_TRY(ax_result_export(result, AX_RESPONSE_OWNED, NULL, error));
    *answer = result->exported;
    return AX_OK;
}

/* ---- Ending ---- */

static ax_status send_close(ax_remote_session *session, ax_header header, ax_error *error)
{
    return ax_channel_exchange(&session->channel, header, &(ax_packed_request){.call = AX_CALL_CLOSE},
                               &session->result, error);
}

/* No recovery is worth making only to close: one new connection is tried, as the old may merely have been
 * idle. */
static ax_status close_session(axdsp_session *handle, ax_error *error)
{
    ax_remote_session *session = (ax_remote_session *)handle;
    if (session->is_gone)
        return AX_OK;
    ax_channel *channel = &session->channel;
    double timeout = channel->replicas->options.timeout;
    ax_status status = send_close(session, ax_session_header(session), error);
    if (status == AX_UNAVAILABLE && !ax_replica_is_shunned(ax_channel_replica(channel)) &&
        ax_channel_connect(channel, channel->address, (ax_patience){timeout, timeout}, error) == AX_OK)
        status = send_close(session, ax_session_header(session), error);
    return status == AX_OK || status == AX_NOT_FOUND ? AX_OK : error->code;
}

static void detach(axdsp_session *handle)
{
    ax_remote_session *session = (ax_remote_session *)handle;
    ax_channel_free(&session->channel);
    ax_result_free(&session->result);
    ax_result_free(&session->opened);
    ax_snapshot_free(&session->saved);
    ax_request_log_free(&session->pending);
    ax_request_log_free(&session->spare);
    ax_layout_table_clear(&session->request_layouts);
    ax_layout_table_clear(&session->reply_layouts);
    ax_checkpoint_free(&session->checkpoint);
    ax_layout_cache_clear(&session->output_layouts);
    ax_replicas_release(session->channel.replicas);
    ax_budget_free(session);
}

/* ---- Starting ---- */

typedef struct {
    ax_remote_session *session;
    ax_request request; /* a restore's holds the whole snapshot */
    uint8_t
        open_id[AX_OPEN_ID_BYTES]; /* the same in each attempt, so that a repeat opens no second session */
    size_t misses;                 /* replicas that lack the session to be resumed */
} opening;

static ax_status call_open(opening *self, ax_result *opened, ax_error *error)
{
    ax_channel *channel = &self->session->channel;
    const ax_request *request = &self->request;
    AX_TRY(ax_abilities_fetch(channel, &self->session->offered, error));
    AX_TRY(ax_abilities_require(channel, self->session->offered, ax_abilities_needed(request),
                                AX_UNIMPLEMENTED, error));
    if (request->open.kind == AX_OPEN_RESTORE)
        return ax_snapshot_upload(channel, request->open.restore.data, opened, error);
    ax_status status = ax_channel_call(channel, request, opened, error);
    if (status == AX_NOT_FOUND && request->open.kind == AX_OPEN_RESUME &&
        ++self->misses < channel->replicas->count)
        status = error->code = AX_UNAVAILABLE;
    return status;
}

static ax_status take_possession(ax_remote_session *session, ax_result *opened, ax_error *error)
{
    ax_layout_table_clear(&session->reply_layouts);
    AX_TRY(ax_session_examine(opened, &session->reply_layouts, error));
    ax_session_adopt(session, opened);
    session->next_sequence = session->opened.response.open.next_sequence;
    session->handle.sequence = session->next_sequence - 1;
    return ax_checkpoint_take(session, error);
}

static ax_status attempt_open(void *context, ax_error *error)
{
    opening *self = context;
    ax_remote_session *session = self->session;
    ax_result opened = {0};
    ax_status status = call_open(self, &opened, error);
    if (status == AX_OK) {
        ax_header header = {opened.response.open.session_id, opened.response.open.epoch};
        status = take_possession(session, &opened, error);
        /* Nobody will learn of this session, so it should not wait for its idle timeout. */
        ax_error ignored;
        if (status != AX_OK && !ax_failure_may_pass(error) && self->request.open.kind != AX_OPEN_RESUME)
            send_close(session, header, &ignored);
    }
    ax_result_free(&opened);
    return status;
}

ax_status ax_remote_session_open(ax_replicas *replicas, const ax_request *request, axdsp_session **handle,
                                 ax_error *error)
{
    static const ax_session_calls calls = {
        ax_remote_send, ax_remote_receive, ax_remote_wait, ax_remote_pending, call, close_session, detach};
    opening self = {.session = ax_budget_alloc(NULL, 1, sizeof *self.session, error), .request = *request};
    if (!self.session)
        return error->code;
    *self.session = (ax_remote_session){.handle.calls = &calls, .channel.replicas = replicas};
    replicas->references++;
    randombytes_buf(self.open_id, sizeof self.open_id);
    self.request.open.open_id = (ax_bytes){self.open_id, sizeof self.open_id};
    double patience =
        replicas->options.recovery == AXDSP_RECOVER_NONE ? 0 : replicas->options.recovery_timeout;
    ax_status status = ax_try_replicas(&self.session->channel, replicas->preferred,
                                       ax_clock_seconds() + patience, attempt_open, &self, error);
    if (status == AX_OK)
        *handle = &self.session->handle;
    else
        detach(&self.session->handle);
    return status;
}
