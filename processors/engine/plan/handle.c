/* What a processor may call at any time. */
#include "engine/plan/handle.h"

#include "base/text.h"

ax_status ax_status_of(const ax_stage *stage)
{
    return stage->context->error->code;
}

static bool has_failed(const ax_stage *stage)
{
    return ax_status_of(stage) != AX_OK;
}

ax_status ax_fail(ax_stage *stage, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!has_failed(stage))
        ax_error_vset(stage->context->error, AX_INVALID_ARGUMENT, "bad_setting", format, arguments);
    va_end(arguments);
    return ax_status_of(stage);
}

ax_status ax_fail_to_fit(ax_stage *stage, const char *format, ...)
{
    char message[sizeof stage->context->error->message];
    va_list arguments;
    va_start(arguments, format);
    ax_text_vformat(message, sizeof message, format, arguments);
    va_end(arguments);
    return ax_fail(stage, "%s%s", message,
                   stage->is_rebuilt ? ". To change the channels and the settings together, send the update "
                                       "with the first new chunk, as its `updates`"
                                     : "");
}

ax_status ax_fail_as(ax_stage *stage, ax_status code, const char *reason, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!has_failed(stage))
        ax_error_vset(stage->context->error, code, reason, format, arguments);
    va_end(arguments);
    return ax_status_of(stage);
}

ax_status ax_stage_end(ax_stage *stage, ax_status status)
{
    if (status != AX_OK)
        return ax_fail_as(stage, status, "stage_failed", "failed with %s", ax_status_name(status));
    return ax_status_of(stage);
}

ax_status ax_blame_stage(ax_error *error, const char *name)
{
    return ax_error_prefix(error, "stage %s: ", name);
}

ax_arena *ax_arena_of(ax_stage *stage)
{
    return stage->context->arena;
}

ax_error *ax_error_of(ax_stage *stage)
{
    return stage->context->error;
}

ax_simd ax_simd_of(const ax_stage *stage)
{
    return stage->context->host->simd;
}

unsigned ax_connected_inputs(const ax_stage *stage)
{
    return stage->input_count;
}

void *ax_scratch(ax_stage *stage, size_t count, size_t size)
{
    return has_failed(stage) ? NULL
                             : ax_buffers_take(&stage->context->buffers, count, size, stage->context->error);
}

const void *ax_scratch_mark(const ax_stage *stage)
{
    return ax_buffers_mark(&stage->context->buffers);
}

void ax_scratch_release(ax_stage *stage, const void *mark)
{
    ax_buffers_take_back(&stage->context->buffers, mark);
}

void ax_notify(ax_stage *stage, const char *kind, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!has_failed(stage))
        stage->context->error->code =
            ax_report_vnotice(stage->context, kind, stage->owner, format, arguments);
    va_end(arguments);
}

void ax_notice_value(ax_stage *stage, const char *name, ax_value value)
{
    if (!has_failed(stage))
        stage->context->error->code = ax_report_value(stage->context, name, value);
}

void ax_notice_number(ax_stage *stage, const char *name, double number)
{
    ax_notice_value(stage, name, (ax_value){AX_VALUE_NUMBER, .number = number});
}

ax_status ax_spend(ax_stage *stage, double operations)
{
    return has_failed(stage) ? ax_status_of(stage) : ax_spend_work(stage->context, operations);
}

ax_status ax_expand(ax_stage *stage, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!has_failed(stage))
        stage->expansion = ax_arena_vformat(stage->context->arena, stage->context->error, format, arguments);
    va_end(arguments);
    return ax_status_of(stage);
}
