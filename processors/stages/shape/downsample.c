/* Keeps every n-th row. */
#include <string.h>

#include "support/along.h"

#define MAX_FACTOR 1e12

typedef struct {
    double target_rate;
    int64_t factor;
} settings;

typedef struct {
    size_t factor, row_bytes;
    double gain;
    int64_t *skip; /* rows to pass over before the next that is kept */
} instance;

static const ax_setting table[] = {
    {AX_FIELD(settings, target_rate), .preset = "none", .min = 1e-9, .max = 1e12, .unit = "Hz",
     .help = "The least rate to keep. The factor is the input's rate divided by this, rounded down."},
    {AX_FIELD(settings, factor), .preset = "none", .min = 1, .max = MAX_FACTOR,
     .help = "Keeps one row in this many. It overrides target_rate."},
    {0},
};

static void key(const void *values, unsigned port, const ax_layout *in, ax_state_key *state_key)
{
    (void)values;
    (void)port;
    (void)in;
    state_key->rule.chunk_dim_only = true;
}

static ax_status configure(ax_stage *stage, const void *values, void *memory, const ax_layout *const in[])
{
    const settings *options = values;
    instance *self = memory;
    AX_TRY(ax_require_chunk_dim(stage, in[0], NULL));
    double factor = options->factor == AX_UNSET ? 1 : (double)options->factor;
    if (options->factor == AX_UNSET && !isnan(options->target_rate)) {
        double gain = ax_require_gain(stage, in[0]);
        AX_TRY(ax_status_of(stage));
        factor = floor(ax_snap_count(1 / (gain * options->target_rate)));
        if (!(factor <= MAX_FACTOR))
            return ax_fail(stage, "target_rate is %g Hz, but must be at least %g Hz for this input",
                           options->target_rate, 1 / (gain * MAX_FACTOR));
        if (factor < 1)
            ax_notify(stage, "rate_unreachable",
                      "target_rate is %g Hz, above the input's %g Hz, which is kept", options->target_rate,
                      1 / gain);
    }
    self->factor = (size_t)fmax(factor, 1);
    self->row_bytes = in[0]->width * ax_dtype_size(in[0]->dtype);
    self->gain = ax_layout_gain(in[0]);
    self->skip = ax_counter(stage, "skip", 1, 0, (int64_t)self->factor - 1);
    ax_layout out = *in[0];
    out.dims[out.chunk_dim].axis.gain *= (double)self->factor;
    ax_fact_integer(stage, "factor", (int64_t)self->factor);
    if (self->gain > 0)
        ax_fact_number(stage, "rate", 1 / ax_layout_gain(&out));
    return ax_set_moved_output(stage, &out);
}

/* Where `size` is a constant, each copy is one load and one store. */
static inline __attribute__((always_inline)) void copy_rows(char *out, const char *in, size_t rows,
                                                            size_t step, size_t size)
{
    for (size_t row = 0; row < rows; row++)
        memcpy(out + row * size, in + row * step * size, size);
}

static ax_status thin_row_axes(ax_stage *stage, ax_emission *out, const ax_chunk *in, size_t first,
                               size_t step)
{
    size_t *indices = ax_scratch(stage, out->chunk.rows, sizeof *indices);
    AX_TRY(ax_status_of(stage));
    for (size_t i = 0; i < out->chunk.rows; i++)
        indices[i] = first + i * step;
    return ax_take_row_axes(stage, out, in, in->layout->dims[in->layout->chunk_dim].name, indices,
                            out->chunk.rows);
}

static ax_status run(ax_stage *stage, const void *memory, unsigned port, const ax_chunk *in)
{
    (void)port;
    const instance *self = memory;
    size_t first = (size_t)*self->skip, step = self->factor;
    size_t rows = first < in->rows ? (in->rows - first - 1) / step + 1 : 0;
    *self->skip = (int64_t)(first + rows * step - in->rows);
    if (rows == 0)
        return AX_OK;
    ax_emission *out = step == 1 ? ax_emit_view(stage, 0, in) : ax_emit(stage, 0, in, rows);
    if (!out || step == 1)
        return ax_status_of(stage);
    const char *from = (const char *)in->data + first * self->row_bytes;
    if (self->row_bytes == 4)
        copy_rows(out->data, from, rows, step, 4);
    else if (self->row_bytes == 8)
        copy_rows(out->data, from, rows, step, 8);
    else if (self->row_bytes > 0)
        copy_rows(out->data, from, rows, step, self->row_bytes);
    out->chunk.offset = in->offset + self->gain * (double)first;
    return in->row_axis_count ? thin_row_axes(stage, out, in, first, step) : AX_OK;
}

AX_PROCESSOR(downsample, .summary = "Keeps every n-th sample, with no filter.",
             .details =
                 "Nothing stops aliasing: filter first, or use decimate. The factor is whole, so a target of "
                 "300 Hz from 1000 Hz gives 333.3 Hz. The phase depends only on the key and the rate, and "
                 "survives a change of channels.",
             .examples = AX_LIST("downsample(factor=4)", "downsample(target_rate=300)", "downsample"),
             .settings = table, .settings_size = sizeof(settings), .instance_size = sizeof(instance),
             .takes = {AX_TAKES_ANY}, .state_version = 1, .key = key, .configure = configure, .run = run);
