/* Counts a request's work, and collects its resets and notices. */
#include "engine/plan/context.h"

#include <string.h>

#include "base/text.h"

ax_context ax_context_start(const ax_engine_host *host, ax_transaction *transaction, ax_report *report)
{
    *report = (ax_report){0};
    return (ax_context){host,   transaction,          transaction->arena, transaction->error,
                        report, {transaction->arena}, .key = ""};
}

ax_status ax_spend_work(ax_context *context, double operations)
{
    const double margin = 1.25;
    double limit = context->host->max_work;
    context->work += operations;
    if (limit == 0 || context->work <= (context->has_work_margin ? margin * limit : limit))
        return AX_OK;
    return ax_error_set(context->error, AX_RESOURCE_EXHAUSTED, "work_limit",
                        "the request needs at least %.3g operations, and the work limit is %.3g; %s, or "
                        "raise --max-work",
                        context->work, limit,
                        context->is_designing ? "they go into setting the stage up, so use lighter settings"
                                              : "send shorter chunks, use lighter settings");
}

static void release_layout(void *layout)
{
    ax_layout_release(layout);
}

ax_status ax_replace_layout(ax_context *context, const ax_layout **slot, const ax_layout *layout)
{
    return ax_transaction_replace(context->transaction, slot, (void *)layout, release_layout);
}

ax_status ax_report_reset(ax_context *context, const char *stage, ax_reset_reason reason, const char *detail)
{
    ax_report *report = context->report;
    /* Stages are visited in order, so an earlier reset of this one is the last in the list. */
    const ax_stage_reset *last = report->reset_count ? &report->resets[report->reset_count - 1] : NULL;
    if (last && strcmp(last->stage, stage) == 0 && strcmp(last->key, context->key) == 0)
        return AX_OK;
    ax_stage_reset *resets =
        ax_arena_grow(context->arena, report->resets, report->reset_count, sizeof *resets, context->error);
    const char *copy = resets ? ax_arena_text(context->arena, detail, context->error) : NULL;
    if (!copy)
        return AX_RESOURCE_EXHAUSTED;
    resets[report->reset_count++] = (ax_stage_reset){stage, reason, copy, context->key};
    report->resets = resets;
    return AX_OK;
}

ax_status ax_report_remap(ax_context *context, const char *stage, const ax_matching *matching)
{
    ax_report *report = context->report;
    const ax_stage_remap *last = report->remap_count ? &report->remaps[report->remap_count - 1] : NULL;
    if (last && strcmp(last->stage, stage) == 0 && strcmp(last->key, context->key) == 0 &&
        ax_names_equal(last->kept, matching->kept))
        return AX_OK;
    ax_stage_remap *remaps =
        ax_arena_grow(context->arena, report->remaps, report->remap_count, sizeof *remaps, context->error);
    if (!remaps)
        return AX_RESOURCE_EXHAUSTED;
    remaps[report->remap_count++] =
        (ax_stage_remap){stage, context->key, matching->kept, matching->added, matching->removed};
    report->remaps = remaps;
    return AX_OK;
}

ax_status ax_report_vnotice(ax_context *context, const char *kind, const char *stage, const char *format,
                            va_list arguments)
{
    ax_report *report = context->report;
    char message[sizeof context->error->message];
    ax_text_vformat(message, sizeof message, format, arguments);
    ax_notice *notices =
        ax_arena_grow(context->arena, report->notices, report->notice_count, sizeof *notices, context->error);
    const char *copy = notices ? ax_arena_text(context->arena, message, context->error) : NULL;
    if (!copy)
        return AX_RESOURCE_EXHAUSTED;
    notices[report->notice_count++] = (ax_notice){kind, stage, copy};
    report->notices = notices;
    return AX_OK;
}

ax_status ax_report_notice(ax_context *context, const char *kind, const char *stage, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    ax_status status = ax_report_vnotice(context, kind, stage, format, arguments);
    va_end(arguments);
    return status;
}

ax_status ax_report_value(ax_context *context, const char *name, ax_value value)
{
    ax_report *report = context->report;
    if (report->notice_count == 0)
        return AX_OK;
    ax_notice *last = (ax_notice *)&report->notices[report->notice_count - 1];
    AX_TRY(ax_value_copy(context->arena, &value, &value, context->error));
    return ax_map_set(context->arena, &last->values, name, value, context->error);
}

ax_status ax_report_names(ax_context *context, const char *name, ax_names names)
{
    ax_value *items = ax_arena_alloc(context->arena, names.count, sizeof *items, context->error);
    if (!items)
        return AX_RESOURCE_EXHAUSTED;
    for (size_t i = 0; i < names.count; i++)
        items[i] = (ax_value){AX_VALUE_TEXT, .text = names.items[i]};
    return ax_report_value(context, name, (ax_value){AX_VALUE_LIST, .list = {names.count, items}});
}
