/* Joins several dimensions into one, whose axis is a table of what each entry was. */
#include <string.h>

#include "stages/shape/gather.h"
#include "support/along.h"
#include "support/labels.h"

typedef struct {
    const char *preserve_axis, *sample_axis;
    ax_value flatten_axes;
    const char *output_axis, *label_separator;
} settings;

typedef struct {
    ax_gather gather;
    bool joins_chunk_dim;
    const char *chunk_dim_name; /* in the output */
} instance;

/* The input's dimensions in their new order: the preserved one, `joined` of them, and the rest. */
typedef struct {
    int order[AX_MAX_RANK], joined;
    size_t lengths[AX_MAX_RANK], count; /* of the joined ones, and their product */
} arrangement;

typedef struct {
    ax_stage *stage;
    size_t count, column_count;
    ax_column *columns;
} merged_table;

static const ax_setting table[] = {
    {AX_FIELD(settings, preserve_axis), .preset = "none",
     .help = "The dimension that stays, and comes first; by default the chunk dimension, or else the first."},
    {AX_FIELD(settings, sample_axis), .preset = "none", .help = "A new name for that dimension."},
    {AX_FIELD(settings, flatten_axes), .preset = "none",
     .help = "The dimensions to join, the last varying fastest; by default all others. Any that remain come "
             "last."},
    {AX_FIELD(settings, output_axis), .preset = "ch", .help = "The name of the joined dimension."},
    {AX_FIELD(settings, label_separator), .preset = "\"/\"",
     .help = "What stands between the parts of a label."},
    {0},
};

static ax_status check(ax_stage *stage, const void *values)
{
    return ax_check_names(stage, "flatten_axes", &((const settings *)values)->flatten_axes);
}

static bool joins_chunk_dim(const settings *options, const ax_layout *in)
{
    const ax_value *axes = &options->flatten_axes;
    if (in->chunk_dim == AX_NO_DIM || !options->preserve_axis ||
        ax_layout_find(in, options->preserve_axis) == in->chunk_dim)
        return false;
    for (size_t i = 0; axes->kind == AX_VALUE_LIST && i < axes->list.count; i++) {
        if (ax_layout_find(in, ax_value_text(&axes->list.items[i])) == in->chunk_dim)
            return true;
    }
    return axes->kind == AX_VALUE_NONE;
}

static void key(const void *values, unsigned port, const ax_layout *in, ax_state_key *state_key)
{
    (void)port;
    state_key->length_counts = joins_chunk_dim(values, in);
}

static ax_status arrange(ax_stage *stage, const settings *options, const ax_layout *in, arrangement *plan)
{
    const ax_value *axes = &options->flatten_axes;
    bool placed[AX_MAX_RANK] = {0};
    int count = 1;
    if (in->rank == 0)
        return ax_fail(stage, "the input has no dimension to preserve");
    plan->order[0] = in->chunk_dim == AX_NO_DIM ? 0 : in->chunk_dim;
    if (options->preserve_axis)
        plan->order[0] = ax_require_dim(stage, in, "preserve_axis", options->preserve_axis);
    AX_TRY(ax_status_of(stage));
    placed[plan->order[0]] = true;
    for (size_t i = 0; axes->kind == AX_VALUE_LIST && i < axes->list.count; i++) {
        int dim = ax_require_dim(stage, in, "flatten_axes", ax_value_text(&axes->list.items[i]));
        AX_TRY(ax_status_of(stage));
        if (placed[dim])
            return ax_fail(stage, "flatten_axes holds \"%s\", which is preserved or listed already",
                           in->dims[dim].name);
        placed[dim] = true;
        plan->order[count++] = dim;
    }
    plan->joined = (axes->kind == AX_VALUE_LIST ? count : in->rank) - 1;
    for (int dim = 0; dim < in->rank; dim++) {
        if (!placed[dim])
            plan->order[count++] = dim;
    }
    plan->count = 1;
    for (int i = 0; i < plan->joined; i++) {
        int dim = plan->order[1 + i];
        plan->lengths[i] = dim == in->chunk_dim ? ax_chunk_rows(stage) : in->dims[dim].length;
        plan->count = ax_size_multiply(plan->count, plan->lengths[i]);
    }
    return AX_OK;
}

/* Adds a column, or replaces the one of that name. */
static ax_status put_column(merged_table *merged, ax_column column)
{
    size_t at = 0;
    while (at < merged->column_count && strcmp(merged->columns[at].name, column.name) != 0)
        at++;
    if (at == AX_MAX_COLUMNS)
        return ax_fail(merged->stage, "the joined axis would have more than %d columns", AX_MAX_COLUMNS);
    merged->columns[at] = column;
    merged->column_count += at == merged->column_count;
    return AX_OK;
}

/* Adds a column in which each of `length` values stands `repeats` times, and then all over again. */
static ax_status put_repeated(merged_table *merged, ax_column column, size_t length, size_t repeats)
{
    size_t size = column.dtype == AX_TEXT ? sizeof(const char *) : ax_dtype_size(column.dtype);
    char *values = ax_scratch(merged->stage, merged->count, size);
    AX_TRY(ax_status_of(merged->stage));
    for (size_t i = 0; i < merged->count; i++)
        memcpy(values + i * size, (const char *)column.values + i / repeats % length * size, size);
    column.values = values;
    return put_column(merged, column);
}

/* Adds a dimension's columns, and gives the labels that its entries contribute. */
static ax_status put_dim(merged_table *merged, const ax_dim *dim, size_t length, size_t repeats,
                         const char *const **labels)
{
    ax_stage *stage = merged->stage;
    const ax_coords *coords = ax_dim_coords(dim);
    const ax_column *labelled = ax_label_column(coords);
    uint32_t *numbers = ax_scratch(stage, length, sizeof *numbers);
    AX_TRY(ax_status_of(stage));
    for (size_t i = 0; i < length; i++)
        numbers[i] = (uint32_t)i + 1;
    const ax_column positions = {dim->name, AX_U32, numbers};
    *labels = ax_column_labels(stage, labelled ? labelled : &positions, length);
    AX_TRY(ax_status_of(stage));
    if (!coords || !ax_coords_is_table(coords))
        return put_repeated(merged, coords ? (ax_column){dim->name, AX_TEXT, *labels} : positions, length,
                            repeats);
    for (size_t i = 0; i < coords->column_count; i++)
        AX_TRY(put_repeated(merged, coords->columns[i], length, repeats));
    return AX_OK;
}

static const ax_coords *merge_axes(ax_stage *stage, const settings *options, const ax_layout *in,
                                   const arrangement *plan)
{
    merged_table merged = {stage, plan->count, 0, ax_scratch(stage, AX_MAX_COLUMNS, sizeof(ax_column))};
    const char **labels = ax_scratch(stage, plan->count, sizeof *labels);
    ax_coords *coords = ax_scratch(stage, 1, sizeof *coords);
    if (!coords || ax_spend(stage, 3000 * (double)plan->count * plan->joined) != AX_OK)
        return NULL;
    size_t repeats = plan->count;
    for (size_t i = 0; i < plan->count; i++)
        labels[i] = "";
    for (int at = 0; at < plan->joined; at++) {
        const char *const *parts = NULL;
        size_t length = plan->count ? plan->lengths[at] : 0;
        repeats /= ax_size_max(length, 1);
        if (put_dim(&merged, &in->dims[plan->order[1 + at]], length, repeats, &parts) != AX_OK)
            return NULL;
        for (size_t i = 0; i < plan->count; i++) {
            labels[i] = ax_arena_format(ax_arena_of(stage), ax_error_of(stage), "%s%s%s", labels[i],
                                        at ? options->label_separator : "", parts[i / repeats % length]);
            if (!labels[i])
                return NULL;
        }
    }
    if (put_column(&merged, (ax_column){"label", AX_TEXT, labels}) != AX_OK)
        return NULL;
    *coords = (ax_coords){.unit = "",
                          .rank = 1,
                          .dims = {options->output_axis},
                          .shape = {plan->count},
                          .column_count = merged.column_count,
                          .columns = merged.columns};
    return coords;
}

/* Labels that are joined still say which channel is which. Mere positions do not. */
static void narrow_lineage(ax_stage *stage, const ax_layout *in, const arrangement *plan)
{
    ax_layout others = *in;
    for (int i = 1; i <= plan->joined; i++) {
        const ax_dim *dim = &in->dims[plan->order[i]];
        if (ax_label_column(ax_dim_coords(dim)))
            ax_layout_remove_dim(&others, ax_layout_find(&others, dim->name));
    }
    ax_narrow_lineage(stage, 0, &others);
}

static ax_status configure(ax_stage *stage, const void *values, void *memory, const ax_layout *const in[])
{
    const settings *options = values;
    instance *self = memory;
    arrangement plan = {0};
    AX_TRY(arrange(stage, options, in[0], &plan));
    self->joins_chunk_dim = joins_chunk_dim(options, in[0]);
    ax_layout out = {.key = in[0]->key, .dtype = in[0]->dtype, .form = in[0]->form, .chunk_dim = AX_NO_DIM};
    int preserved = plan.order[0];
    AX_TRY(ax_append_dim(stage, &out, in[0], preserved, "sample_axis",
                         options->sample_axis ? options->sample_axis : in[0]->dims[preserved].name));
    for (int i = 1 + plan.joined; i < in[0]->rank; i++)
        AX_TRY(
            ax_append_dim(stage, &out, in[0], plan.order[i], "sample_axis", in[0]->dims[plan.order[i]].name));
    const ax_coords *coords = merge_axes(stage, options, in[0], &plan);
    AX_TRY(ax_status_of(stage));
    AX_TRY(ax_add_dim(
        stage, &out, 1, "output_axis",
        (ax_dim){.name = options->output_axis, .length = plan.count, .axis = ax_coordinate_axis(coords)}));
    narrow_lineage(stage, in[0], &plan);
    if (self->joins_chunk_dim)
        ax_mark_chunk_sensitive(stage);
    self->chunk_dim_name = out.chunk_dim == AX_NO_DIM ? NULL : out.dims[out.chunk_dim].name;
    AX_TRY(ax_gather_dims(stage, in[0], plan.order, self->joins_chunk_dim, &self->gather));
    return ax_set_moved_output(stage, &out);
}

static ax_status run(ax_stage *stage, const void *memory, unsigned port, const ax_chunk *in)
{
    (void)port;
    const instance *self = memory;
    ax_emission *out = ax_emit_gathered(stage, &self->gather, in, self->joins_chunk_dim ? 1 : in->rows);
    if (out && self->joins_chunk_dim)
        out->chunk.offset = 0;
    if (!out || !self->chunk_dim_name || in->row_axis_count == 0)
        return ax_status_of(stage);
    const char *old_name = in->layout->dims[in->layout->chunk_dim].name;
    ax_row_axis *axes = ax_scratch(stage, in->row_axis_count, sizeof *axes);
    AX_TRY(ax_status_of(stage));
    out->chunk.row_axes = axes;
    out->chunk.row_axis_count = 0;
    for (const ax_row_axis *axis = in->row_axes; axis < in->row_axes + in->row_axis_count; axis++) {
        bool is_own = strcmp(axis->name, old_name) == 0;
        if (axis->coords->rank != 1 ||
            (!is_own && ax_layout_find(out->chunk.layout, axis->name) != AX_NO_DIM))
            continue;
        ax_coords *renamed = ax_coords_draft(ax_arena_of(stage), axis->coords, ax_error_of(stage));
        AX_TRY(ax_status_of(stage));
        renamed->dims[0] = self->chunk_dim_name;
        axes[out->chunk.row_axis_count++] =
            (ax_row_axis){is_own ? self->chunk_dim_name : axis->name, renamed};
    }
    return AX_OK;
}

AX_PROCESSOR(
    flatten, .summary = "Joins dimensions into one, as a classifier wants its features.",
    .details = "The new axis is a table, with the columns of each joined dimension and a label such as c0/2. "
               "Entries without labels count from 1. Axes along the chunk dimension, such as the labels of "
               "epochs, are kept. Those of no remaining dimension are dropped.",
    .chunking = "if the chunk dimension is among those joined",
    .examples = AX_LIST("window(window_dur=0.004, window_shift=0.004, zero_pad_until=none) | flatten",
                        "window(window_dur=0.004, window_shift=0.002, zero_pad_until=shift) | "
                        "flatten(flatten_axes=[ch, time], sample_axis=time)",
                        "flatten(preserve_axis=ch, output_axis=sample)"),
    .settings = table, .settings_size = sizeof(settings), .instance_size = sizeof(instance),
    .takes = {AX_TAKES_ANY}, .state_version = 1, .check = check, .key = key, .configure = configure,
    .run = run);
