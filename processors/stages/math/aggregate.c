/* Reduces one whole dimension to a single value. */
#include "support/reduction.h"

typedef struct {
    const char *axis;
    int operation;
} settings;

typedef struct {
    int dim;
    ax_operation operation;
    ax_dtype dtype;
} instance;

static const ax_setting table[] = {
    {AX_FIELD(settings, axis), .live = true, .help = "The dimension to reduce."},
    {AX_FIELD(settings, operation), .preset = "mean", .choices = ax_operation_names, .live = true,
     .help = "What to compute along it."},
    {0},
};

static ax_status configure(ax_stage *stage, const void *options, void *memory, const ax_layout *const in[])
{
    const settings *set = options;
    instance *self = memory;
    self->dim = ax_require_dim(stage, in[0], "axis", set->axis);
    AX_TRY(ax_status_of(stage));
    self->operation = (ax_operation)set->operation;
    AX_TRY(ax_operation_check(stage, self->operation, in[0]->dtype));
    ax_positions positions;
    if (self->dim == in[0]->chunk_dim)
        ax_mark_chunk_sensitive(stage);
    else if (ax_operation_reads_positions(self->operation))
        AX_TRY(ax_positions_along(stage, in[0], NULL, self->dim, &positions));

    ax_expect_reduction(stage, in[0], self->dim);
    ax_expect_work(stage, ax_reduction_operations(self->operation, (double)in[0]->width), 1);
    ax_layout draft = *in[0];
    ax_layout_remove_dim(&draft, self->dim);
    draft.dtype = self->dtype = ax_operation_locates(self->operation) ? AX_F64 : draft.dtype;
    ax_set_output(stage, 0, &draft);
    return ax_status_of(stage);
}

static ax_status run(ax_stage *stage, const void *memory, unsigned port, const ax_chunk *in)
{
    (void)port;
    const instance *self = memory;
    ax_reduced_span stretch = ax_stretch_of(in, self->dim);
    if (ax_operation_reads_positions(self->operation))
        AX_TRY(ax_positions_along(stage, in->layout, in, self->dim, &stretch.positions));
    ax_emission *emission = ax_emit(stage, 0, in, self->dim == in->layout->chunk_dim ? 1 : in->rows);
    if (!emission)
        return ax_status_of(stage);
    AX_TRY(ax_keep_row_axes(stage, emission, in, in->layout->dims[self->dim].name));
    return ax_reduce(stage, self->operation, stretch, self->dtype, emission->data);
}

AX_PROCESSOR(aggregate, .summary = "Reduces a dimension to one value, and removes it.",
             .details =
                 "Sums are formed in float64. `std` divides by n, and the `nan` forms skip NaN. `argmin` "
                 "and `argmax` give the coordinate of the first extreme, as float64, and `trapezoid` "
                 "integrates over the coordinates; these three need an axis of numbers, or none. Reducing "
                 "the chunk dimension leaves the output without one.",
             .chunking = "When it reduces the chunk dimension, each chunk gives one result.",
             .examples = AX_LIST("aggregate(axis=ch)", "aggregate(axis=ch, operation=median)",
                                 "aggregate(axis=ch, operation=nanstd)", "aggregate(axis=ch, operation=max)",
                                 "aggregate(axis=time, operation=argmax)",
                                 "aggregate(axis=time, operation=trapezoid)"),
             .settings = table, .settings_size = sizeof(settings), .instance_size = sizeof(instance),
             .takes = {AX_TAKES_COMPLEX}, .stateless = true, .configure = configure, .run = run);
