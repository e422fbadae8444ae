/* What a processor may call at any time, and in `run`. stage_configure.c has the rest. */
#include "engine/stage.h"

ax_status ax_status_of(const ax_stage *stage)
{
    return stage->job->error->code;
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
        ax_error_vset(stage->job->error, AX_INVALID_ARGUMENT, "bad_setting", format, arguments);
    va_end(arguments);
    return ax_status_of(stage);
}

ax_status ax_fail_as(ax_stage *stage, ax_status code, const char *reason, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!has_failed(stage))
        ax_error_vset(stage->job->error, code, reason, format, arguments);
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
    return stage->job->arena;
}

ax_error *ax_error_of(ax_stage *stage)
{
    return stage->job->error;
}

ax_simd ax_simd_of(const ax_stage *stage)
{
    return stage->job->host->simd;
}

unsigned ax_connected_inputs(const ax_stage *stage)
{
    return stage->node->input_count;
}

bool ax_other_input_follows(const ax_stage *stage)
{
    return stage->other_input_follows;
}

ax_map ax_source_attrs(const ax_stage *stage)
{
    return stage->source_attrs;
}

void *ax_scratch(ax_stage *stage, size_t count, size_t size)
{
    return has_failed(stage) ? NULL : ax_arena_alloc(stage->job->arena, count, size, stage->job->error);
}

void ax_notify(ax_stage *stage, const char *kind, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!has_failed(stage))
        stage->job->error->code = ax_job_vnotice(stage->job, kind, stage->node->owner, format, arguments);
    va_end(arguments);
}

ax_status ax_spend(ax_stage *stage, double operations)
{
    return has_failed(stage) ? ax_status_of(stage) : ax_job_spend(stage->job, operations);
}

ax_status ax_expand(ax_stage *stage, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!has_failed(stage))
        stage->expansion = ax_arena_vformat(stage->job->arena, stage->job->error, format, arguments);
    va_end(arguments);
    return ax_status_of(stage);
}

ax_message *ax_signal_add(ax_job *job, ax_signal *signal, const ax_chunk *chunk)
{
    ax_message *message = ax_arena_alloc(job->arena, 1, sizeof *message, job->error);
    if (!message)
        return NULL;
    *message = (ax_message){.emission = {*chunk, (void *)chunk->data}};
    *(signal->last ? &signal->last->next : &signal->first) = message;
    signal->last = message;
    return message;
}

ax_emission *ax_emit_view(ax_stage *stage, unsigned port, const ax_chunk *in)
{
    /* What a chunk costs each later stage and the encoder, however short it is. */
    const double chunk_operations = 2000;
    const ax_layout *layout = stage->instance->outputs[port];
    if (!layout)
        ax_fail_as(stage, AX_INTERNAL, "stage_failed", "emitted a chunk on an output that has no layout");
    ax_message *message = ax_spend(stage, chunk_operations) == AX_OK
                              ? ax_signal_add(stage->job, &stage->outputs[port], in)
                              : NULL;
    if (!message)
        return NULL;
    message->emission.chunk.layout = layout;
    return &message->emission;
}

ax_emission *ax_emit(ax_stage *stage, unsigned port, const ax_chunk *in, size_t rows)
{
    ax_emission *out =
        ax_emit_view(stage, port, &(ax_chunk){.rows = rows, .offset = in->offset, .attrs = in->attrs});
    if (!out)
        return NULL;
    out->chunk.data = out->data = ax_scratch(stage, ax_chunk_bytes(&out->chunk), 1);
    return out->data ? out : NULL;
}

void *ax_emit_like(ax_stage *stage, const ax_chunk *in)
{
    ax_emission *out = ax_emit(stage, 0, in, in->rows);
    if (!out)
        return NULL;
    out->chunk.row_axis_count = in->row_axis_count;
    out->chunk.row_axes = in->row_axes;
    return out->data;
}
