/* Turns scores into probabilities that sum to 1 along a dimension. */
#include "numerics/kernels/lanewise.h"
#include "support/along.h"

typedef struct {
    const char *axis;
    double beta;
} settings;

typedef struct {
    ax_along along;
    double beta;
} instance;

static const ax_setting table[] = {
    {AX_FIELD(settings, axis), .preset = "none",
     .help = "The dimension to sum over; by default the last, apart from the chunk dimension."},
    {AX_FIELD(settings, beta), .preset = "1", .min = -1e9, .max = 1e9, .live = true,
     .help = "Multiplies the scores first. The larger it is, the more the highest score takes."},
    {0},
};

static ax_status configure(ax_stage *stage, const void *options, void *memory, const ax_layout *const in[])
{
    const settings *given = options;
    instance *self = memory;
    self->beta = given->beta;
    if (given->axis && in[0]->chunk_dim != AX_NO_DIM &&
        ax_layout_find(in[0], given->axis) == in[0]->chunk_dim)
        return ax_fail(stage, "axis=%.64s is the chunk dimension; put a window first, and name its inner one",
                       given->axis);
    AX_TRY(ax_along_resolve(stage, in[0], given->axis, &self->along));
    ax_mark_mixing(stage);
    ax_set_output(stage, 0, in[0]);
    return ax_status_of(stage);
}

/* With the highest score at 0, no exponential overflows. */
static void shift_to_zero(double *scores, size_t span, size_t step, double beta)
{
    double highest = -INFINITY;
    for (size_t at = 0; at < span; at += step) {
        scores[at] *= beta;
        highest = scores[at] > highest ? scores[at] : highest;
    }
    for (size_t at = 0; at < span; at += step)
        scores[at] -= highest;
}

static void normalise(double *weights, size_t span, size_t step)
{
    double sum = 0;
    for (size_t at = 0; at < span; at += step)
        sum += weights[at];
    for (size_t at = 0; at < span; at += step)
        weights[at] *= 1 / sum;
}

static ax_status run(ax_stage *stage, const void *memory, unsigned port, const ax_chunk *in)
{
    (void)port;
    const instance *self = memory;
    const ax_lanewise_kernels *kernels = ax_lanewise_kernels_for(ax_simd_of(stage), AX_F64);
    size_t step = self->along.inner, span = self->along.length * step, width = in->layout->width;
    ax_dtype dtype = in->layout->dtype;
    char *out = ax_emit_like(stage, in);
    double *row = ax_scratch(stage, width + kernels->lanes, sizeof *row);
    for (size_t at = 0; row && at < ax_chunk_bytes(in); at += width * ax_dtype_size(dtype)) {
        kernels->load(row, (const char *)in->data + at, dtype, 0, width);
        for (size_t group = 0; group < width / self->along.length; group++)
            shift_to_zero(row + group / step * span + group % step, span, step, self->beta);
        kernels->operations[AX_LANE_EXP](row, row, NULL, NULL, NULL, width);
        for (size_t group = 0; group < width / self->along.length; group++)
            normalise(row + group / step * span + group % step, span, step);
        kernels->store(out + at, dtype, row, NULL, width);
    }
    return ax_status_of(stage);
}

AX_PROCESSOR(softmax, .summary = "Turns scores into probabilities that sum to 1.",
             .details = "As scipy.special.softmax. A score of minus infinity gives 0, and one NaN makes all "
                        "that it is summed with NaN.",
             .examples = AX_LIST("softmax", "softmax(axis=ch, beta=4)"), .settings = table,
             .settings_size = sizeof(settings), .instance_size = sizeof(instance), .stateless = true,
             .configure = configure, .run = run);
