/* A session's start and end, and its calls that have no number. */
#include "session.h"

#include <sodium.h>
#include <string.h>

#include "convert.h"
#include "deadline.h"

ax_header ax_session_header(const axdsp_session *session)
{
    return (ax_header){.session_id = session->info.id,
                       .epoch = session->opened.response.open.epoch,
                       .acknowledged = session->acknowledged};
}

void ax_session_adopt(axdsp_session *session, ax_result *opened)
{
    ax_result former = session->opened;
    session->opened = *opened;
    *opened = former;
    const ax_open_response *open = &session->opened.response.open;
    session->options = ax_export_options(&open->options);
    session->info = (axdsp_session_info){
        .id = open->session_id,
        .address = session->channel.connection.address->url,
        .numerics_id = open->numerics_id,
        .inputs = ax_export_names(open->inputs),
        .outputs = ax_export_names(open->outputs),
        .stages = ax_export_names(open->stages),
        .options = &session->options,
        .max_message_bytes = open->max_message_bytes,
        .notice_count = open->notice_count,
        .notices = session->opened.notices,
    };
}

const axdsp_session_info *axdsp_session_describe(const axdsp_session *session)
{
    return &session->info;
}

ax_status ax_bind_output_layouts(ax_result *opened, ax_layout_table *table, ax_error *error)
{
    const ax_open_response *open = &opened->response.open;
    if (!*open->session_id)
        return ax_error_set(error, AX_INTERNAL, "bad_reply", "the server's reply names no session");
    if (!(opened->notices = ax_export_notices(open->notices, open->notice_count, &opened->arena, error)))
        return error->code;
    ax_transaction transaction = {.arena = &opened->arena, .error = error};
    ax_status status = AX_OK;
    for (size_t i = 0; i < open->output_layout_count && status == AX_OK; i++)
        status = ax_layout_table_bind(table, &transaction, &open->output_layouts[i]);
    (status == AX_OK ? ax_transaction_commit : ax_transaction_rollback)(&transaction);
    return status;
}

/* ---- Starting ---- */

typedef struct {
    axdsp_session *session;
    ax_request request; /* a restore's holds the whole snapshot */
    uint8_t
        open_id[AX_OPEN_ID_BYTES]; /* the same in each attempt, so that a repeat opens no second session */
    size_t misses;                 /* replicas that lack the session to be resumed */
} opening;

static ax_status call_open(opening *self, ax_result *opened, ax_error *error)
{
    ax_channel *channel = &self->session->channel;
    const ax_request *request = &self->request;
    if (request->open.kind == AX_OPEN_RESTORE)
        return ax_snapshot_upload(channel, request->open.restore.data, opened, error);
    ax_status status = ax_channel_call(channel, request, opened, error);
    if (status == AX_NOT_FOUND && request->open.kind == AX_OPEN_RESUME &&
        ++self->misses < channel->client->address_count)
        status = error->code = AX_UNAVAILABLE;
    return status;
}

static ax_status send_close(axdsp_session *session, ax_error *error)
{
    ax_packed_request request = {.call = AX_CALL_CLOSE};
    return ax_channel_exchange(&session->channel, ax_session_header(session), &request, &session->result,
                               error);
}

static ax_status take_possession(axdsp_session *session, ax_error *error)
{
    session->next_sequence = session->opened.response.open.next_sequence;
    session->acknowledged = session->next_sequence - 1;
    ax_layout_table_clear(&session->reply_layouts);
    AX_TRY(ax_bind_output_layouts(&session->opened, &session->reply_layouts, error));
    session->info.notices = session->opened.notices;
    return ax_checkpoint_take(session, error);
}

static ax_status attempt_open(void *context, ax_error *error)
{
    opening *self = context;
    ax_result opened = {0};
    ax_status status = call_open(self, &opened, error);
    if (status == AX_OK) {
        ax_session_adopt(self->session, &opened);
        status = take_possession(self->session, error);
        /* Nobody will learn of this session, so it should not wait for its idle timeout. */
        ax_error ignored;
        if (status != AX_OK && !ax_failure_may_pass(error) && self->request.open.kind != AX_OPEN_RESUME)
            send_close(self->session, &ignored);
    }
    ax_result_free(&opened);
    return status;
}

static ax_status start(axdsp_client *client, opening *self, ax_error *error)
{
    AX_TRY(ax_require(client, "client", error));
    if (!(self->session = ax_budget_alloc(NULL, 1, sizeof *self->session, error)))
        return error->code;
    *self->session = (axdsp_session){.channel.client = client};
    client->references++;
    randombytes_buf(self->open_id, sizeof self->open_id);
    self->request.call = AX_CALL_OPEN;
    self->request.open.open_id = (ax_bytes){self->open_id, sizeof self->open_id};
    double patience = client->options.recovery == AXDSP_RECOVER_NONE ? 0 : client->options.recovery_timeout;
    return ax_client_try_addresses(&self->session->channel, client->preferred, ax_now() + patience,
                                   attempt_open, self, error);
}

/* Starts, unless reading the arguments has failed with `status`. */
static axdsp_status deliver(axdsp_client *client, opening *self, ax_status status, ax_error *cause,
                            axdsp_session **session, axdsp_error *error)
{
    if (!session)
        return ax_publish_status(ax_require(session, "session", cause), cause, error);
    if (status == AX_OK)
        status = start(client, self, cause);
    if (status != AX_OK)
        axdsp_detach(self->session);
    *session = status == AX_OK ? self->session : NULL;
    return ax_publish_status(status, cause, error);
}

axdsp_status axdsp_open(axdsp_client *client, const axdsp_pipeline *pipeline,
                        const axdsp_session_options *options, axdsp_session **session, axdsp_error *error)
{
    ax_error cause;
    opening self = {0};
    ax_status status = ax_import_pipeline(pipeline, &self.request.open.pipeline, &cause);
    if (status == AX_OK)
        status = ax_import_options(options, &self.request.open.options, &cause);
    return deliver(client, &self, status, &cause, session, error);
}

axdsp_status axdsp_resume(axdsp_client *client, const char *session_id, axdsp_session **session,
                          axdsp_error *error)
{
    ax_error cause;
    opening self = {.request = {.header.session_id = session_id, .open.kind = AX_OPEN_RESUME}};
    return deliver(client, &self, AX_OK, &cause, session, error);
}

axdsp_status axdsp_restore(axdsp_client *client, axdsp_bytes snapshot, axdsp_session **session,
                           axdsp_error *error)
{
    ax_error cause;
    opening self = {
        .request.open = {.kind = AX_OPEN_RESTORE, .restore.data = {snapshot.bytes, snapshot.size}}};
    return deliver(client, &self, ax_require(snapshot.bytes, "the snapshot", &cause), &cause, session, error);
}

/* ---- Ending ---- */

void axdsp_detach(axdsp_session *session)
{
    if (!session)
        return;
    axdsp_client *client = session->channel.client;
    ax_channel_free(&session->channel);
    ax_result_free(&session->result);
    ax_result_free(&session->opened);
    ax_snapshot_free(&session->saved);
    ax_request_log_free(&session->pending);
    ax_request_log_free(&session->spare);
    ax_layout_table_clear(&session->request_layouts);
    ax_layout_table_clear(&session->reply_layouts);
    ax_checkpoint_free(&session->checkpoint);
    ax_budget_free(session);
    ax_client_release(client);
}

/* No recovery is worth making only to close: one new connection is tried, as the old may merely have been
 * idle. */
static ax_status close_on_server(axdsp_session *session, ax_error *error)
{
    if (session->is_gone)
        return AX_OK;
    ax_channel *channel = &session->channel;
    ax_status status = send_close(session, error);
    if (status == AX_UNAVAILABLE &&
        ax_channel_connect(channel, channel->address, ax_now() + channel->client->options.timeout, error) ==
            AX_OK)
        status = send_close(session, error);
    return status == AX_OK || status == AX_NOT_FOUND ? AX_OK : error->code;
}

axdsp_status axdsp_close(axdsp_session *session, axdsp_error *error)
{
    ax_error cause;
    ax_status status = session ? close_on_server(session, &cause) : AX_OK;
    axdsp_detach(session);
    return ax_publish_status(status, &cause, error);
}

/* ---- Calls without a number ---- */

typedef struct {
    axdsp_session *session;
    ax_packed_request *request; /* NULL for a snapshot */
} plain_call;

static ax_status attempt_call(void *context, ax_error *error)
{
    plain_call *call = context;
    axdsp_session *session = call->session;
    ax_channel *channel = &session->channel;
    AX_TRY(ax_checkpoint_settle(session, ax_now() + channel->client->options.timeout, error));
    if (!call->request)
        return ax_snapshot_download(channel, ax_session_header(session), &session->saved, error);
    AX_TRY(ax_channel_exchange(channel, ax_session_header(session), call->request, &session->result, error));
    const ax_response *response = &session->result.response;
    if (response->call == AX_CALL_PING && response->ping.draining && ax_session_has_failover(session))
        return ax_error_set(error, AX_UNAVAILABLE, "draining", "the server is stopping");
    return AX_OK;
}

static ax_status make_call(axdsp_session *session, const ax_request *request, ax_error *error)
{
    AX_TRY(ax_session_require_idle(session, error));
    plain_call call = {session, NULL};
    ax_status status = request ? ax_channel_pack(&session->channel, request, &call.request, error) : AX_OK;
    ax_result_clear(&session->result);
    ax_snapshot_free(&session->saved);
    if (status == AX_OK)
        status = ax_session_persist(session, attempt_call, &call, error);
    ax_budget_free(call.request);
    return status;
}

axdsp_status axdsp_read_state(axdsp_session *session, const char *stage, const char *key,
                              const axdsp_stage_state **state, axdsp_error *error)
{
    ax_error cause;
    ax_status status =
        make_call(session, &(ax_request){.call = AX_CALL_READ_STATE, .stage = {stage, key}}, &cause);
    if (state)
        *state = status == AX_OK ? (const axdsp_stage_state *)&session->result.response.state : NULL;
    return ax_publish_status(status, &cause, error);
}

axdsp_status axdsp_snapshot(axdsp_session *session, axdsp_bytes *snapshot, axdsp_error *error)
{
    ax_error cause;
    ax_status status = make_call(session, NULL, &cause);
    if (snapshot)
        *snapshot =
            status == AX_OK ? (axdsp_bytes){session->saved.size, session->saved.bytes} : (axdsp_bytes){0};
    return ax_publish_status(status, &cause, error);
}

axdsp_status axdsp_keep_alive(axdsp_session *session, axdsp_error *error)
{
    ax_error cause;
    return ax_publish_status(make_call(session, &(ax_request){.call = AX_CALL_PING}, &cause), &cause, error);
}
