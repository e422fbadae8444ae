/* The covariance matrix of each epoch's channels. */
#include "stages/learn/estimators.h"

#include "array/matching.h"
#include "support/along.h"

enum {
    SAMPLE_COVARIANCE,
    LEDOIT_WOLF,
    ORACLE_APPROXIMATING
};

typedef struct {
    int estimator;
} settings;

typedef struct {
    const settings *given;
    ax_epoch_shape shape;
} instance;

static const ax_setting table[] = {
    {AX_FIELD(settings, estimator), .preset = "scm", .choices = AX_LIST("scm", "lwf", "oas"), .live = true,
     .help =
         "The sample covariance; or that, shrunk toward the identity by Ledoit and Wolf's rule or the oracle "
         "approximating one. Shrink it if an epoch has few samples for its channels."},
    {0},
};

static ax_status configure(ax_stage *stage, const void *options, void *memory, const ax_layout *const in[])
{
    instance *self = memory;
    self->given = options;
    AX_TRY(ax_require_epochs(stage, in[0], &self->shape));
    const ax_dim *channels = &in[0]->dims[self->shape.channel_dim];
    ax_layout out = *in[0];
    out.dtype = AX_F64;
    ax_layout_remove_dim(&out, self->shape.sample_dim);
    const char *name = ax_arena_format(ax_arena_of(stage), ax_error_of(stage), "%s2", channels->name);
    AX_TRY(ax_status_of(stage));
    AX_TRY(ax_append_dim(stage, &out, in[0], self->shape.channel_dim, "the new dimension", name));
    ax_mark_mixing(stage);
    ax_spend_per_row(stage, (double)channels->length * (double)(in[0]->width + 40 * channels->length));
    ax_expect_scratch(stage, ax_size_multiply(in[0]->width, 2 * sizeof(double)), 0);
    ax_set_output(stage, 0, &out);
    return ax_status_of(stage);
}

static double shrinkage_for(ax_stage *stage, const instance *self, const double *covariance,
                            const double *samples)
{
    size_t channels = self->shape.channels;
    double count = (double)self->shape.samples, fourth_moment = 0;
    if (self->given->estimator != LEDOIT_WOLF)
        return self->given->estimator == SAMPLE_COVARIANCE ? 0
                                                           : ax_oas_shrinkage(covariance, channels, count);
    for (size_t row = 0; row < self->shape.samples; row++, samples += channels) {
        double squares = ax_algebra_kernels(stage)->dot(samples, samples, channels);
        fourth_moment += squares * squares / count;
    }
    return ax_ledoit_wolf_shrinkage(covariance, channels, count, fourth_moment);
}

static ax_status run(ax_stage *stage, const void *memory, unsigned port, const ax_chunk *in)
{
    (void)port;
    const instance *self = memory;
    const ax_epoch_shape *shape = &self->shape;
    size_t channels = shape->channels, width = in->layout->width;
    ax_emission *out = ax_emit(stage, 0, in, in->rows);
    double *samples = ax_scratch(stage, 2 * width, sizeof *samples),
           *spare = samples ? samples + width : NULL;
    AX_TRY(ax_status_of(stage));
    for (size_t row = 0; row < in->rows; row++) {
        double *covariance = (double *)out->data + row * channels * channels;
        ax_dtype dtype = in->layout->dtype;
        ax_read_epoch(stage, shape, dtype, (const char *)in->data + row * width * ax_dtype_size(dtype),
                      samples, spare);
        ax_centre_columns(stage, samples, shape->samples, channels, spare);
        ax_mean_products(stage, covariance, samples, shape->samples, channels, (double)shape->samples);
        ax_shrink(covariance, channels, shrinkage_for(stage, self, covariance, samples));
    }
    return ax_keep_row_axes(stage, out, in, in->layout->dims[shape->sample_dim].name);
}

AX_PROCESSOR(
    covariance, .summary = "Gives the covariance matrix of each epoch or window.",
    .details = "It is pyRiemann's Covariances: (epoch, time, ch) becomes (epoch, ch, ch2). Each channel is "
               "centred, and the sums are divided by the number of samples. The output is always float64, "
               "since rounding a matrix can make it indefinite. It takes up to 1,024 channels.",
    .keywords = AX_LIST("covariances", "cov"),
    .examples = AX_LIST("window(window_dur=0.1, window_shift=0.05, zero_pad_until=none) | covariance",
                        "inputs signal, triggers; (signal, triggers) | epochs(start=0, end=0.05) | "
                        "covariance(estimator=lwf)"),
    .settings = table, .settings_size = sizeof(settings), .instance_size = sizeof(instance),
    .stateless = true, .configure = configure, .run = run);
