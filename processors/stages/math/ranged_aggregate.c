/* Reduces each of several bands of a dimension to a single value. */
#include <string.h>

#include "support/reduction.h"

typedef struct {
    const char *axis;
    ax_value bands;
    int operation;
} settings;

typedef struct {
    size_t first, count;
} band;

/* Where the bands lie in a dimension, and the axis that describes them. */
typedef struct {
    const band *bands;
    const ax_coords *coords;
} placement;

typedef struct {
    ax_numbers edges;       /* unless the bands are given by labels */
    const ax_value *labels; /* otherwise, a pair for each band */
    size_t band_count;
    int dim;
    ax_operation operation;
    ax_dtype dtype;
    placement placed; /* unless the dimension is the chunk dimension, for which the next two are state */
    double *origin;
    int64_t *has_origin;
} instance;

static const ax_setting table[] = {
    {AX_FIELD(settings, axis), .preset = "none",
     .help = "The dimension to reduce; none for the first that is not the chunk dimension."},
    {AX_FIELD(settings, bands), .preset = "none", .live = true,
     .help = "Pairs of first and last coordinate, such as [[8, 13], [13, 30]]; none passes the data on."},
    {AX_FIELD(settings, operation), .preset = "mean", .choices = ax_operation_names, .live = true,
     .help = "What to compute in each band, as for aggregate."},
    {0},
};

static bool is_label_pairs(const ax_value *bands)
{
    if (bands->kind != AX_VALUE_LIST || bands->list.count == 0)
        return false;
    for (size_t i = 0; i < bands->list.count; i++) {
        const ax_value *pair = &bands->list.items[i];
        if (pair->kind != AX_VALUE_LIST || pair->list.count != 2 || !ax_value_text(&pair->list.items[0]) ||
            !ax_value_text(&pair->list.items[1]))
            return false;
    }
    return true;
}

static ax_status read_bands(ax_stage *stage, const ax_value *bands, ax_arena *arena, instance *self)
{
    if (is_label_pairs(bands)) {
        self->labels = bands->list.items;
        self->band_count = bands->list.count;
        return AX_OK;
    }
    ax_error error;
    ax_status status = ax_value_numbers(arena, bands, &self->edges, &error);
    if (status == AX_RESOURCE_EXHAUSTED)
        return ax_fail_as(stage, status, error.reason, "%s", error.message);
    if (status != AX_OK || self->edges.rank != 2 || self->edges.shape[1] != 2 || self->edges.count == 0)
        return ax_fail(stage, "bands is %s, but must be a list of [first, last] pairs",
                       ax_value_summarise(bands).text);
    self->band_count = self->edges.shape[0];
    return AX_OK;
}

static ax_status check(ax_stage *stage, const void *options)
{
    const settings *set = options;
    return set->bands.kind == AX_VALUE_NONE
               ? AX_OK
               : read_bands(stage, &set->bands, ax_arena_of(stage), &(instance){0});
}

/* A band runs from the first element that lies in it to the last. */
static void include(band *found, size_t index)
{
    if (found->count == 0)
        found->first = index;
    found->count = index + 1 - found->first;
}

static ax_status place_by_number(ax_stage *stage, const double edges[2], ax_positions positions,
                                 size_t length, band *found, double *centre)
{
    double sum = 0;
    size_t members = 0;
    for (size_t i = 0; i < length; i++) {
        double position = ax_position(positions, i);
        if (position >= edges[0] && position <= edges[1]) {
            include(found, i);
            sum += positions.listed ? position : (double)i;
            members++;
        }
    }
    if (members == 0)
        return ax_fail(stage,
                       "bands has [%g, %g], but no coordinate lies in that: there are %zu, from %g to %g",
                       edges[0], edges[1], length, length ? ax_position(positions, 0) : NAN,
                       length ? ax_position(positions, length - 1) : NAN);
    double mean = sum / (double)members;
    *centre = positions.listed ? mean : mean * positions.step + positions.origin;
    return AX_OK;
}

static ax_status place_by_label(ax_stage *stage, const ax_value *pair, const ax_coords *coords, size_t length,
                                band *found, const char **title)
{
    const ax_column *column =
        coords && coords->rank == 1 && coords->shape[0] == length ? ax_coords_column(coords, "") : NULL;
    if (!column || column->dtype != AX_TEXT)
        return ax_fail(stage, "bands has %s, but the axis is no list of labels",
                       ax_value_summarise(pair).text);
    const char *const *labels = column->values;
    for (size_t i = 0; i < length; i++) {
        if (strcmp(labels[i], ax_value_text(&pair->list.items[0])) >= 0 &&
            strcmp(labels[i], ax_value_text(&pair->list.items[1])) <= 0)
            include(found, i);
    }
    if (found->count == 0)
        return ax_fail(stage, "bands has %s, but no label sorts between those",
                       ax_value_summarise(pair).text);
    *title = ax_arena_format(ax_arena_of(stage), ax_error_of(stage), "%s - %s", labels[found->first],
                             labels[found->first + found->count - 1]);
    return ax_status_of(stage);
}

/* The bands go in `arena`. Their axis lasts until the request ends. Only the chunk dimension needs a chunk.
 */
static ax_status place(ax_stage *stage, const instance *self, const ax_layout *layout, const ax_chunk *chunk,
                       ax_arena *arena, placement *placed)
{
    const ax_dim *along = &layout->dims[self->dim];
    const ax_coords *coords = ax_coords_along(layout, chunk, self->dim);
    size_t length = chunk ? chunk->rows : along->length;
    ax_positions positions = {0};
    AX_TRY(ax_spend(stage, 16.0 * (double)length * (double)self->band_count));
    if (!self->labels)
        AX_TRY(ax_positions_along(stage, layout, chunk, self->dim, &positions));
    band *bands = ax_arena_zeroed(arena, self->band_count, sizeof *bands, ax_error_of(stage));
    double *centres = ax_scratch(stage, self->band_count, sizeof *centres);
    const char **titles = (const char **)ax_scratch(stage, self->band_count, sizeof *titles);
    AX_TRY(ax_status_of(stage));
    for (size_t i = 0; i < self->band_count; i++) {
        if (self->labels)
            AX_TRY(place_by_label(stage, &self->labels[i], coords, length, &bands[i], &titles[i]));
        else
            AX_TRY(place_by_number(stage, self->edges.values + 2 * i, positions, length, &bands[i],
                                   &centres[i]));
    }
    const char *unit = along->axis.kind == AX_AXIS_LINEAR ? along->axis.unit : "";
    placed->bands = bands;
    placed->coords = ax_coords_list(
        ax_arena_of(stage), along->name, coords ? coords->unit : unit, self->labels ? AX_TEXT : AX_F64,
        self->labels ? (const void *)titles : centres, self->band_count, ax_error_of(stage));
    return ax_status_of(stage);
}

static int choose_dim(ax_stage *stage, const ax_layout *layout, const char *axis)
{
    if (axis)
        return ax_require_dim(stage, layout, "axis", axis);
    if (layout->rank == 0)
        ax_fail(stage, "needs a dimension to reduce, but the input has none");
    return layout->chunk_dim == 0 && layout->rank > 1 ? 1 : 0;
}

static void expect_bands(ax_stage *stage, const instance *self, const ax_layout *in)
{
    ax_split split = ax_layout_split(in, self->dim);
    double elements = 0;
    for (size_t i = 0; i < self->band_count; i++)
        elements += (double)(split.outer * self->placed.bands[i].count * split.inner);
    ax_expect_work(stage, elements + ax_reduction_operations(self->operation, elements), 1);
}

static ax_status configure(ax_stage *stage, const void *options, void *memory, const ax_layout *const in[])
{
    const settings *set = options;
    instance *self = memory;
    if (set->bands.kind == AX_VALUE_NONE)
        return ax_pass_through(stage);
    AX_TRY(read_bands(stage, &set->bands, ax_derived_arena(stage), self));
    self->dim = choose_dim(stage, in[0], set->axis);
    AX_TRY(ax_status_of(stage));
    self->operation = (ax_operation)set->operation;
    AX_TRY(ax_operation_check(stage, self->operation, in[0]->dtype));

    ax_expect_reduction(stage, in[0], self->dim);
    ax_layout draft = *in[0];
    draft.dtype = self->dtype = ax_operation_locates(self->operation) ? AX_F64 : draft.dtype;
    if (self->dim == in[0]->chunk_dim) {
        self->origin = ax_state(stage, "origin", AX_F64, 1);
        self->has_origin = ax_counter(stage, "has_origin", 1, 0, 1);
        ax_mark_state_shared(stage);
        ax_mark_chunk_sensitive(stage);
        ax_layout_replace_dim(&draft, self->dim, 0, (ax_axis){AX_AXIS_NONE});
    } else {
        AX_TRY(place(stage, self, in[0], NULL, ax_derived_arena(stage), &self->placed));
        ax_layout_replace_dim(&draft, self->dim, self->band_count, ax_coordinate_axis(self->placed.coords));
        /* The results lie band by band at first, beside a turned copy of the input. */
        size_t cells = in[0]->width / ax_size_max(in[0]->dims[self->dim].length, 1) * self->band_count;
        ax_expect_scratch(stage, 0, ax_size_multiply(cells + in[0]->width, ax_dtype_size(self->dtype)));
        expect_bands(stage, self, in[0]);
        self->placed.coords = NULL;
    }
    ax_set_output(stage, 0, &draft);
    return ax_status_of(stage);
}

/* `placed` has an axis only for the chunk dimension, where that goes with the chunk. */
static ax_status reduce_bands(ax_stage *stage, const instance *self, const ax_chunk *in, placement placed)
{
    const char *name = in->layout->dims[self->dim].name;
    ax_reduced_span stretch = ax_stretch_of(in, self->dim);
    if (ax_operation_reads_positions(self->operation))
        AX_TRY(ax_positions_along(stage, in->layout, in, self->dim, &stretch.positions));
    size_t cell_bytes = stretch.shape.inner * ax_dtype_size(ax_dtype_of_part(self->dtype));
    size_t band_bytes = ax_size_multiply(stretch.shape.outer, cell_bytes);
    ax_emission *emission = ax_emit(stage, 0, in, placed.coords ? self->band_count : in->rows);
    char *by_band = ax_scratch(stage, self->band_count, band_bytes);
    ax_row_axis *axis = ax_scratch(stage, 1, sizeof *axis);
    AX_TRY(ax_status_of(stage));
    for (size_t i = 0; i < self->band_count; i++) {
        stretch.first = placed.bands[i].first;
        stretch.count = placed.bands[i].count;
        AX_TRY(ax_spend(stage, (double)(stretch.shape.outer * stretch.count * stretch.shape.inner)));
        AX_TRY(ax_reduce(stage, self->operation, stretch, self->dtype, by_band + i * band_bytes));
    }
    ax_transpose(emission->data, by_band, self->band_count, stretch.shape.outer, cell_bytes);
    if (!placed.coords)
        return ax_keep_row_axes(stage, emission, in, name);
    *axis = (ax_row_axis){name, placed.coords};
    emission->chunk.row_axes = axis;
    emission->chunk.row_axis_count = 1;
    return AX_OK;
}

static ax_status run(ax_stage *stage, const void *memory, unsigned port, const ax_chunk *in)
{
    (void)port;
    const instance *self = memory;
    if (self->dim != in->layout->chunk_dim)
        return reduce_bands(stage, self, in, self->placed);
    if (!*self->has_origin)
        *self->origin = in->offset;
    *self->has_origin = 1;
    ax_chunk as_first = *in;
    as_first.offset = *self->origin;
    placement placed;
    AX_TRY(place(stage, self, in->layout, &as_first, ax_arena_of(stage), &placed));
    return reduce_bands(stage, self, &as_first, placed);
}

AX_PROCESSOR(
    ranged_aggregate, .summary = "Reduces each of several bands of a dimension to one value.",
    .details = "Both edges of a band are in it, and bands may overlap. The dimension keeps its name, and "
               "each band's coordinate is the mean of those in it. On an axis of labels, the edges are "
               "labels, in the order of their characters. A band that holds nothing is an error.",
    .chunking = "Along the chunk dimension, each chunk is reduced alone, as if it began where the first "
                "one did.",
    .examples = AX_LIST("ranged_aggregate(bands=[[\"c0\", \"c1\"], [\"c1\", \"c2\"]])",
                        "ranged_aggregate(axis=time, bands=[[-1e9, 1e9]], operation=std)",
                        "ranged_aggregate"),
    .settings = table, .settings_size = sizeof(settings), .instance_size = sizeof(instance),
    .takes = {AX_TAKES_COMPLEX}, .state_version = 1, .check = check, .configure = configure, .run = run);
