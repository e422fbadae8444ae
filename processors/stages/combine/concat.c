/* Joins the paired rows of two inputs along a dimension, old or new. */
#include <stdlib.h>
#include <string.h>

#include "array/matching.h"
#include "stages/combine/joined_axis.h"
#include "support/binding.h"
#include "support/broadcast.h"
#include "support/packed_value.h"
#include "support/pairing.h"

typedef struct {
    const char *axis, *align_axis, *label_a, *label_b, *new_key;
    bool relabel_axis, assert_identical_shared_axes;
    double buffer_dur, tolerance;
    int on_overflow;
} settings;

typedef struct {
    const settings *given;
    ax_pairing pairing;
    ax_layout sides[2];      /* the inputs, with the second's dims in the order of the first's */
    ax_broadcast reordering; /* of the second's rows, into that order */
    int dim;                 /* of the sides; AX_NO_DIM for a new one */
    size_t lengths[2];       /* along it */
    size_t outer;            /* a row is this many blocks from each side in turn */
    ax_history *differences; /* the attrs that the output's axis has as columns, packed */
} instance;

static const ax_setting table[] = {
    {AX_FIELD(settings, axis), .preset = "ch",
     .help = "The dimension to join along. If the inputs lack it, it is added last."},
    {AX_FIELD(settings, align_axis), .preset = "none", .help = "If given, it must be the chunk dimension."},
    AX_JOIN_SETTINGS(settings),
    AX_BUFFER_DUR_SETTING(settings),
    AX_TOLERANCE_SETTING(settings),
    AX_OVERFLOW_SETTING(settings),
    {0},
};

static bool axes_disagree(const ax_axis *a, const ax_axis *b)
{
    if (a->kind != b->kind)
        return a->kind != AX_AXIS_NONE && b->kind != AX_AXIS_NONE;
    return a->kind == AX_AXIS_COORDINATE ? a->coords->fingerprint != b->coords->fingerprint
                                         : a->gain != b->gain || a->offset != b->offset;
}

static ax_status check_inputs(ax_stage *stage, const instance *self, const ax_layout *const in[])
{
    if (self->given->align_axis &&
        (in[0]->chunk_dim == AX_NO_DIM || ax_layout_find(in[0], self->given->align_axis) != in[0]->chunk_dim))
        return ax_fail(stage, "align_axis=%.64s must be the chunk dimension of %s, or none",
                       self->given->align_axis, ax_layout_summarise(in[0]).text);
    if (self->dim != AX_NO_DIM && self->dim == in[0]->chunk_dim)
        return ax_fail(stage, "axis=%.64s must not be the chunk dimension", self->given->axis);
    for (int i = 0; i < in[0]->rank; i++) {
        const ax_dim *a = &in[0]->dims[i], *b = &self->sides[1].dims[i];
        if (i == self->dim || i == in[0]->chunk_dim)
            continue;
        if (a->length != b->length)
            return ax_fail_as(stage, AX_INVALID_ARGUMENT, "bad_layout",
                              "its inputs are %s and %s; they may differ only along %.64s",
                              ax_layout_summarise(in[0]).text, ax_layout_summarise(in[1]).text,
                              self->given->axis);
        if (self->given->assert_identical_shared_axes && axes_disagree(&a->axis, &b->axis))
            return ax_fail_as(
                stage, AX_INVALID_ARGUMENT, "bad_layout",
                "the axis %.64s differs between its inputs, and assert_identical_shared_axes is true",
                a->name);
    }
    return AX_OK;
}

static const ax_coords *join_labels(ax_stage *stage, const instance *self, const char *const labels[])
{
    if (self->dim == AX_NO_DIM)
        return ax_coords_list(ax_arena_of(stage), self->given->axis, "", AX_TEXT, labels, 2,
                              ax_error_of(stage));
    const ax_coords *sides[2];
    for (unsigned side = 0; side < 2; side++) {
        sides[side] = self->sides[side].dims[self->dim].axis.coords;
        if (!sides[side] || sides[side]->rank != 1 || ax_coords_find_dim(sides[side], self->given->axis) != 0)
            return NULL;
    }
    return ax_join_coords(stage, sides, self->given->relabel_axis ? labels : NULL);
}

static ax_status set_output(ax_stage *stage, const instance *self, ax_map differences)
{
    const settings *given = self->given;
    const char *const labels[] = {given->label_a, given->label_b};
    const ax_coords *coords = join_labels(stage, self, labels);
    if (differences.count)
        coords = ax_add_attr_columns(stage, coords, given->axis, self->lengths, differences);
    ax_layout draft = *self->pairing.backlogs[0].layout;
    ax_axis axis = coords ? ax_coordinate_axis(coords) : (ax_axis){0};
    draft.dtype = ax_dtype_common(draft.dtype, self->pairing.backlogs[1].layout->dtype);
    draft.key = given->new_key ? given->new_key : draft.key;
    if (self->dim != AX_NO_DIM) {
        const ax_axis *own = &draft.dims[self->dim].axis;
        ax_layout_replace_dim(&draft, self->dim, self->lengths[0] + self->lengths[1],
                              !coords && own->kind == AX_AXIS_LINEAR ? *own : axis);
    } else if (!ax_layout_insert_dim(&draft, draft.rank, (ax_dim){given->axis, 2, axis})) {
        return ax_fail(stage, "axis=%.64s would be one dimension more than %d", given->axis, AX_MAX_RANK);
    }
    bool is_sparse = draft.form == AX_FORM_SPARSE && self->pairing.backlogs[1].layout->form == AX_FORM_SPARSE;
    (is_sparse ? ax_set_sparse_output : ax_set_output)(stage, 0, &draft);
    return ax_status_of(stage);
}

static ax_status order_sides(ax_stage *stage, instance *self, const ax_layout *const in[])
{
    ax_layout *second = &self->sides[1], unused;
    AX_TRY(ax_require_same_dims(stage, in));
    self->sides[0] = *in[0];
    *second = *in[1];
    second->chunk_dim = in[0]->chunk_dim;
    for (int dim = 0; dim < in[0]->rank; dim++)
        second->dims[dim] = in[1]->dims[ax_layout_find(in[1], in[0]->dims[dim].name)];
    return ax_broadcast_configure(stage, (const ax_layout *[]){second, in[1]}, &self->reordering, &unused);
}

/* Labels that are joined still say which channel is which. */
static void narrow_lineage(ax_stage *stage, const instance *self)
{
    if (self->dim == AX_NO_DIM || !ax_dim_coords(&self->sides[0].dims[self->dim]) ||
        !ax_dim_coords(&self->sides[1].dims[self->dim]))
        return;
    for (unsigned side = 0; side < 2; side++) {
        ax_layout others = self->sides[side];
        ax_layout_remove_dim(&others, self->dim);
        ax_narrow_lineage(stage, side, &others);
    }
}

static ax_status configure(ax_stage *stage, const void *options, void *memory, const ax_layout *const in[])
{
    const settings *given = options;
    instance *self = memory;
    self->given = given;
    AX_TRY(ax_pairing_configure(
        stage, &self->pairing,
        (ax_pairing_rules){given->buffer_dur, given->tolerance, 1e-6, given->on_overflow}, in));
    ax_mark_bookkeeping(stage, self->differences =
                                   ax_queue_new(stage, "attr_columns", AX_U8, 1, AX_MOST_PACKED_BYTES));
    if (!in[0] || !in[1])
        return ax_status_of(stage);
    self->dim = ax_layout_find(in[0], given->axis);
    AX_TRY(order_sides(stage, self, in));
    AX_TRY(check_inputs(stage, self, in));
    AX_TRY(ax_notice_other_order(stage, in, self->dim));
    narrow_lineage(stage, self);
    for (unsigned side = 0; side < 2; side++)
        self->lengths[side] = self->dim == AX_NO_DIM ? 1 : self->sides[side].dims[self->dim].length;
    self->outer = self->dim == AX_NO_DIM ? in[0]->width : ax_layout_split(in[0], self->dim).outer;
    return set_output(stage, self, (ax_map){0});
}

static ax_status stored_differences(ax_stage *stage, const instance *self, ax_value *stored)
{
    AX_TRY(ax_unpack(stage, ax_history_data(self->differences), ax_history_rows(self->differences), stored));
    if (stored->kind != AX_VALUE_MAP)
        *stored = (ax_value){.kind = AX_VALUE_MAP};
    return AX_OK;
}

static ax_status resume(ax_stage *stage, const void *memory)
{
    const instance *self = memory;
    ax_value stored;
    AX_TRY(stored_differences(stage, self, &stored));
    bool is_joined = self->pairing.backlogs[0].layout && self->pairing.backlogs[1].layout;
    return is_joined && stored.map.count ? set_output(stage, self, stored.map) : AX_OK;
}

static bool fits_a_column(const ax_value *value)
{
    return !value || value->kind <= AX_VALUE_TEXT || value->kind == AX_VALUE_WORD;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const ax_named_value *)a)->name, ((const ax_named_value *)b)->name);
}

/* Sorts attrs into those that hold for both sides and, in the order of their names, those that do not. */
static ax_status split_attrs(ax_stage *stage, const ax_map sides[], ax_map *shared, ax_map *differences)
{
    size_t most = sides[0].count + sides[1].count;
    AX_TRY(ax_spend(stage, 64.0 * (double)most * (double)most));
    ax_named_value *same = ax_scratch(stage, most, sizeof *same),
                   *different = ax_scratch(stage, most, sizeof *different);
    ax_value *pair = ax_scratch(stage, 2 * most, sizeof *pair);
    *shared = (ax_map){0, same};
    *differences = (ax_map){0, different};
    if (!same || !different || !pair)
        return ax_status_of(stage);
    for (size_t i = 0; i < most; i++) {
        const ax_named_value *attr =
            i < sides[0].count ? &sides[0].entries[i] : &sides[1].entries[i - sides[0].count];
        const ax_value *a = ax_map_find(sides[0], attr->name), *b = ax_map_find(sides[1], attr->name);
        if (a && a != &attr->value)
            continue;
        if (a && b ? ax_value_equal(a, b) : !fits_a_column(&attr->value)) {
            same[shared->count++] = *attr;
            continue;
        }
        if (!fits_a_column(a) || !fits_a_column(b))
            return ax_fail_as(
                stage, AX_INVALID_ARGUMENT, "bad_attrs",
                "the attr \"%.64s\" differs between its inputs, which only text, numbers and booleans may",
                attr->name);
        pair[0] = a ? *a : (ax_value){0};
        pair[1] = b ? *b : (ax_value){0};
        different[differences->count++] = (ax_named_value){attr->name, {AX_VALUE_LIST, .list = {2, pair}}};
        pair += 2;
    }
    qsort(different, differences->count, sizeof *different, compare_names);
    return AX_OK;
}

/* Gives the output's attrs, and keeps its axis in step with those that differ. */
static ax_status merge_attrs(ax_stage *stage, const instance *self, const ax_rows rows[], ax_map *shared)
{
    ax_map sides[2];
    ax_value differences = {.kind = AX_VALUE_MAP}, stored;
    *shared = (ax_map){0};
    AX_TRY(ax_rows_attrs(stage, &rows[0], &sides[0]));
    AX_TRY(ax_rows_attrs(stage, &rows[1], &sides[1]));
    if (sides[0].count || sides[1].count)
        AX_TRY(split_attrs(stage, sides, shared, &differences.map));
    AX_TRY(stored_differences(stage, self, &stored));
    if (ax_value_equal(&stored, &differences))
        return AX_OK;
    ax_history_drop(self->differences, SIZE_MAX);
    AX_TRY(ax_pack(stage, self->differences, &differences));
    return set_output(stage, self, differences.map);
}

static ax_status join_rows(ax_stage *stage, const void *memory, const ax_rows rows[], size_t count)
{
    const instance *self = memory;
    ax_map attrs;
    AX_TRY(merge_attrs(stage, self, rows, &attrs));
    ax_emission *out = ax_emit_at(stage, 0, &rows[0], count, attrs);
    if (!out || ax_chunk_elements(&out->chunk) == 0)
        return ax_status_of(stage);
    ax_dtype dtype = out->chunk.layout->dtype;
    size_t blocks = count * self->outer, stride = ax_chunk_bytes(&out->chunk) / blocks;
    AX_TRY(ax_spend(stage, 64.0 * (double)blocks));
    char *start = out->data;
    for (unsigned side = 0; side < 2; side++) {
        const ax_backlog *backlog = rows[side].backlog;
        size_t elements = backlog->layout->width / self->outer, bytes = backlog->row_bytes / self->outer;
        const char *data = ax_broadcast_rows(stage, &self->reordering, &rows[side], count);
        AX_TRY(ax_status_of(stage));
        for (size_t block = 0; block < blocks; block++)
            ax_dtype_convert(dtype, start + block * stride, backlog->layout->dtype, data + block * bytes,
                             elements);
        start += elements * ax_dtype_size(dtype);
    }
    return AX_OK;
}

static ax_status run(ax_stage *stage, const void *memory, unsigned port, const ax_chunk *in)
{
    const instance *self = memory;
    return ax_pairing_run(stage, &self->pairing, port, in, join_rows, self);
}

static ax_status finish(ax_stage *stage, const void *memory)
{
    return ax_pairing_finish(stage, &((const instance *)memory)->pairing);
}

AX_PROCESSOR(
    concat, .summary = "Joins two inputs along a dimension, such as their channels.",
    .details =
        "Rows pair by their times, however the inputs are cut, and take the first input's stamps; inputs "
        "without "
        "times pair in order. Rows that can have no partner are dropped with a notice. Labels and channel "
        "maps "
        "are joined. Attrs on which the inputs agree pass on; any other becomes a column of the joined axis.",
    .examples =
        AX_LIST("inputs a, b; (a, b) | concat(axis=ch)",
                "low = input | butterworth_filter(order=2, cutoff=50); (input, low) | concat(axis=band)"),
    .settings = table, .settings_size = sizeof(settings), .instance_size = sizeof(instance), .inputs = 2,
    .takes = {AX_TAKES_ANY, AX_TAKES_ANY}, .state_version = 1, .configure = configure, .run = run,
    .finish = finish, .resume = resume);
