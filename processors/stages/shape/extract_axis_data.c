/* Replaces the data with the values of one of its axes. */
#include <string.h>

#include "support/along.h"

typedef struct {
    const char *axis, *reference;
    ax_value dims;
} settings;

typedef struct {
    const settings *options;
    const ax_axis *axis; /* NULL if each chunk brings it */
    bool is_chunk_axis, keeps_rows;
    const ax_layout *out;
} instance;

static const ax_setting table[] = {
    {AX_FIELD(settings, axis), .preset = "freq", .help = "The axis whose values become the data."},
    {AX_FIELD(settings, reference), .preset = "time",
     .help = "For a linear axis, the dimension along which its values are laid out."},
    {AX_FIELD(settings, dims), .preset = "none",
     .help = "For coordinates that come with each sample, their dimensions; by default all of the input's."},
    {0},
};

static ax_status check(ax_stage *stage, const void *values)
{
    return ax_check_names(stage, "dims", &((const settings *)values)->dims);
}

static const ax_axis *find_axis(const ax_layout *in, const char *name)
{
    int dim = ax_layout_find(in, name);
    if (dim != AX_NO_DIM && in->dims[dim].axis.kind != AX_AXIS_NONE)
        return &in->dims[dim].axis;
    for (int i = 0; i < in->extra_count; i++) {
        if (strcmp(in->extras[i].name, name) == 0)
            return &in->extras[i].axis;
    }
    return NULL;
}

static ax_status keep_dim(ax_stage *stage, ax_layout *out, const ax_layout *in, const char *setting,
                          const char *name)
{
    int dim = ax_require_dim(stage, in, setting, name);
    AX_TRY(ax_status_of(stage));
    return ax_append_dim(stage, out, in, dim, setting, in->dims[dim].name);
}

static ax_status require_numbers(ax_stage *stage, const char *name, const ax_coords *coords)
{
    if (ax_coords_is_table(coords) || coords->columns[0].dtype == AX_TEXT)
        return ax_fail(stage, "axis is \"%s\", which holds labels or a table, not numbers", name);
    return AX_OK;
}

static ax_status find_dims(ax_stage *stage, const instance *self, const ax_layout *in, ax_layout *out)
{
    const settings *options = self->options;
    if (self->axis && self->axis->kind == AX_AXIS_LINEAR)
        return keep_dim(stage, out, in, "reference", options->reference);
    if (self->axis) {
        const ax_coords *coords = self->axis->coords;
        AX_TRY(require_numbers(stage, options->axis, coords));
        out->dtype = coords->columns[0].dtype;
        for (size_t i = 0; i < coords->rank; i++)
            AX_TRY(keep_dim(stage, out, in, "axis", coords->dims[i]));
    } else if (options->dims.kind == AX_VALUE_LIST) {
        for (size_t i = 0; i < options->dims.list.count; i++)
            AX_TRY(keep_dim(stage, out, in, "dims", ax_value_text(&options->dims.list.items[i])));
    } else {
        for (int i = 0; i < in->rank; i++) {
            if (!self->is_chunk_axis || i == in->chunk_dim)
                AX_TRY(keep_dim(stage, out, in, "axis", in->dims[i].name));
        }
    }
    return AX_OK;
}

static ax_status configure(ax_stage *stage, const void *values, void *memory, const ax_layout *const in[])
{
    instance *self = memory;
    self->options = values;
    self->axis = find_axis(in[0], self->options->axis);
    self->is_chunk_axis =
        in[0]->chunk_dim != AX_NO_DIM && ax_layout_find(in[0], self->options->axis) == in[0]->chunk_dim;
    ax_layout out = {.key = in[0]->key, .dtype = AX_F64, .chunk_dim = AX_NO_DIM};
    AX_TRY(find_dims(stage, self, in[0], &out));
    self->keeps_rows = out.chunk_dim != AX_NO_DIM;
    if (!self->keeps_rows && in[0]->chunk_dim != AX_NO_DIM && !in[0]->chunk_dim_guessed)
        return ax_fail(stage, "axis is \"%s\", whose values do not run along the chunk dimension \"%s\"",
                       self->options->axis, in[0]->dims[in[0]->chunk_dim].name);
    if (self->axis)
        ax_mark_chunk_sensitive(stage);
    self->out = ax_set_output(stage, 0, &out);
    return ax_status_of(stage);
}

static ax_status copy_row_axis(ax_stage *stage, const instance *self, ax_emission *out, const ax_chunk *in)
{
    const char *name = self->options->axis;
    const ax_coords *coords = ax_chunk_row_axis(in, name);
    if (!coords)
        return ax_fail(stage, "axis is \"%s\", but the input has no such axis", name);
    AX_TRY(require_numbers(stage, name, coords));
    bool agrees = coords->rank == (size_t)self->out->rank;
    for (int i = 0; agrees && i < self->out->rank; i++)
        agrees = ax_coords_find_dim(coords, self->out->dims[i].name) == i;
    if (!agrees)
        return ax_fail(stage, "the axis \"%s\" does not run along %s; list its dimensions in dims", name,
                       ax_layout_summarise(self->out).text);
    size_t count = ax_coords_count(coords);
    double *widened = ax_scratch(stage, count, sizeof *widened);
    AX_TRY(ax_status_of(stage));
    ax_dtype_convert(AX_F64, widened, coords->columns[0].dtype, coords->columns[0].values, count);
    ax_chunk_copy_to_rows(&(ax_chunk){.layout = self->out, .rows = in->rows, .data = widened}, out->data);
    return AX_OK;
}

static ax_status run(ax_stage *stage, const void *memory, unsigned port, const ax_chunk *in)
{
    (void)port;
    const instance *self = memory;
    ax_emission *out = ax_emit(stage, 0, in, self->keeps_rows ? in->rows : 1);
    if (!out)
        return ax_status_of(stage);
    if (!self->keeps_rows)
        out->chunk.offset = 0;
    for (size_t i = 0; self->keeps_rows && i < in->row_axis_count; i++) {
        const ax_row_axis *axis = &in->row_axes[i];
        if (ax_layout_find(self->out, axis->name) == self->out->chunk_dim && axis->coords->rank == 1) {
            out->chunk.row_axes = axis;
            out->chunk.row_axis_count = 1;
        }
    }
    if (!self->axis)
        return copy_row_axis(stage, self, out, in);
    if (self->axis->kind == AX_AXIS_COORDINATE) {
        if (self->out->width)
            memcpy(out->data, self->axis->coords->columns[0].values, ax_chunk_bytes(&out->chunk));
        return AX_OK;
    }
    double offset = self->is_chunk_axis ? in->offset : self->axis->offset, gain = self->axis->gain;
    for (size_t i = 0, count = ax_chunk_elements(&out->chunk); i < count; i++)
        ((double *)out->data)[i] = (double)i * gain + offset;
    return AX_OK;
}

AX_PROCESSOR(
    extract_axis_data, .summary = "Turns the values of an axis into the data.",
    .details =
        "It gives each sample's time, or coordinates that come with each sample, such as the frequency "
        "that an adaptive notch has tracked; both are float64. If the input declares a chunk "
        "dimension, the values must run along it.",
    .chunking = "in the rounding of times, which count from each chunk's offset, and for any axis that does "
                "not run along the chunk dimension",
    .examples = AX_LIST("extract_axis_data(axis=time)"), .settings = table, .settings_size = sizeof(settings),
    .instance_size = sizeof(instance), .takes = {AX_TAKES_ANY}, .stateless = true, .state_version = 1,
    .check = check, .configure = configure, .run = run);
