/* Starts, tends and stops the dispatcher's parts. */
#include "dispatcher.h"

#include <sodium.h>
#include <stdlib.h>
#ifdef __GLIBC__
#include <malloc.h>
#endif

#include "observe/metrics.h"

#define TRIM_NANOS UINT64_C(5000000000)

/* The names are the descriptors' own, and outlast the arena. */
static ax_status name_processors(ax_error *error)
{
    ax_arena arena = {0};
    const ax_processor_info *processors;
    size_t count;
    ax_status status = ax_processors_describe(NULL, &arena, &processors, &count, error);
    for (size_t index = 0; status == AX_OK && index < count; index++)
        ax_metrics_name_processor(index, processors[index].name);
    ax_arena_free(&arena);
    return status;
}

static ax_status start(ax_dispatcher *dispatcher, ax_error *error)
{
    const ax_config *config = dispatcher->config;
    ax_arenas_init(&dispatcher->arenas, &dispatcher->budget);
    ax_subjects_init(&dispatcher->subjects, config, &dispatcher->budget);
    AX_TRY(ax_host_start(&dispatcher->host, error));
    AX_TRY(ax_keyring_load(&dispatcher->keyring, config, error));
    AX_TRY(name_processors(error));
    if (!(dispatcher->sessions = ax_session_table_new(config->max_sessions, error)))
        return error->code;
    return ax_workers_start(config->workers, &dispatcher->workers, error);
}

ax_status ax_dispatcher_new(const ax_config *config, ax_dispatcher **made, ax_error *error)
{
    ax_dispatcher *dispatcher = malloc(sizeof *dispatcher);
    if (!dispatcher)
        return ax_error_no_memory(error);
    *dispatcher = (ax_dispatcher){
        .config = config,
        .host = {.engine = {.simd = (ax_simd)config->simd,
                            .max_stages = config->max_stages,
                            .max_text_bytes = config->max_pipeline_bytes,
                            .max_streams = config->max_streams,
                            .max_work = config->max_work},
                 .max_window = config->max_window,
                 .max_idle_timeout = config->max_idle_timeout},
        .budget = {.name = "the server (--max-memory)", .limit = config->max_memory},
        .uploads.lock = PTHREAD_MUTEX_INITIALIZER,
        .keyring.lock = PTHREAD_MUTEX_INITIALIZER,
    };
    ax_status status = start(dispatcher, error);
    if (status == AX_OK)
        *made = dispatcher;
    else
        ax_dispatcher_free(dispatcher);
    return status;
}

ax_status ax_dispatcher_reload(ax_dispatcher *dispatcher, ax_error *error)
{
    return ax_keyring_load(&dispatcher->keyring, dispatcher->config, error);
}

void ax_dispatcher_sweep(ax_dispatcher *dispatcher)
{
    uint64_t now = ax_clock_now();
    ax_session_table_expire(dispatcher->sessions, now);
    ax_uploads_expire(&dispatcher->uploads, now);
    if (now - dispatcher->last_trim < TRIM_NANOS)
        return;
    dispatcher->last_trim = now;
    ax_arenas_trim(&dispatcher->arenas);
#ifdef __GLIBC__
    /* It holds up other threads' allocations, so it waits until no stream could notice. */
    if (ax_metrics_read(AX_METRIC_SESSIONS) == 0)
        malloc_trim(0);
#endif
}

void ax_dispatcher_drain(ax_dispatcher *dispatcher)
{
    dispatcher->is_draining = true;
}

void ax_dispatcher_free(ax_dispatcher *dispatcher)
{
    if (!dispatcher)
        return;
    ax_workers_stop(dispatcher->workers);
    ax_session_table_free(dispatcher->sessions);
    ax_uploads_expire(&dispatcher->uploads, UINT64_MAX);
    ax_arenas_free(&dispatcher->arenas);
    sodium_memzero(&dispatcher->keyring.snapshot_keys, sizeof dispatcher->keyring.snapshot_keys);
    free(dispatcher);
}

ax_budget *ax_dispatcher_budget(ax_dispatcher *dispatcher)
{
    return &dispatcher->budget;
}

bool ax_dispatcher_is_ready(const ax_dispatcher *dispatcher)
{
    return !dispatcher->is_draining;
}

void ax_dispatcher_visit_sessions(ax_dispatcher *dispatcher, ax_summary_visitor *visit, void *context)
{
    ax_session_table_visit(dispatcher->sessions, visit, context);
}
