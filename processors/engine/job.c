/* Counts a request's work, and collects its resets and notices. */
#include "engine/job.h"

#include <string.h>

#include "base/text.h"

ax_job ax_job_start(const ax_engine_host *host, ax_transaction *transaction, ax_report *report)
{
    *report = (ax_report){0};
    return (ax_job){host, transaction, transaction->arena, transaction->error, report, .key = ""};
}

ax_status ax_job_spend(ax_job *job, double operations)
{
    double limit = job->host->max_work;
    job->work += operations;
    if (limit == 0 || job->work <= limit)
        return AX_OK;
    return ax_error_set(job->error, AX_RESOURCE_EXHAUSTED, "work_limit",
                        "the request needs at least %.3g operations, and the server's work limit is %.3g; "
                        "send shorter chunks, or use lighter settings",
                        job->work, limit);
}

static void release_layout(void *layout)
{
    ax_layout_release(layout);
}

ax_status ax_replace_layout(ax_job *job, const ax_layout **slot, const ax_layout *layout)
{
    return ax_transaction_replace(job->transaction, slot, (void *)layout, release_layout);
}

ax_status ax_job_reset(ax_job *job, const char *stage, ax_reset_reason reason, const char *detail)
{
    ax_report *report = job->report;
    /* Stages are visited in order, so an earlier reset of this one is the last in the list. */
    const ax_stage_reset *last = report->reset_count ? &report->resets[report->reset_count - 1] : NULL;
    if (last && strcmp(last->stage, stage) == 0 && strcmp(last->key, job->key) == 0)
        return AX_OK;
    ax_stage_reset *resets =
        ax_arena_grow(job->arena, report->resets, report->reset_count, sizeof *resets, job->error);
    const char *copy = resets ? ax_arena_text(job->arena, detail, job->error) : NULL;
    if (!copy)
        return AX_RESOURCE_EXHAUSTED;
    resets[report->reset_count++] = (ax_stage_reset){stage, reason, copy, job->key};
    report->resets = resets;
    return AX_OK;
}

ax_status ax_job_vnotice(ax_job *job, const char *kind, const char *stage, const char *format,
                         va_list arguments)
{
    ax_report *report = job->report;
    char message[sizeof job->error->message];
    ax_text_vformat(message, sizeof message, format, arguments);
    ax_notice *notices =
        ax_arena_grow(job->arena, report->notices, report->notice_count, sizeof *notices, job->error);
    const char *copy = notices ? ax_arena_text(job->arena, message, job->error) : NULL;
    if (!copy)
        return AX_RESOURCE_EXHAUSTED;
    notices[report->notice_count++] = (ax_notice){kind, stage, copy};
    report->notices = notices;
    return AX_OK;
}

ax_status ax_job_notice(ax_job *job, const char *kind, const char *stage, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    ax_status status = ax_job_vnotice(job, kind, stage, format, arguments);
    va_end(arguments);
    return status;
}
