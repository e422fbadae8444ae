/* Converts an input's layout for its processor, and binds its channels to labels. */
#include "engine/state/port.h"

#include <string.h>

#define REFUSE_INPUT(...) ax_fail_as(stage, AX_INVALID_ARGUMENT, "bad_layout", __VA_ARGS__)

static ax_status see(ax_context *context, ax_port *port, const ax_layout *draft)
{
    const ax_layout *frozen;
    AX_TRY(ax_layout_freeze(draft, context->host->budget, &frozen, context->error));
    ax_layout_release(port->seen);
    port->seen = frozen;
    return AX_OK;
}

static ax_status convert_layout(ax_stage *stage, ax_port *port, ax_input_kind takes)
{
    ax_layout draft = *port->given;
    bool is_trigger = draft.form == AX_FORM_TRIGGER;
    if (is_trigger != (takes == AX_TAKES_TRIGGERS))
        return REFUSE_INPUT(is_trigger ? "got a trigger on an input that takes arrays"
                                       : "got an array on the input that takes triggers");
    if (takes == AX_TAKES_REAL && ax_dtype_is_complex(draft.dtype))
        return REFUSE_INPUT("takes real data, not %s; abs gives the magnitude", ax_dtype_name(draft.dtype));
    if (!is_trigger && takes != AX_TAKES_ANY)
        draft.dtype = ax_dtype_for_arithmetic(draft.dtype);
    return draft.dtype == port->given->dtype ? AX_OK : see(stage->context, port, &draft);
}

static ax_status judge_matching(ax_stage *stage, const ax_binding *binding, const ax_matching *matching,
                                const char *dim)
{
    ax_names missing = matching->added, extra = matching->removed;
    if (matching->repeated)
        return REFUSE_INPUT("it goes by labels, and \"%.40s\" has the label \"%.64s\" twice", dim,
                            matching->repeated);
    if (missing.count && !binding->missing_is_zero)
        return ax_fail_to_fit(
            stage, "its input lacks the channel%s %s; with on_missing=zero, a missing one counts as 0",
            missing.count > 1 ? "s" : "", ax_names_summarise(missing).text);
    if (extra.count && binding->refuses_extra)
        return ax_fail_to_fit(stage, "it has no value for the channel%s %s, which it would have to pass on",
                              extra.count > 1 ? "s" : "", ax_names_summarise(extra).text);
    if (missing.count == 0)
        return AX_OK;
    ax_notify(stage, "channels_missing", "its input lacks %s, which count%s as 0",
              ax_names_summarise(missing).text, missing.count > 1 ? "" : "s");
    AX_TRY(ax_status_of(stage));
    return ax_report_names(stage->context, "channels", missing);
}

/* A missing channel has no row in a channel map, so then only the labels go on. */
static ax_status reorder_dim(ax_context *context, ax_layout *draft, int dim, const ax_matching *matching)
{
    const char *name = draft->dims[dim].name;
    const ax_coords *given = ax_dim_coords(&draft->dims[dim]), *coords = NULL;
    size_t count = matching->to.count;
    if (given && !(coords = matching->added.count ? ax_coords_list(context->arena, name, given->unit, AX_TEXT,
                                                                   matching->to.items, count, context->error)
                                                  : ax_coords_take(context->arena, given, name,
                                                                   matching->sources, count, context->error)))
        return AX_RESOURCE_EXHAUSTED;
    ax_layout_replace_dim(draft, dim, count, coords ? ax_coordinate_axis(coords) : (ax_axis){0});
    return AX_OK;
}

static ax_status bind_channels(ax_stage *stage, ax_port *port, ax_binding binding, ax_arena *arena)
{
    ax_context *context = stage->context;
    ax_layout draft = *port->seen;
    ax_names labels = {0};
    if (binding.dim != AX_NO_DIM && binding.dim != draft.chunk_dim)
        AX_TRY(ax_dim_labels(&port->given->dims[binding.dim], arena, &labels, context->error));
    if (!labels.items)
        return REFUSE_INPUT("it goes by the labels %s, and the channels of its input, %s, have none",
                            ax_names_summarise(binding.labels).text, ax_layout_summarise(&draft).text);
    if (ax_names_equal(labels, binding.labels))
        return AX_OK;
    const ax_dim *dim = &port->given->dims[binding.dim];
    ax_matching *matching = ax_arena_alloc(arena, 1, sizeof *matching, context->error);
    if (!matching)
        return AX_RESOURCE_EXHAUSTED;
    AX_TRY(ax_names_copy(arena, binding.labels, &binding.labels, context->error));
    AX_TRY(ax_match_labels(labels, binding.labels, arena, matching, context->error));
    AX_TRY(judge_matching(stage, &binding, matching, dim->name));
    AX_TRY(reorder_dim(context, &draft, binding.dim, matching));
    if (binding.is_square)
        AX_TRY(reorder_dim(context, &draft, binding.dim + 1, matching));
    port->binding = matching;
    return see(context, port, &draft);
}

ax_status ax_port_open(ax_stage *stage, ax_port *port, unsigned number, const ax_settings *settings,
                       const ax_layout *given, ax_names model_labels, ax_arena *arena)
{
    const ax_processor *processor = settings->processor;
    ax_state_key key = {.rule = AX_DEFAULT_HASH_RULE, .binding.dim = ax_layout_channel_dim(given)};
    port->given = ax_layout_retain(given);
    port->seen = ax_layout_retain(given);
    AX_TRY(convert_layout(stage, port, processor->takes[number]));
    if (processor->key)
        processor->key(settings->fields, number, port->seen, &key);
    if (key.binds_to_model && model_labels.count)
        key.binding.labels = model_labels;
    if (key.binding.labels.count)
        AX_TRY(bind_channels(stage, port, key.binding, arena));
    port->made_of = ax_layout_retain(port->seen);
    port->rule = key.rule;
    port->hash = ax_layout_hash(port->seen, key.rule);
    port->is_square = key.binding.is_square;
    port->length_counts = key.length_counts;
    port->binds_to_model = key.binds_to_model;
    port->channel_dim = key.binding.dim == given->chunk_dim ? AX_NO_DIM : key.binding.dim;
    return AX_OK;
}

void ax_port_close(ax_port *port)
{
    ax_layout_release(port->given);
    ax_layout_release(port->seen);
    ax_layout_release(port->made_of);
}

/* Returns a copy of `blocks` blocks, each with a cell for each channel, in the bound order; or NULL. */
static void *gather_cells(ax_context *context, const ax_matching *binding, const void *from, size_t blocks,
                          size_t cell_bytes)
{
    size_t bytes = ax_size_multiply(ax_size_multiply(blocks, binding->to.count), cell_bytes);
    void *data = ax_buffers_take(&context->buffers, bytes, 1, context->error);
    if (data && binding->added.count)
        memset(data, 0, bytes);
    if (data)
        ax_matching_copy(binding, data, from, blocks, cell_bytes);
    return data;
}

ax_status ax_port_gather(ax_context *context, const ax_port *port, ax_chunk *chunk)
{
    const ax_layout *layout = port->seen;
    ax_split split = ax_layout_split(port->given, port->channel_dim);
    size_t blocks = chunk->rows * split.outer, cell_bytes = split.inner * ax_dtype_size(layout->dtype);
    void *data = gather_cells(context, port->binding, chunk->data, blocks, cell_bytes);
    if (data && port->is_square)
        data = gather_cells(context, port->binding, data, blocks * port->binding->to.count,
                            cell_bytes / split.length);
    ax_row_axis *axes =
        data ? ax_arena_alloc(context->arena, chunk->row_axis_count, sizeof *axes, context->error) : NULL;
    if (!axes)
        return AX_RESOURCE_EXHAUSTED;
    size_t kept = 0;
    for (size_t i = 0; i < chunk->row_axis_count; i++) {
        if (ax_coords_find_dim(chunk->row_axes[i].coords, layout->dims[port->channel_dim].name) < 0)
            axes[kept++] = chunk->row_axes[i];
    }
    chunk->data = data;
    chunk->row_axis_count = kept;
    chunk->row_axes = axes;
    return AX_OK;
}
