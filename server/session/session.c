/* Makes, saves, restores and frees sessions. */
#include "session/session.h"

#include <math.h>
#include <sodium.h>

#include "observe/metrics.h"

#define DEFAULT_IDLE_SECONDS 300.0

ax_session *ax_session_new(ax_subject *subject, ax_error *error)
{
    if (ax_subject_add_session(subject, error) != AX_OK)
        return NULL;
    ax_session *session = ax_budget_alloc(&subject->budget, 1, sizeof *session, error);
    if (!session) {
        ax_subject_remove_session(subject);
        return NULL;
    }
    *session = (ax_session){
        .subject = subject,
        .references = 1,
        .budget = {.name = "a session (--max-session-memory)",
                   .limit = subject->all->config->max_session_memory,
                   .parent = &subject->budget},
        .queue = AX_EMPTY_QUEUE,
        .activity.lock = PTHREAD_MUTEX_INITIALIZER,
        .epoch = 1,
        .request_layouts.budget = &session->budget,
        .reply_layouts.budget = &session->budget,
    };
    uint8_t id[AX_SESSION_ID_LENGTH / 2];
    randombytes_buf(id, sizeof id);
    sodium_bin2hex(session->id, sizeof session->id, id, sizeof id);
    return session;
}

static void drop_reply(ax_session *session, ax_reply *reply)
{
    if (reply)
        ax_replies_refund(&session->budget, reply->size);
    ax_reply_release(reply);
}

void ax_session_release(ax_session *session)
{
    if (!session || --session->references)
        return;
    ax_subject *subject = session->subject;
    ax_engine_free(session->engine);
    ax_layout_table_clear(&session->request_layouts);
    ax_layout_table_clear(&session->reply_layouts);
    ax_reply_cache_free(&session->replies);
    drop_reply(session, session->opening.reply);
    drop_reply(session, session->resume_reply);
    ax_session_drop_snapshot(session);
    pthread_mutex_destroy(&session->queue.lock);
    pthread_mutex_destroy(&session->activity.lock);
    ax_budget_free(session);
    ax_subject_remove_session(subject);
}

ax_status ax_session_settle_options(const ax_config *config, ax_session_options *options, ax_error *error)
{
    if (!(options->idle_timeout >= 0))
        return ax_error_set(error, AX_INVALID_ARGUMENT, "bad_option",
                            "idle_timeout is %g, but must be a positive number of seconds",
                            options->idle_timeout);
    if (options->window > config->max_window)
        return ax_error_set(error, AX_RESOURCE_EXHAUSTED, "window_limit",
                            "window is %u, but this server allows %zu at most (--max-window)",
                            options->window, config->max_window);
    options->window += options->window == 0;
    double wanted = options->idle_timeout > 0 ? options->idle_timeout : DEFAULT_IDLE_SECONDS;
    options->idle_timeout = fmin(wanted, config->max_idle_timeout);
    return AX_OK;
}

ax_engine_host ax_engine_host_of(const ax_config *config, ax_budget *budget)
{
    return (ax_engine_host){.simd = (ax_simd)config->simd,
                            .budget = budget,
                            .max_stages = config->max_stages,
                            .max_text_bytes = config->max_pipeline_bytes,
                            .max_streams = config->max_streams,
                            .max_work = config->max_work};
}

static void time_stage(void *context, int processor)
{
    ax_session *session = context;
    uint64_t now = ax_metrics_now();
    if (processor >= 0)
        ax_metrics_add_processor_time((size_t)processor, now - session->stage_started);
    session->stage_started = now;
}

ax_engine_host ax_session_host(ax_session *session)
{
    ax_engine_host host = ax_engine_host_of(session->subject->all->config, &session->budget);
    host.on_stage = time_stage;
    host.on_stage_context = session;
    return host;
}

ax_status ax_session_keep_reply(ax_session *session, ax_reply **slot, ax_reply *reply, ax_error *error)
{
    AX_TRY(ax_replies_charge(&session->budget, reply->size, error));
    drop_reply(session, *slot);
    *slot = ax_reply_retain(reply);
    return AX_OK;
}

static ax_status list_ids(const ax_layout_table *table, ax_transaction *transaction, ax_saved_layout_ids *ids)
{
    return ax_layout_table_list(table, transaction->arena, &ids->entries, &ids->count, transaction->error);
}

ax_status ax_session_save(const ax_session *session, ax_transaction *transaction,
                          ax_snapshot_content *content)
{
    content->next_sequence = session->replies.next_sequence;
    AX_TRY(ax_engine_save(session->engine, transaction->arena, &content->engine, transaction->error));
    AX_TRY(list_ids(&session->request_layouts, transaction, &content->request_layouts));
    return list_ids(&session->reply_layouts, transaction, &content->reply_layouts);
}

static ax_status bind_ids(ax_layout_table *table, ax_transaction *transaction, ax_saved_layout_ids ids)
{
    for (size_t index = 0; index < ids.count; index++)
        AX_TRY(ax_layout_table_bind(table, transaction, &ids.entries[index]));
    return AX_OK;
}

ax_status ax_session_restore(ax_session *session, const ax_snapshot_content *content,
                             ax_transaction *transaction)
{
    ax_saved_engine saved = content->engine;
    ax_engine_host host = ax_session_host(session);
    if (ax_session_settle_options(session->subject->all->config, &saved.options, transaction->error) !=
            AX_OK ||
        bind_ids(&session->request_layouts, transaction, content->request_layouts) != AX_OK ||
        bind_ids(&session->reply_layouts, transaction, content->reply_layouts) != AX_OK ||
        ax_engine_restore(&host, &saved, transaction, &session->engine) != AX_OK)
        return ax_snapshot_blame_content(transaction->error);
    return AX_OK;
}

void ax_session_drop_snapshot(ax_session *session)
{
    ax_budget_free(session->snapshot.bytes);
    session->snapshot = (ax_held_snapshot){.id = session->snapshot.id};
}
