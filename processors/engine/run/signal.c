/* Adds chunks to signals, which is what a processor does in `run`. */
#include "engine/run/signal.h"

static ax_run_handle *handle_of(const ax_stage *stage)
{
    return (ax_run_handle *)stage;
}

/* The first of two changes is the one reported, unless the second goes further. */
static const ax_cause *weightier(const ax_cause *first, const ax_cause *second)
{
    return !first || (second && second->clears_calibration) ? second : first;
}

ax_status ax_signal_note(ax_context *context, ax_signal *signal, ax_cause lineage)
{
    const ax_cause *copy = ax_arena_copy(context->arena, &lineage, 1, sizeof lineage, context->error);
    signal->lineage = weightier(signal->lineage, copy);
    return copy ? AX_OK : AX_RESOURCE_EXHAUSTED;
}

/* Row axes, attrs and triggers may point anywhere. */
static bool has_own_extras(const ax_chunk *out, const ax_chunk *in)
{
    return out->trigger || (out->row_axis_count && out->row_axes != in->row_axes) ||
           (out->attrs.count && out->attrs.entries != in->attrs.entries);
}

void ax_signal_settle(ax_context *context, ax_signal *signal, ax_message *since, const ax_chunk *in,
                      size_t last_reader)
{
    signal->last = since;
    for (ax_message **link = since ? &since->next : &signal->first; *link;) {
        ax_message *message = *link;
        const ax_chunk *out = &message->emission.chunk;
        if (out->rows == 0) {
            const ax_cause **later = message->next ? &message->next->lineage : &signal->lineage;
            *later = weightier(message->lineage, *later);
            *link = message->next;
            continue;
        }
        ax_buffers_keep(&context->buffers, out->data, last_reader);
        if (has_own_extras(out, in)) {
            ax_buffers_keep_newest(&context->buffers);
            ax_buffers_keep(&context->buffers, in->data, AX_ALL_STEPS);
        }
        signal->last = message;
        link = &message->next;
    }
}

ax_emission *ax_emit_view(ax_stage *stage, unsigned port, const ax_chunk *in)
{
    /* What a chunk costs each later stage and the encoder, however short it is. */
    const double chunk_operations = 2000;
    ax_signal *signal = &handle_of(stage)->outputs[port];
    const ax_layout *layout = handle_of(stage)->handle.instance->outputs[port];
    if (!layout)
        ax_fail_as(stage, AX_INTERNAL, "stage_failed", "emitted a chunk on an output that has no layout");
    ax_message *message = ax_spend(stage, chunk_operations) == AX_OK
                              ? ax_arena_alloc(stage->context->arena, 1, sizeof *message, ax_error_of(stage))
                              : NULL;
    if (!message)
        return NULL;
    *message = (ax_message){.emission = {*in, (void *)in->data}, .lineage = signal->lineage};
    message->emission.chunk.layout = layout;
    *(signal->last ? &signal->last->next : &signal->first) = message;
    signal->last = message;
    signal->lineage = NULL;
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

ax_status ax_emit_trigger(ax_stage *stage, unsigned port, const ax_trigger *trigger)
{
    ax_trigger *copy = ax_scratch(stage, 1, sizeof *copy);
    if (!copy)
        return ax_status_of(stage);
    *copy = *trigger;
    return ax_emit_view(stage, port, &(ax_chunk){.rows = 1, .trigger = copy}) ? AX_OK : ax_status_of(stage);
}

ax_chunk ax_end_of_input(const ax_stage *stage)
{
    const ax_instance *instance = handle_of(stage)->handle.instance;
    return (ax_chunk){instance->ports[0].seen, .offset = instance->progress.end_of_input};
}

void ax_mark_new_meaning(ax_stage *stage)
{
    const ax_run_handle *run = handle_of(stage);
    ax_context *context = stage->context;
    const char *detail =
        ax_arena_format(context->arena, context->error,
                        "%s has a new model, which changes what its output means", stage->owner);
    for (unsigned port = 0; port < ax_processor_outputs(run->handle.instance->settings->processor); port++) {
        if (ax_status_of(stage) == AX_OK)
            context->error->code =
                ax_signal_note(context, &run->outputs[port], (ax_cause){AX_RESET_SETTINGS, detail, true});
    }
}

bool ax_other_input_follows(const ax_stage *stage)
{
    return handle_of(stage)->other_input_follows;
}

ax_map ax_source_attrs(const ax_stage *stage)
{
    return handle_of(stage)->source_attrs;
}
