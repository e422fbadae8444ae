/* What a processor may call in `configure`, apart from declaring state. */
#include <string.h>

#include "engine/state/instance.h"

static ax_instance *instance_of(const ax_stage *stage)
{
    return ax_instance_handle_of(stage)->instance;
}

ax_arena *ax_derived_arena(ax_stage *stage)
{
    return &instance_of(stage)->arena;
}

void *ax_derived(ax_stage *stage, size_t count, size_t size)
{
    return ax_status_of(stage) == AX_OK
               ? ax_arena_zeroed(ax_derived_arena(stage), count, size, ax_error_of(stage))
               : NULL;
}

const ax_layout *ax_layout_before(const ax_stage *stage, const char *setting)
{
    const ax_instance *before = ax_instance_handle_of(stage)->predecessor;
    const ax_settings *settings = instance_of(stage)->settings;
    if (!before || before->settings->processor != settings->processor)
        return NULL;
    const ax_value *value = ax_map_find(settings->values, setting);
    bool is_same = before->settings == settings ||
                   (value && ax_value_equal(ax_map_find(before->settings->values, setting), value));
    return is_same ? before->ports[0].seen : NULL;
}

/* Takes over `layout`. */
static const ax_layout *keep_output(ax_stage *stage, unsigned port, const ax_layout *layout)
{
    const ax_instance *predecessor = ax_instance_handle_of(stage)->predecessor;
    const ax_layout *former = predecessor ? predecessor->outputs[port] : NULL;
    if (ax_layout_equal(former, layout)) {
        ax_layout_retain(former);
        ax_layout_release(layout);
        layout = former;
    }
    const ax_layout **slot = &instance_of(stage)->outputs[port];
    if (instance_of(stage)->is_configured)
        return ax_replace_layout(stage->context, slot, layout) == AX_OK ? layout : NULL;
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
    if (ax_layout_freeze(&formed, stage->context->host->budget, &frozen, ax_error_of(stage)) == AX_OK)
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

void ax_set_trigger_output(ax_stage *stage, unsigned port)
{
    if (ax_status_of(stage) == AX_OK)
        keep_output(stage, port, ax_layout_retain(ax_layout_of_triggers()));
}

void ax_narrow_lineage(ax_stage *stage, unsigned port, const ax_layout *draft)
{
    const ax_layout *frozen, **made_of = &instance_of(stage)->ports[port].made_of;
    if (ax_status_of(stage) != AX_OK ||
        ax_layout_freeze(draft, stage->context->host->budget, &frozen, ax_error_of(stage)) != AX_OK)
        return;
    ax_layout_release(*made_of);
    *made_of = frozen;
}

void ax_mark_mixing(ax_stage *stage)
{
    instance_of(stage)->mixes_channels = true;
}

void ax_mark_state_shared(ax_stage *stage)
{
    instance_of(stage)->has_shared_state = true;
}

void ax_exclude_lineage(ax_stage *stage, unsigned output, unsigned port)
{
    instance_of(stage)->excluded_ports[output] |= 1U << port;
}

ax_status ax_pass_through(ax_stage *stage)
{
    instance_of(stage)->passes_through = true;
    keep_output(stage, 0, ax_layout_retain(instance_of(stage)->ports[0].given));
    return ax_status_of(stage);
}

size_t ax_chunk_rows(const ax_stage *stage)
{
    return instance_of(stage)->chunk_rows;
}

void ax_set_delay(ax_stage *stage, double seconds)
{
    instance_of(stage)->delay = seconds;
}

void ax_expect_blocks(ax_stage *stage, double rows)
{
    instance_of(stage)->needs.block_rows = rows;
}

void ax_expect_scratch(ax_stage *stage, size_t bytes, size_t bytes_per_row)
{
    ax_needs *needs = &instance_of(stage)->needs;
    needs->scratch_bytes = ax_size_add(needs->scratch_bytes, bytes);
    needs->scratch_bytes_per_row = ax_size_add(needs->scratch_bytes_per_row, bytes_per_row);
}

void ax_expect_views(ax_stage *stage)
{
    instance_of(stage)->needs.emits_views = true;
}

void ax_spend_per_row(ax_stage *stage, double operations)
{
    instance_of(stage)->needs.row_operations += operations;
}

void ax_expect_work(ax_stage *stage, double operations, double rows)
{
    ax_needs *needs = &instance_of(stage)->needs;
    if (ax_status_of(stage) != AX_OK)
        return;
    ax_recurring_work *work = ax_arena_grow(ax_derived_arena(stage), needs->work, needs->work_count,
                                            sizeof *work, ax_error_of(stage));
    if (!work)
        return;
    work[needs->work_count++] = (ax_recurring_work){operations, rows};
    needs->work = work;
}

void ax_accept_int16(ax_stage *stage)
{
    instance_of(stage)->accepts_int16 = true;
}

void ax_mark_holding_back(ax_stage *stage)
{
    instance_of(stage)->holds_back = true;
}

void ax_mark_chunk_sensitive(ax_stage *stage)
{
    instance_of(stage)->chunk_sensitive = true;
}

static void add_fact(ax_stage *stage, const char *name, ax_value value)
{
    ax_instance *instance = instance_of(stage);
    ax_error *error = ax_error_of(stage);
    if (stage->context->keeps_facts && error->code == AX_OK &&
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

#define REFUSE_LAYOUT(...) ax_fail_as(stage, AX_INVALID_ARGUMENT, "bad_layout", __VA_ARGS__)

ax_status ax_require_chunk_dim(ax_stage *stage, const ax_layout *layout, const char *axis)
{
    if (layout->chunk_dim == AX_NO_DIM)
        return REFUSE_LAYOUT(
            "works along the chunk dimension, and its input %s has none; declare chunk_dim, or put "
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
        REFUSE_LAYOUT("needs a rate, and the chunk dimension %.64s has no linear axis", dim->name);
    else if (!(dim->axis.gain > 0 && isfinite(1 / dim->axis.gain)))
        REFUSE_LAYOUT("needs a rate, and the gain of the chunk dimension %.64s is %g; it must be above 0",
                      dim->name, dim->axis.gain);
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
