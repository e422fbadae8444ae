/* Makes and frees sessions. */
#include "service/served_session.h"

#include <sodium.h>

#include "platform/metrics.h"

static void time_stage(void *context, const ax_stage_run *run)
{
    ax_served_session *session = context;
    uint64_t now = ax_clock_now();
    if (run) {
        ax_metrics_add_processor_time((size_t)run->processor, now - session->stage_started);
        ax_profile_note_stage(&session->audience.profile, run, now - session->stage_started);
    }
    session->stage_started = now;
}

ax_served_session *ax_session_new(const ax_host *host, ax_subject *subject, ax_error *error)
{
    if (ax_subject_add_session(subject, error) != AX_OK)
        return NULL;
    ax_served_session *session = ax_budget_alloc(&subject->budget, 1, sizeof *session, error);
    if (!session) {
        ax_subject_remove_session(subject);
        return NULL;
    }
    *session = (ax_served_session){
        .subject = subject,
        .references = 1,
        .budget = {.name = "a session (--max-session-memory)",
                   .limit = subject->all->config->max_session_memory,
                   .parent = &subject->budget},
        .queue = AX_EMPTY_QUEUE,
        .activity.lock = PTHREAD_MUTEX_INITIALIZER,
        .audience = {subject, &session->activity, &session->last_active, .lock = PTHREAD_MUTEX_INITIALIZER},
        .epoch = 1,
    };
    ax_host_session_init(&session->hosted, host, &session->budget);
    /* A stage that gives a block at a time does more for some chunks than it did for the first. */
    session->hosted.allowed.max_working_bytes = ax_size_multiply(session->budget.limit, 3);
    session->hosted.allowed.on_stage = time_stage;
    session->hosted.allowed.on_stage_context = session;
    uint8_t id[AX_SESSION_ID_LENGTH / 2];
    randombytes_buf(id, sizeof id);
    sodium_bin2hex(session->id, sizeof session->id, id, sizeof id);
    return session;
}

static void drop_reply(ax_served_session *session, ax_reply *reply)
{
    if (reply)
        ax_replies_refund(ax_session_keeper(session), reply->size);
    ax_reply_release(reply);
}

void ax_session_release(ax_served_session *session)
{
    if (!session || --session->references)
        return;
    ax_subject *subject = session->subject;
    ax_profile_free(&session->audience.profile);
    pthread_mutex_destroy(&session->audience.lock);
    ax_host_session_close(&session->hosted);
    ax_reply_cache_free(&session->replies);
    drop_reply(session, session->opening.reply);
    drop_reply(session, session->resume_reply);
    ax_session_drop_snapshot(session);
    ax_allowance_end(&session->allowance, subject);
    pthread_mutex_destroy(&session->queue.lock);
    ax_activity_end(&session->activity);
    ax_budget_free(session);
    ax_subject_remove_session(subject);
}

ax_status ax_session_keep_reply(ax_served_session *session, ax_reply **slot, ax_reply *reply, ax_error *error)
{
    AX_TRY(ax_replies_charge(ax_session_keeper(session), reply->size, error));
    drop_reply(session, *slot);
    *slot = ax_reply_retain(reply);
    return AX_OK;
}

void ax_session_drop_snapshot(ax_served_session *session)
{
    ax_budget_free(session->snapshot.bytes);
    session->snapshot = (ax_held_snapshot){.id = session->snapshot.id};
}
