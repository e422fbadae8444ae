/* Keeps some of the entries along one dimension. */
#include <stdlib.h>

#include "stages/shape/gather.h"
#include "stages/shape/selection.h"
#include "support/along.h"

enum {
    ORDER_AXIS,
    ORDER_SELECTION,
};

enum {
    ON_EMPTY_WARN,
    ON_EMPTY_RAISE,
};

typedef struct {
    const char *selection, *axis, *field;
    int order, on_empty;
} settings;

typedef struct {
    ax_along along;
    ax_selection selection;
    ax_gather gather;
    double offset_shift; /* along the chunk dimension */
} instance;

static const ax_setting table[] = {
    {AX_FIELD(settings, selection), .preset = "\"\"",
     .help =
         "Parts between commas: ranges such as 2:10:2, labels, positions, or regular expressions that match "
         "whole labels. Empty keeps all."},
    {AX_FIELD(settings, axis), .preset = "none",
     .help = "The dimension to select along; by default the last that is not the chunk dimension."},
    {AX_FIELD(settings, field), .preset = "none",
     .help =
         "The column of a channel map to match, instead of label. A number is then a value, not a position."},
    {AX_FIELD(settings, order), .preset = "axis", .choices = AX_LIST("axis", "selection"),
     .help = "Whether the entries come out in the input's order, or as the selection lists them."},
    {AX_FIELD(settings, on_empty), .preset = "warn", .choices = AX_LIST("warn", "raise"),
     .help = "Whether a part that matches no label gives a notice or an error."},
    {0},
};

static ax_status check(ax_stage *stage, const void *values)
{
    return ax_check_selection(stage, ((const settings *)values)->selection);
}

static void key(const void *values, unsigned port, const ax_layout *in, ax_state_key *state_key)
{
    (void)port;
    ax_along_key(in, ((const settings *)values)->axis, state_key);
}

static int compare_indices(const void *a, const void *b)
{
    size_t first = *(const size_t *)a, second = *(const size_t *)b;
    return (first > second) - (first < second);
}

/* The distance from each index to the next, or 0 if that varies. */
static double even_step(const ax_selection *selection)
{
    const size_t *indices = selection->indices;
    for (size_t i = 2; i < selection->count; i++) {
        if (indices[i] - indices[i - 1] != indices[1] - indices[0])
            return 0;
    }
    return selection->count > 1 ? (double)indices[1] - (double)indices[0] : 1;
}

/* A linear axis stays one if the entries are evenly spaced, and otherwise lists their values. */
static ax_status slice_linear_axis(ax_stage *stage, instance *self, ax_dim *dim)
{
    const ax_selection *selection = &self->selection;
    ax_axis *axis = &dim->axis;
    double step = even_step(selection);
    if (self->along.is_chunk_dim && step <= 0)
        return ax_fail(stage, "selection must rise in even steps, since axis is the chunk dimension");
    if (step != 0) {
        self->offset_shift = selection->count ? axis->gain * (double)selection->indices[0] : 0;
        *axis = ax_linear_axis(axis->unit, axis->gain * step, axis->offset + self->offset_shift);
        return AX_OK;
    }
    double *values = ax_scratch(stage, selection->count, sizeof *values);
    for (size_t i = 0; values && i < selection->count; i++)
        values[i] = axis->offset + axis->gain * (double)selection->indices[i];
    AX_TRY(ax_status_of(stage));
    *axis = ax_coordinate_axis(ax_coords_list(ax_arena_of(stage), dim->name, axis->unit, AX_F64, values,
                                              selection->count, ax_error_of(stage)));
    return ax_status_of(stage);
}

static ax_status slice_axes(ax_stage *stage, instance *self, ax_layout *draft)
{
    ax_dim *dim = &draft->dims[self->along.dim];
    dim->length = self->selection.count;
    for (int i = 0; i < draft->rank + draft->extra_count; i++) {
        ax_axis *axis = i < draft->rank ? &draft->dims[i].axis : &draft->extras[i - draft->rank].axis;
        if (axis->kind == AX_AXIS_COORDINATE && ax_coords_find_dim(axis->coords, dim->name) >= 0)
            axis->coords = ax_coords_take(ax_arena_of(stage), axis->coords, dim->name,
                                          self->selection.indices, self->selection.count, ax_error_of(stage));
    }
    AX_TRY(ax_status_of(stage));
    return dim->axis.kind == AX_AXIS_LINEAR ? slice_linear_axis(stage, self, dim) : AX_OK;
}

static ax_status configure(ax_stage *stage, const void *values, void *memory, const ax_layout *const in[])
{
    const settings *options = values;
    instance *self = memory;
    ax_selection *selection = &self->selection;
    if (!options->selection[0] && !options->axis)
        return ax_pass_through(stage);
    AX_TRY(ax_along_resolve(stage, in[0], options->axis, &self->along));
    const ax_dim *dim = &in[0]->dims[self->along.dim];
    AX_TRY(ax_select_indices(stage, options->selection, dim, self->along.length, options->field, selection));
    if (selection->unmatched && options->on_empty == ON_EMPTY_RAISE)
        return ax_fail(stage, "selection holds \"%.80s\", which matches no label of \"%s\"",
                       selection->unmatched, dim->name);
    if (selection->unmatched)
        ax_notify(stage, "unmatched_selection", "\"%.80s\" matches no label of \"%s\"; %zu entries are kept",
                  selection->unmatched, dim->name, selection->count);
    if (options->order == ORDER_AXIS && !selection->is_one_range)
        qsort(selection->indices, selection->count, sizeof *selection->indices, compare_indices);

    ax_layout out = *in[0];
    if (!selection->is_one_index || !self->along.is_chunk_dim)
        AX_TRY(slice_axes(stage, self, &out));
    ax_narrow_lineage(stage, 0, &out);
    if (selection->is_one_index)
        ax_layout_remove_dim(&out, self->along.dim);
    AX_TRY(ax_gather_cells(stage, self->along.length, self->along.inner * ax_dtype_size(out.dtype),
                           selection->indices, selection->count, &self->gather));
    ax_fact_integer(stage, "selected", (int64_t)selection->count);
    return ax_set_moved_output(stage, &out);
}

static ax_status run(ax_stage *stage, const void *memory, unsigned port, const ax_chunk *in)
{
    (void)port;
    const instance *self = memory;
    const ax_selection *selection = &self->selection;
    const char *dim = in->layout->dims[self->along.dim].name;
    size_t rows = self->along.is_chunk_dim ? selection->count : in->rows;
    if (rows == 0)
        return AX_OK;
    ax_emission *out = ax_emit_gathered(stage, &self->gather, in, rows);
    if (!out)
        return ax_status_of(stage);
    if (self->along.is_chunk_dim)
        out->chunk.offset = selection->is_one_index ? 0 : in->offset + self->offset_shift;
    if (selection->is_one_index)
        return ax_keep_row_axes(stage, out, in, dim);
    return ax_take_row_axes(stage, out, in, dim, selection->indices, selection->count);
}

AX_PROCESSOR(slicer, .summary = "Keeps some channels, by position, label or pattern.",
             .details =
                 "A label comes before a position, and a position before a regular expression. One "
                 "position alone, such as \"1\", drops the dimension; a label does not. Repeats are dropped. "
                 "Coordinates follow the data, and a linear axis gets the gain and offset of what is kept. A "
                 "regular expression is PCRE2's, holds no comma or colon, and is refused if it takes too "
                 "much work.",
             .chunking = "if axis is the chunk dimension",
             .keywords = AX_LIST("pick", "select", "channels", "pickchannels"),
             .examples = AX_LIST("slicer(selection=\"0:2\")", "slicer(selection=\"2,c0\", order=selection)",
                                 "slicer(selection=\"c[02].*\")", "slicer(selection=\"1\")"),
             .settings = table, .settings_size = sizeof(settings), .instance_size = sizeof(instance),
             .takes = {AX_TAKES_ANY}, .state_version = 1, .check = check, .key = key, .configure = configure,
             .run = run);
