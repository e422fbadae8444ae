/* Delays each channel by a fraction of a sample, so that all seem to have been sampled at once. */
#include "numerics/kernels/fractional_delay.h"
#include "support/binding.h"
#include "support/delay_line.h"
#include "support/probe.h"

#define MOST_SHIFT 64

typedef struct {
    ax_numbers shifts;
    int64_t taps;
    ax_names channels;
    int on_missing;
} settings;

typedef struct {
    const ax_fractional_delay_kernels *kernels;
    ax_delay_job job;
    ax_delay_line line;
} instance;

static const ax_setting table[] = {
    {AX_FIELD(settings, shifts), .preset = "none", .min = -MOST_SHIFT, .max = MOST_SHIFT, .unit = "samples",
     .live = true,
     .help = "How late the channels are sampled: one number for all, or one for each. By default, the "
             "channel map's column sample_shift."},
    {AX_FIELD(settings, taps), .preset = "16", .min = 8, .max = 1024,
     .help = "The length of each channel's filter, a multiple of 4. More are exact to a higher frequency."},
    AX_CHANNELS_SETTING(settings),
    AX_ON_MISSING_SETTING(settings),
    {0},
};

static ax_status check(ax_stage *stage, const void *options)
{
    int64_t taps = ((const settings *)options)->taps;
    return taps % AX_DELAY_TAP_GROUP ? ax_fail(stage, "taps=%d must be a multiple of 4", (int)taps) : AX_OK;
}

static const double *find_shifts(ax_stage *stage, const settings *given, const ax_layout *in,
                                 const ax_dim *dim)
{
    if (!given->shifts.values)
        return ax_map_numbers(stage, dim, "sample_shift",
                              "give one for each channel, in samples, with shifts=[...]");
    return ax_channel_numbers(stage, "shifts", &given->shifts, in);
}

/* A sinc, at `distance` samples from its centre, under a window that is close to Kaiser's and ends at
 * `reach`. */
static double windowed_sinc(double distance, double reach)
{
    double steepness = fmin(0.75 * reach, 12), place = distance / reach;
    if (fabs(place) >= 1 || distance == round(distance))
        return distance == 0;
    return sin(M_PI * distance) / (M_PI * distance) * exp(steepness * (sqrt(1 - place * place) - 1));
}

/* Each channel's taps sum to 1, so that a constant passes unchanged. */
static ax_status design(ax_stage *stage, instance *self, const double *shifts, double reach, ax_dtype dtype)
{
    size_t count = self->job.tap_count, width = self->job.width;
    double *taps = ax_scratch(stage, count, width * sizeof *taps);
    void *fitted = ax_derived(stage, count, width * ax_dtype_size(dtype));
    AX_TRY(ax_spend(stage, 300 * (double)count * (double)width));
    double oldest_age = (double)(self->line.past - self->line.lag);
    for (size_t channel = 0; channel < width; channel++) {
        double sum = 0;
        for (size_t i = 0; i < count; i++)
            sum += taps[i * width + channel] = windowed_sinc(oldest_age - (double)i - shifts[channel], reach);
        for (size_t i = 0; i < count; i++)
            taps[i * width + channel] /= sum;
    }
    ax_dtype_convert(dtype, fitted, AX_F64, taps, count * width);
    self->job.taps = fitted;
    return AX_OK;
}

typedef struct {
    const instance *self;
    char *out;
    const char *in;
} shifting;

static void shift_part(const void *shared, size_t first, size_t end, void *scratch)
{
    (void)scratch;
    const shifting *all = shared;
    ax_delay_job job = all->self->job;
    job.out = all->out + first * all->self->line.row_bytes;
    job.in = all->in + first * all->self->line.row_bytes;
    job.rows = end - first;
    all->self->kernels->convolve(&job);
}

static double row_operations(const instance *self)
{
    return (double)self->job.tap_count * (double)self->job.width;
}

static ax_status shift_rows(ax_stage *stage, const void *memory, void *out, const void *in, size_t rows)
{
    const size_t tile_rows = 10; /* that the kernel sums at once */
    const instance *self = memory;
    double operations = (double)rows * row_operations(self);
    return ax_share(stage, shift_part, &(shifting){self, out, in},
                    (ax_work){rows, operations, .step = tile_rows});
}

static void key(const void *options, unsigned port, const ax_layout *in, ax_state_key *state_key)
{
    const settings *given = options;
    (void)port;
    (void)in;
    ax_bind_each_channel(state_key, given->channels, given->on_missing);
}

static ax_status configure(ax_stage *stage, const void *options, void *memory, const ax_layout *const in[])
{
    const settings *given = options;
    instance *self = memory;
    double rate = ax_require_rate(stage, in[0]), least = 0, most = 1;
    const ax_dim *dim = ax_require_channel_dim(stage, in[0]);
    const double *shifts = dim ? find_shifts(stage, given, in[0], dim) : NULL;
    if (!shifts || rate == 0)
        return ax_status_of(stage);
    for (size_t i = 0; i < dim->length; i++) {
        least = fmin(least, floor(shifts[i]));
        most = fmax(most, ceil(shifts[i]));
    }
    if (least < -MOST_SHIFT || most > MOST_SHIFT)
        return ax_fail(stage, "sample_shift must be within %d samples of 0", MOST_SHIFT);
    /* `taps` cover any shift from 0 to 1. Each whole sample beyond those takes one more. */
    size_t groups = ((size_t)given->taps + (size_t)(most - least) - 2) / AX_DELAY_TAP_GROUP + 1;
    self->kernels = ax_fractional_delay_kernels_for(ax_simd_of(stage), in[0]->dtype);
    self->job = (ax_delay_job){.width = dim->length, .tap_count = groups * AX_DELAY_TAP_GROUP};
    self->line = (ax_delay_line){shift_rows, .past = self->job.tap_count - 1,
                                 .lag = (size_t)given->taps / 2 - 1 + (size_t)-least};
    AX_TRY(design(stage, self, shifts, (double)given->taps / 2, in[0]->dtype));
    ax_expect_work(stage, row_operations(self), 1);
    ax_set_output(stage, 0, in[0]);
    return ax_delay_line_open(stage, &self->line, in[0]);
}

static ax_status run(ax_stage *stage, const void *memory, unsigned port, const ax_chunk *in)
{
    (void)port;
    return ax_delay_line_run(stage, &((const instance *)memory)->line, memory, in);
}

static ax_status finish(ax_stage *stage, const void *memory)
{
    return ax_delay_line_finish(stage, &((const instance *)memory)->line, memory);
}

AX_PROCESSOR(
    phase_shift, .summary = "Undoes the delay with which each channel's ADC samples it.",
    .details =
        "A Neuropixels probe samples its channels in turn, so a disturbance that they share differs slightly "
        "among them, and a common reference leaves some of it. This stage delays each channel by its shift, "
        "as SpikeInterface's phase_shift does. With 16 taps the error is under 0.1% up to a third of the "
        "rate; near the Nyquist frequency, the signal is damped. Rows come out taps / 2 - 1 samples late, "
        "with their own stamps, and the last ones at the finish. The stream counts as 0 beyond its ends, "
        "so high-pass first. A sample that is not finite spoils `taps` samples of its channel.",
    .keywords = AX_LIST("tshift", "fshift"),
    .examples = AX_LIST("phase_shift(shifts=0.25)", "phase_shift(shifts=-1.5, taps=8)"), .settings = table,
    .settings_size = sizeof(settings), .instance_size = sizeof(instance), .state_version = 1, .check = check,
    .key = key, .configure = configure, .run = run, .finish = finish);
