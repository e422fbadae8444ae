/* Scales each channel, and then shifts it. */
#include <string.h>

#include "array/matching.h"
#include "numerics/kernels/linear.h"
#include "support/binding.h"
#include "support/positions.h"

/* Narrow rows are joined until they fill this many elements, so that vectors are full. */
enum {
    LEAST_PERIOD = 256
};

typedef struct {
    ax_numbers scale, offset;
    const char *axis;
    ax_names channels;
    int on_missing;
} settings;

typedef struct {
    const ax_linear_kernels *kernels;
    size_t parts, period; /* real values in an element, and in the tables */
    const double *scales, *offsets;
} instance;

static const ax_setting table[] = {
    {AX_FIELD(settings, scale), .preset = "1", .live = true,
     .help = "One factor, a vector along axis, or an array that broadcasts against the last dimensions."},
    {AX_FIELD(settings, offset), .preset = "0", .live = true,
     .help = "What is added after scaling, in the same forms."},
    {AX_FIELD(settings, axis), .preset = "none",
     .help = "The dimension that a vector runs along; by default the last that is not the chunk dimension."},
    AX_CHANNELS_SETTING(settings),
    AX_ON_MISSING_SETTING(settings),
    {0},
};

/* Gives the numbers the shape in which they broadcast over a row, which has no chunk dimension. */
static ax_numbers fit_to_row(ax_numbers numbers, const ax_layout *in, int axis)
{
    if (numbers.rank == 1 && axis != AX_NO_DIM)
        return ax_numbers_along(numbers, in, axis);
    int at = in->chunk_dim - (in->rank - (int)numbers.rank);
    if (in->chunk_dim != AX_NO_DIM && at >= 0 && numbers.shape[at] == 1) {
        numbers.rank--;
        memmove(&numbers.shape[at], &numbers.shape[at + 1], (numbers.rank - (size_t)at) * sizeof(size_t));
    }
    return numbers;
}

/* One value for each real number of the period. Without `both_parts`, imaginary parts get 0. */
static const double *broadcast(ax_stage *stage, const instance *self, const char *setting, ax_numbers numbers,
                               const ax_layout *in, int axis, bool both_parts)
{
    if (axis != AX_NO_DIM && axis == in->chunk_dim && numbers.rank == 1 && numbers.count != 1) {
        ax_fail(stage, "axis is the chunk dimension, whose length varies, so %s must be one number", setting);
        return NULL;
    }
    numbers = fit_to_row(numbers, in, axis);
    const double *row = ax_spread_over_row(stage, in, setting, &numbers);
    double *values = ax_derived(stage, self->period, sizeof *values);
    for (size_t i = 0; values && i < self->period; i += both_parts ? 1 : self->parts)
        values[i] = row[i / self->parts % in->width];
    return values;
}

static void key(const void *values, unsigned port, const ax_layout *in, ax_state_key *state_key)
{
    const settings *options = values;
    (void)port;
    if (options->axis)
        state_key->binding.dim = ax_layout_find(in, options->axis);
    ax_bind_each_channel(state_key, options->channels, options->on_missing);
}

static ax_status configure(ax_stage *stage, const void *values, void *memory, const ax_layout *const in[])
{
    const settings *options = values;
    instance *self = memory;
    int axis = options->axis ? ax_require_dim(stage, in[0], "axis", options->axis) : AX_NO_DIM;
    AX_TRY(ax_status_of(stage));
    if (!options->axis && options->channels.count)
        axis = ax_layout_channel_dim(in[0]);
    self->kernels = ax_linear_kernels_for(ax_simd_of(stage), in[0]->dtype);
    self->parts = ax_dtype_is_complex(in[0]->dtype) ? 2 : 1;
    self->period = in[0]->width * self->parts;
    while (self->period > 0 && self->period < LEAST_PERIOD)
        self->period *= 2;
    AX_TRY(ax_spend(stage, 200 * (double)in[0]->rank * (double)in[0]->width));
    self->scales = broadcast(stage, self, "scale", options->scale, in[0], axis, true);
    AX_TRY(ax_status_of(stage));
    self->offsets = broadcast(stage, self, "offset", options->offset, in[0], axis, false);
    ax_set_output(stage, 0, in[0]);
    return ax_status_of(stage);
}

static ax_status run(ax_stage *stage, const void *memory, unsigned port, const ax_chunk *in)
{
    (void)port;
    const instance *self = memory;
    void *out = ax_emit_like(stage, in);
    if (out)
        self->kernels->scale_and_shift(out, in->data, ax_chunk_elements(in) * self->parts, self->scales,
                                       self->offsets, self->period);
    return ax_status_of(stage);
}

AX_PROCESSOR(linear_transform, .summary = "Scales each channel, and then adds an offset.",
             .details =
                 "With the reciprocal of a deviation and the negative mean over it, this is a fixed z-score. "
                 "It computes in float64, so an offset that cancels a large level costs no precision.",
             .examples = AX_LIST("linear_transform(scale=0.25, offset=-1)",
                                 "slicer(selection=\":3\") | linear_transform(axis=ch, scale=[1, 2, 3])"),
             .settings = table, .settings_size = sizeof(settings), .instance_size = sizeof(instance),
             .takes = {AX_TAKES_COMPLEX}, .state_version = 1, .key = key, .configure = configure, .run = run);
