/* What a processor may call in `configure`. */
#include "engine/stage.h"

#include <string.h>

#include "base/text.h"

ax_arena *ax_derived_arena(ax_stage *stage)
{
    return &stage->instance->arena;
}

void *ax_derived(ax_stage *stage, size_t count, size_t size)
{
    return ax_status_of(stage) == AX_OK
               ? ax_arena_zeroed(ax_derived_arena(stage), count, size, ax_error_of(stage))
               : NULL;
}

static ax_block *add_block(ax_stage *stage, ax_block block)
{
    ax_instance *instance = stage->instance;
    if (ax_instance_block(instance, block.name))
        ax_fail_as(stage, AX_INTERNAL, "stage_failed", "declared the state \"%s\" twice", block.name);
    if (ax_status_of(stage) != AX_OK)
        return NULL;
    ax_block *blocks = ax_arena_grow(&instance->arena, instance->blocks, instance->block_count,
                                     sizeof *blocks, ax_error_of(stage));
    if (!blocks)
        return NULL;
    instance->blocks = blocks;
    block.scope = stage->scope;
    blocks[instance->block_count] = block;
    return &blocks[instance->block_count++];
}

void *ax_state(ax_stage *stage, const char *name, ax_dtype dtype, size_t count)
{
    void *data = ax_derived(stage, count, ax_dtype_size(dtype));
    return add_block(stage, (ax_block){name, dtype, count, .data = data}) ? data : NULL;
}

int64_t *ax_counter(ax_stage *stage, const char *name, size_t count, int64_t min, int64_t max)
{
    int64_t *data = ax_derived(stage, count, sizeof *data);
    return add_block(stage, (ax_block){name, AX_I64, count, .data = data, .is_counter = true, min, max})
               ? data
               : NULL;
}

static ax_history *add_history(ax_stage *stage, const char *name, ax_dtype dtype, size_t width,
                               size_t capacity, bool grows)
{
    ax_history *history = ax_derived(stage, 1, sizeof *history);
    if (!history || !add_block(stage, (ax_block){name, dtype, width, .history = history}))
        return NULL;
    *history = (ax_history){ax_size_multiply(width, ax_dtype_size(dtype)),
                            ax_size_min(capacity, SIZE_MAX / 8), grows};
    return ax_history_allocate(stage->job, history) == AX_OK ? history : NULL;
}

ax_history *ax_history_new(ax_stage *stage, const char *name, ax_dtype dtype, size_t width, size_t capacity)
{
    return add_history(stage, name, dtype, width, capacity, false);
}

ax_history *ax_queue_new(ax_stage *stage, const char *name, ax_dtype dtype, size_t width, size_t capacity)
{
    return add_history(stage, name, dtype, width, capacity, true);
}

void ax_mark_bookkeeping(ax_stage *stage, ax_history *history)
{
    if (ax_status_of(stage) == AX_OK)
        history->is_bookkeeping = true;
}

void ax_scope_state(ax_stage *stage, ax_state_scope scope)
{
    stage->scope = scope;
}

/* Takes over `layout`. */
static const ax_layout *keep_output(ax_stage *stage, unsigned port, const ax_layout *layout)
{
    const ax_layout *former = stage->predecessor ? stage->predecessor->outputs[port] : NULL;
    if (ax_layout_equal(former, layout)) {
        ax_layout_retain(former);
        ax_layout_release(layout);
        layout = former;
    }
    const ax_layout **slot = &stage->instance->outputs[port];
    if (stage->instance->is_configured)
        return ax_replace_layout(stage->job, slot, layout) == AX_OK ? layout : NULL;
    ax_layout_release(*slot);
    return *slot = layout;
}

static const ax_layout *set_output(ax_stage *stage, unsigned port, const ax_layout *draft, ax_form form)
{
    if (ax_status_of(stage) != AX_OK)
        return NULL;
    ax_layout formed = *draft;
    const ax_layout *frozen;
    formed.form = form;
    if (ax_layout_freeze(&formed, stage->job->host->budget, &frozen, ax_error_of(stage)) == AX_OK)
        return keep_output(stage, port, frozen);
    ax_error_prefix(ax_error_of(stage), "in its output, ");
    return NULL;
}

const ax_layout *ax_set_output(ax_stage *stage, unsigned port, const ax_layout *draft)
{
    return set_output(stage, port, draft, AX_FORM_DENSE);
}

const ax_layout *ax_set_sparse_output(ax_stage *stage, unsigned port, const ax_layout *draft)
{
    return set_output(stage, port, draft, AX_FORM_SPARSE);
}

ax_status ax_pass_through(ax_stage *stage)
{
    stage->instance->passes_through = true;
    keep_output(stage, 0, ax_layout_retain(stage->instance->ports[0].given));
    return ax_status_of(stage);
}

size_t ax_chunk_rows(const ax_stage *stage)
{
    return stage->instance->chunk_rows;
}

void ax_set_delay(ax_stage *stage, double seconds)
{
    stage->instance->delay = seconds;
}

void ax_mark_chunk_sensitive(ax_stage *stage)
{
    stage->instance->chunk_sensitive = true;
}

static void add_fact(ax_stage *stage, const char *name, ax_value value)
{
    ax_instance *instance = stage->instance;
    ax_error *error = ax_error_of(stage);
    if (stage->job->keeps_facts && error->code == AX_OK &&
        ax_value_copy(&instance->arena, &value, &value, error) == AX_OK)
        error->code = ax_map_set(&instance->arena, &instance->facts, name, value, error);
}

void ax_fact_integer(ax_stage *stage, const char *name, int64_t value)
{
    add_fact(stage, name, (ax_value){.kind = AX_VALUE_INTEGER, .integer = value});
}

void ax_fact_number(ax_stage *stage, const char *name, double value)
{
    add_fact(stage, name, (ax_value){.kind = AX_VALUE_NUMBER, .number = value});
}

void ax_fact_numbers(ax_stage *stage, const char *name, const double *values, size_t rows, size_t columns)
{
    ax_tensor matrix = {AX_F64, 2, {rows, columns}, values}, vector = {AX_F64, 1, {columns}, values};
    add_fact(stage, name, (ax_value){.kind = AX_VALUE_TENSOR, .tensor = rows == 1 ? &vector : &matrix});
}

#define REFUSE(...) ax_fail_as(stage, AX_INVALID_ARGUMENT, "bad_layout", __VA_ARGS__)

ax_status ax_require_chunk_dim(ax_stage *stage, const ax_layout *layout, const char *axis)
{
    if (layout->chunk_dim == AX_NO_DIM)
        return REFUSE("works along the chunk dimension, and its input %s has none; declare chunk_dim, or put "
                      "this stage before the one that consumes it",
                      ax_layout_summarise(layout).text);
    const char *name = layout->dims[layout->chunk_dim].name;
    if (axis && strcmp(axis, name) != 0)
        return ax_fail(stage, "axis=%.64s must be the chunk dimension, which is %.64s, or none", axis, name);
    return ax_status_of(stage);
}

double ax_require_gain(ax_stage *stage, const ax_layout *layout)
{
    if (ax_require_chunk_dim(stage, layout, NULL) != AX_OK)
        return 0;
    const ax_dim *dim = &layout->dims[layout->chunk_dim];
    if (dim->axis.kind != AX_AXIS_LINEAR)
        REFUSE("needs a rate, and the chunk dimension %.64s has no linear axis", dim->name);
    else if (!(dim->axis.gain > 0 && isfinite(1 / dim->axis.gain)))
        REFUSE("needs a rate, and the gain of the chunk dimension %.64s is %g; it must be above 0", dim->name,
               dim->axis.gain);
    return ax_status_of(stage) == AX_OK ? dim->axis.gain : 0;
}

int ax_require_dim(ax_stage *stage, const ax_layout *layout, const char *setting, const char *name)
{
    int dim = ax_layout_find(layout, name);
    if (dim == AX_NO_DIM)
        ax_fail(stage, "%s=%.64s must be one of the dims %s", setting, name ? name : "none",
                ax_layout_summarise(layout).text);
    return dim;
}

double ax_snap_count(double count)
{
    double whole = round(count);
    return fabs(count - whole) <= 1e-6 * fabs(whole) ? whole : count;
}
