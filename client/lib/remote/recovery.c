/* Finds the session again after its connection or its server is lost: resumes it where it still exists, and
 * otherwise restores its snapshot and runs the requests since. */
#include "remote/recovery.h"

#include <inttypes.h>
#include <math.h>
#include <sodium.h>

#include "base/clock.h"
#include "remote/checkpoint.h"

enum {
    REPLAYS_IN_FLIGHT = 16
};

typedef struct {
    ax_remote_session *session;
    axdsp_event_kind kind;
} recovery;

static ax_status refuse_foreign_numbers(const ax_remote_session *session, uint64_t found, ax_error *error)
{
    if (found > session->handle.sequence && found <= session->next_sequence)
        return AX_OK;
    return ax_error_set(error, AX_ABORTED, "sequence_gap",
                        "the session expects request %" PRIu64 ", which is not where this client left it",
                        found);
}

/* Raising the epoch keeps requests that linger on the old connection from running. Stating the old one keeps
 * the session with anybody who has taken it over. */
static ax_status resume(ax_remote_session *session, ax_result *opened, ax_error *error)
{
    if (!session->is_resuming)
        randombytes_buf(session->resume_id, sizeof session->resume_id);
    session->is_resuming = true;
    ax_request request = {
        .call = AX_CALL_OPEN,
        .header = ax_session_header(session),
        .open = {.open_id = {session->resume_id, sizeof session->resume_id}, .kind = AX_OPEN_RESUME}};
    AX_TRY(ax_channel_call(&session->channel, &request, opened, error));
    AX_TRY(refuse_foreign_numbers(session, opened->response.open.next_sequence, error));
    AX_TRY(ax_session_examine(opened, NULL, error));
    session->has_run_below = opened->response.open.next_sequence;
    return AX_OK;
}

/* The caller has had these replies. They are decoded only for the layout ids that they bind. */
static ax_status replay(ax_remote_session *session, const ax_open_response *opened, ax_layout_table *layouts,
                        ax_error *error)
{
    ax_header header = {.session_id = opened->session_id, .epoch = opened->epoch};
    ax_packed_request *unsent = session->checkpoint.answered.oldest;
    uint64_t in_flight = ax_size_min(REPLAYS_IN_FLIGHT, session->handle.info.options->window);
    ax_result result = {0};
    ax_status status = AX_OK;
    for (const ax_packed_request *awaited = unsent; awaited && status == AX_OK; awaited = awaited->next) {
        header.acknowledged = awaited->sequence - 1;
        for (; unsent && unsent->sequence - awaited->sequence < in_flight && status == AX_OK;
             unsent = unsent->next)
            status = ax_channel_send(&session->channel, header, unsent, error);
        if (status == AX_OK)
            status = ax_channel_await(&session->channel, awaited, layouts, &result, error);
    }
    ax_result_free(&result);
    if (status != AX_OK && ax_channel_is_open(&session->channel)) {
        /* Left open, the half-built session would hold up a server that is draining. */
        ax_error ignored;
        ax_packed_request closing = {.call = AX_CALL_CLOSE};
        if (status != AX_DEADLINE_EXCEEDED &&
            ax_channel_exchange(&session->channel, header, &closing, &result, &ignored) != AX_OK)
            ax_connection_close(&session->channel.connection);
        ax_result_free(&result);
    }
    return status;
}

/* The session is untouched until all has succeeded, since the original may yet be found. */
static ax_status restore(ax_remote_session *session, ax_result *opened, ax_error *error)
{
    const ax_snapshot *snapshot = &session->checkpoint.snapshot;
    ax_layout_table layouts = {0};
    ax_status status =
        ax_snapshot_upload(&session->channel, (ax_bytes){snapshot->bytes, snapshot->size}, opened, error);
    if (status == AX_OK)
        status = ax_session_examine(opened, &layouts, error);
    if (status == AX_OK)
        status = replay(session, &opened->response.open, &layouts, error);
    if (status != AX_OK) {
        ax_layout_table_clear(&layouts);
        return status;
    }
    ax_layout_table_clear(&session->reply_layouts);
    session->reply_layouts = layouts;
    session->has_run_below = 0;
    return AX_OK;
}

static ax_status attempt_recovery(void *context, ax_error *error)
{
    recovery *self = context;
    ax_remote_session *session = self->session;
    ax_abilities offered;
    AX_TRY(ax_abilities_fetch(&session->channel, &offered, error));
    /* Such a replica is passed over: it would ignore a part of some request that is sent again. */
    AX_TRY(ax_abilities_require(&session->channel, offered, session->used, AX_FAILED_PRECONDITION, error));
    ax_result opened = {0};
    ax_status status = session->is_gone ? AX_OK : resume(session, &opened, error);
    self->kind = AXDSP_EVENT_RESUMED;
    if (session->is_gone ||
        (status != AX_OK && ax_session_has_failover(session) && ax_session_is_lost(error))) {
        self->kind = AXDSP_EVENT_RESTORED;
        status = restore(session, &opened, error);
    }
    if (status == AX_OK) {
        ax_session_adopt(session, &opened);
        session->offered = offered;
        session->is_resuming = session->is_gone = false;
    }
    ax_result_free(&opened);
    for (ax_packed_request *each = session->pending.oldest; each && status == AX_OK; each = each->next)
        if (!each->is_dropped)
            status = ax_channel_send(&session->channel, ax_session_header(session), each, error);
    return status;
}

/* A draining server still gives a snapshot, which spares the replay. If it does not, the older one serves. */
static void leave_draining_server(ax_remote_session *session)
{
    ax_error ignored;
    ax_result result = {0};
    if (ax_checkpoint_take(session, &ignored) != AX_OK)
        return;
    session->is_gone = true;
    ax_request request = {.call = AX_CALL_CLOSE, .header = ax_session_header(session)};
    if (ax_channel_call(&session->channel, &request, &result, &ignored) != AX_OK)
        ax_connection_close(&session->channel.connection);
    ax_result_free(&result);
}

static void announce(recovery *self, const ax_error *cause, double started)
{
    ax_remote_session *session = self->session;
    const axdsp_client_options *options = &session->channel.replicas->options;
    const axdsp_session_info *info = &session->handle.info;
    axdsp_error exported = ax_error_export(cause);
    axdsp_event event = {
        .kind = self->kind,
        .session = &session->handle,
        .address = info->address,
        .cause = &exported,
        .replayed = self->kind == AXDSP_EVENT_RESTORED ? session->checkpoint.answered.count : 0,
        .pause = ax_clock_seconds() - started,
        .notice_count = info->notice_count,
        .notices = info->notices,
        .notice_values = info->notice_values,
    };
    if (options->on_event)
        options->on_event(options->event_context, &event);
}

/* Without failover, a replica that lacks the session is only the wrong one. */
static ax_status attempt_resume_only(void *context, ax_error *error)
{
    const ax_channel *channel = &((recovery *)context)->session->channel;
    ax_status status = attempt_recovery(context, error);
    if (status != AX_OK && ax_session_is_lost(error) && channel->replicas->count > 1)
        status = error->code = AX_UNAVAILABLE;
    return status;
}

/* `error` comes with the cause. */
static ax_status recover(ax_remote_session *session, double deadline, ax_error *error)
{
    ax_channel *channel = &session->channel;
    ax_error cause = *error;
    double started = ax_clock_seconds();
    /* A server that drains or hangs is tried last. */
    bool skips_server = ax_channel_is_open(channel) && ax_failure_may_pass(&cause);
    if (cause.code == AX_DEADLINE_EXCEEDED)
        ax_replica_shun(ax_channel_replica(channel));
    if (ax_channel_is_open(channel) && cause.code == AX_UNAVAILABLE)
        leave_draining_server(session);
    ax_checkpoint_interrupt(&session->checkpoint);

    recovery self = {.session = session};
    ax_attempt *attempt = ax_session_has_failover(session) ? attempt_recovery : attempt_resume_only;
    if (ax_try_replicas(channel, channel->address + skips_server, deadline, attempt, &self, error) != AX_OK)
        return ax_error_prefix(error, "%s, and the session could not be recovered: ", cause.message);
    announce(&self, &cause, started);
    return AX_OK;
}

ax_status ax_session_persist(ax_remote_session *session, ax_attempt *attempt, void *context, ax_error *error)
{
    /* One deadline for all recoveries, or a request that kills every server would be sent for ever. */
    double deadline = NAN;
    while (attempt(context, error) != AX_OK) {
        if (!ax_session_may_recover(session, error) || ax_clock_seconds() >= deadline)
            return error->code;
        if (isnan(deadline))
            deadline = ax_clock_seconds() + session->channel.replicas->options.recovery_timeout;
        AX_TRY(recover(session, deadline, error));
    }
    return AX_OK;
}
