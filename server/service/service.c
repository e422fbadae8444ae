/* Starts, tends and stops the service's parts. */
#include "service/service.h"

#include <sodium.h>
#include <stdlib.h>
#ifdef __GLIBC__
#include <malloc.h>
#endif

#include "platform/metrics.h"

#define TRIM_NANOS UINT64_C(5000000000)

static ax_status start(ax_service *service, ax_error *error)
{
    const ax_config *config = service->config;
    ax_arenas_init(&service->arenas, &service->budget);
    ax_subjects_init(&service->subjects, config, &service->budget);
    ax_plugin_request plugins = {{config->plugins.count, config->plugins.items},
                                 {config->plugin_options.count, config->plugin_options.items}};
    AX_TRY(ax_host_start(&service->host, plugins, error));
    AX_TRY(ax_keyring_load(&service->keyring, config, error));
    ax_catalog catalog = service->host.engine.catalog;
    for (size_t index = 0; index < catalog.count; index++)
        ax_metrics_name_processor(index, catalog.entries[index].processor->name);
    if (!(service->sessions = ax_session_table_new(config->max_sessions, error)))
        return error->code;
    return ax_workers_start(config->workers, &service->workers, error);
}

ax_status ax_service_new(const ax_config *config, ax_service **made, ax_error *error)
{
    ax_service *service = malloc(sizeof *service);
    if (!service)
        return ax_error_no_memory(error);
    *service = (ax_service){
        .config = config,
        .started = ax_clock_now(),
        .host = {.engine = {.simd = config->simd,
                            .max_stages = config->max_stages,
                            .max_text_bytes = config->max_pipeline_bytes,
                            .max_streams = config->max_streams,
                            .max_output_bytes = config->max_message_bytes,
                            .max_work = config->max_work},
                 .max_window = config->max_window,
                 .max_idle_timeout = config->max_idle_timeout},
        .budget = {.name = "the server (--max-memory)", .limit = config->max_memory},
        .directory = {.lock = PTHREAD_MUTEX_INITIALIZER, .config = config},
        .uploads.lock = PTHREAD_MUTEX_INITIALIZER,
        .keyring.lock = PTHREAD_MUTEX_INITIALIZER,
    };
    ax_status status = start(service, error);
    if (status == AX_OK)
        *made = service;
    else
        ax_service_free(service);
    return status;
}

ax_status ax_service_reload(ax_service *service, ax_error *error)
{
    return ax_keyring_load(&service->keyring, service->config, error);
}

void ax_service_sweep(ax_service *service)
{
    uint64_t now = ax_clock_now();
    ax_session_table_expire(service->sessions, now);
    ax_directory_sweep(&service->directory, false);
    ax_uploads_expire(&service->uploads, now);
    ax_subjects_collect(&service->subjects);
    if (now - service->last_trim < TRIM_NANOS)
        return;
    service->last_trim = now;
    ax_arenas_trim(&service->arenas);
#ifdef __GLIBC__
    /* It holds up other threads' allocations, so it waits until no stream could notice. */
    if (ax_metrics_read(AX_METRIC_SESSIONS) == 0 && !service->config->lock_memory)
        malloc_trim(0);
#endif
}

void ax_service_drain(ax_service *service)
{
    service->is_draining = true;
}

void ax_service_free(ax_service *service)
{
    if (!service)
        return;
    ax_directory_close(&service->directory);
    ax_workers_stop(service->directory.workers);
    ax_workers_stop(service->workers);
    ax_session_table_free(service->sessions);
    ax_uploads_expire(&service->uploads, UINT64_MAX);
    ax_subjects_collect(&service->subjects);
    ax_arenas_free(&service->arenas);
    ax_host_stop(&service->host);
    sodium_memzero(&service->keyring.snapshot_keys, sizeof service->keyring.snapshot_keys);
    free(service);
}

bool ax_service_is_ready(const ax_service *service)
{
    return !service->is_draining;
}
