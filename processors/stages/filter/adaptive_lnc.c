/* Cancels line noise, following one frequency that all channels share.
 *
 * Time is cut into blocks of about one cycle. Over each block, every channel is correlated with an
 * oscillator; how far those phasors have turned since the block before corrects the oscillator. */
#include <complex.h>
#include <string.h>

#include "numerics/kernels/adaptive.h"
#include "stages/filter/common.h"

enum {
    NOTCH,
    SUBTRACT,
    PASSTHROUGH
};

enum {
    MAX_HARMONICS = 256,
    MAX_BLOCK_ROWS = 1 << 30,
    SEGMENT_ROWS = 64, /* the most that are taken at once */
};

typedef struct {
    double line_freq, adapt_time_constant, freq_time_constant, max_freq_deviation;
    int64_t num_harmonics;
    int cancel_method;
    const char *axis;
} settings;

/* Angles are in radians, and speeds in radians a sample. */
typedef struct {
    double detuning; /* the speed, less that of line_freq */
    double phase;    /* at the start of the block */
} oscillator;

typedef struct {
    const ax_iir_kernels *iir;
    const ax_adaptive_kernels *adaptive;
    bool subtracts;
    size_t width, row_bytes, harmonics, block_rows;
    size_t measured; /* how many harmonics are correlated */
    double speed, least_detuning, most_detuning;
    double notch_step;           /* mu of the least-mean-squares canceller that a notch stands for */
    double smoothing, loop_gain; /* for each block; a loop gain of 0 holds the frequency */

    oscillator *oscillator;
    int64_t *position;        /* in the block */
    double *sums;             /* measured x (cosine, sine) x width, over the block so far */
    double complex *previous; /* each channel's phasor of the fundamental in the last block */
    double *memory;           /* of the notches */
    double complex *smoothed; /* harmonics x width */
    double *amplitudes,
        *offsets; /* of what is subtracted: harmonics x width, and a phase for each harmonic */
    int64_t *has_estimate;
} instance;

static const ax_setting table[] = {
    {AX_FIELD(settings, line_freq), .preset = "60", .min = 0, .max = AX_MAX_FREQUENCY, .unit = "Hz",
     .help = "The line's nominal frequency."},
    {AX_FIELD(settings, num_harmonics), .preset = "1", .min = 0, .max = MAX_HARMONICS,
     .help = "How many multiples of it to cancel, itself included. 0 counts as 1."},
    {AX_FIELD(settings, adapt_time_constant), .preset = "0.1", .min = 1e-9, .max = 1e9, .unit = "s",
     .live = true,
     .help = "How soon a change of amplitude or phase is followed. Sooner makes a notch wider."},
    {AX_FIELD(settings, freq_time_constant), .preset = "0.5", .nullable = true, .min = 0, .max = INFINITY,
     .unit = "s", .live = true,
     .help = "How soon a change of frequency is followed. None or 0 holds the frequency."},
    {AX_FIELD(settings, max_freq_deviation), .preset = "2", .nullable = true, .min = 0, .max = INFINITY,
     .unit = "Hz", .help = "How far the frequency may move from line_freq. None sets no limit."},
    {AX_FIELD(settings, cancel_method), .preset = "notch",
     .choices = AX_LIST("notch", "subtract", "passthrough"),
     .help = "notch removes all that is at these frequencies. subtract removes only what is in phase across "
             "channels."},
    AX_AXIS_SETTING(settings),
    {0},
};

static void declare_state(ax_stage *stage, instance *self)
{
    self->oscillator = ax_state(stage, "oscillator", AX_F64, sizeof(oscillator) / sizeof(double));
    self->position = ax_counter(stage, "position", 1, 0, (int64_t)self->block_rows - 1);
    self->sums = ax_channel_state(stage, "sums", AX_F64, (ax_per_channel){2 * self->measured});
    self->previous = ax_channel_state(stage, "previous", AX_C128, (ax_per_channel){0});
    if (!self->subtracts) {
        self->memory = ax_channel_state(stage, "memory", AX_F64, (ax_per_channel){2 * self->harmonics});
        return;
    }
    self->smoothed = ax_channel_state(stage, "smoothed", AX_C128, (ax_per_channel){self->harmonics});
    self->amplitudes = ax_channel_state(stage, "amplitudes", AX_F64, (ax_per_channel){self->harmonics});
    self->offsets = ax_state(stage, "offsets", AX_F64, self->harmonics);
    self->has_estimate = ax_counter(stage, "has_estimate", 1, 0, 1);
}

static ax_status configure(ax_stage *stage, const void *options, void *memory, const ax_layout *const in[])
{
    const settings *given = options;
    instance *self = memory;
    if (given->cancel_method == PASSTHROUGH)
        return ax_pass_through(stage);
    double rate = ax_filter_rate(stage, in[0], given->axis), fraction;
    if (rate == 0)
        return ax_status_of(stage);
    AX_TRY(ax_filter_edge(stage, "line_freq", given->line_freq, true, rate, &fraction));
    double block_rows = nearbyint(rate / given->line_freq), block_seconds = block_rows / rate;
    if (block_rows > MAX_BLOCK_ROWS)
        return ax_fail(stage, "line_freq=%.10g has more than %d samples in a cycle", given->line_freq,
                       MAX_BLOCK_ROWS);
    double reach = 2 * M_PI * given->max_freq_deviation / rate;
    *self = (instance){
        .iir = ax_iir_kernels_for(ax_simd_of(stage), in[0]->dtype),
        .adaptive = ax_adaptive_kernels_for(ax_simd_of(stage), in[0]->dtype),
        .subtracts = given->cancel_method == SUBTRACT,
        .width = in[0]->width,
        .row_bytes = ax_size_multiply(in[0]->width, ax_dtype_size(in[0]->dtype)),
        .harmonics = given->num_harmonics > 1 ? (size_t)given->num_harmonics : 1,
        .block_rows = (size_t)block_rows,
        .speed = M_PI * fraction,
        .least_detuning = isnan(reach) ? -INFINITY : -fmin(reach, M_PI * fraction),
        .most_detuning = isnan(reach) ? INFINITY : fmin(reach, M_PI * (1 - fraction)),
        .notch_step = 2 / (given->adapt_time_constant * rate),
        .smoothing = -expm1(-block_seconds / given->adapt_time_constant),
        .loop_gain = given->freq_time_constant > 0 ? -expm1(-block_seconds / given->freq_time_constant) : 0,
    };
    self->measured = self->subtracts ? self->harmonics : 1;
    if (!self->subtracts && self->notch_step >= 2)
        return ax_fail(stage,
                       "adapt_time_constant=%.10g is unstable; it must be longer than a sample, %.10g s",
                       given->adapt_time_constant, 1 / rate);
    if (!ax_is_below_nyquist(fraction * (double)self->harmonics))
        ax_notify(stage, "aliased",
                  "harmonic %zu is not below the Nyquist frequency, %.10g Hz, so its alias is cancelled",
                  self->harmonics, rate / 2);
    ax_fact_integer(stage, "block_rows", (int64_t)self->block_rows);
    ax_spend_per_row(stage, (double)self->harmonics * ((8 + 200 / block_rows) * (double)self->width + 250));
    declare_state(stage, self);
    ax_mark_mixing(stage);
    return ax_filter_output(stage, in[0]);
}

static bool is_finite(double complex value)
{
    return isfinite(creal(value)) && isfinite(cimag(value));
}

/* It is not finite if the block held a sample that was not. */
static double complex phasor_of(const instance *self, size_t harmonic, size_t channel)
{
    const double *sums = self->sums + 2 * harmonic * self->width + channel;
    return sums[0] - sums[self->width] * I;
}

static void follow_frequency(const instance *self)
{
    double complex turn = 0;
    for (size_t channel = 0; channel < self->width; channel++) {
        double complex phasor = phasor_of(self, 0, channel), term = phasor * conj(self->previous[channel]);
        turn += is_finite(term) ? term : 0;
        self->previous[channel] = is_finite(phasor) && self->loop_gain > 0 ? phasor : 0;
    }
    if (turn != 0 && is_finite(turn)) {
        double detuning =
            self->oscillator->detuning + self->loop_gain * carg(turn) / (double)self->block_rows;
        self->oscillator->detuning = fmin(fmax(detuning, self->least_detuning), self->most_detuning);
    }
}

/* Finds a harmonic's common phase, in which strong channels count most, and each channel's share of it. */
static void estimate_harmonic(const instance *self, size_t harmonic)
{
    double complex *smoothed = self->smoothed + harmonic * self->width, pooled = 0;
    double weight = *self->has_estimate ? self->smoothing : 1, scale = weight * 2 / (double)self->block_rows;
    for (size_t channel = 0; channel < self->width; channel++) {
        double complex next = (1 - weight) * smoothed[channel] + scale * phasor_of(self, harmonic, channel);
        if (is_finite(next) || !is_finite(smoothed[channel]))
            smoothed[channel] = is_finite(next) ? next : 0;
        double real = creal(smoothed[channel]), imaginary = cimag(smoothed[channel]);
        double complex term = smoothed[channel] * sqrt(real * real + imaginary * imaginary);
        pooled += is_finite(term) ? term : 0;
    }
    double offset = self->offsets[harmonic] = carg(pooled), cosine = cos(offset), sine = sin(offset);
    for (size_t channel = 0; channel < self->width; channel++) {
        double share = creal(smoothed[channel]) * cosine + cimag(smoothed[channel]) * sine;
        self->amplitudes[harmonic * self->width + channel] = share > 0 ? share : 0;
    }
}

static double speed_of(const instance *self)
{
    return self->speed + self->oscillator->detuning;
}

static void finish_block(const instance *self)
{
    self->oscillator->phase =
        remainder(self->oscillator->phase + speed_of(self) * (double)self->block_rows, 2 * M_PI);
    if (self->subtracts) {
        for (size_t harmonic = 0; harmonic < self->harmonics; harmonic++)
            estimate_harmonic(self, harmonic);
        *self->has_estimate = 1;
    }
    follow_frequency(self);
    memset(self->sums, 0, 2 * self->measured * self->width * sizeof *self->sums);
    *self->position = 0;
}

/* The cosine and sine of each measured harmonic, for the next rows. */
static void sample_oscillator(const instance *self, double *waves, size_t rows)
{
    for (size_t row = 0; row < rows; row++) {
        double phase = self->oscillator->phase + speed_of(self) * (double)((size_t)*self->position + row);
        double cosine = cos(phase), sine = sin(phase), real = 1, imaginary = 0;
        for (size_t harmonic = 0; harmonic < self->measured; harmonic++) {
            *waves++ = real * cosine - imaginary * sine;
            *waves++ = imaginary = real * sine + imaginary * cosine;
            real = waves[-2];
        }
    }
}

static void apply_notches(const instance *self, ax_section *sections, void *out, const void *in, size_t rows)
{
    double step = self->notch_step, gain_at_zero = 2 / (2 - step);
    for (size_t harmonic = 0; harmonic < self->harmonics; harmonic++) {
        double cosine = cos((double)(harmonic + 1) * speed_of(self));
        sections[harmonic] =
            (ax_section){1,        -2 * cosine,
                         1,        -(2 - step) * cosine,
                         1 - step, .steady = {gain_at_zero - 1, 1 - (1 - step) * gain_at_zero}};
    }
    ptrdiff_t row_step = (ptrdiff_t)self->width;
    self->iir->sections(sections, self->harmonics, self->memory,
                        &(ax_iir_rows){out, in, rows, self->width, row_step, row_step});
}

/* Shifts the oscillator's waves to the line's phase, in `lines`, and subtracts them. */
static void subtract_line(const instance *self, const double *waves, double *lines, void *out, const void *in,
                          size_t rows)
{
    for (size_t harmonic = 0; harmonic < self->harmonics; harmonic++) {
        double cosine = cos(self->offsets[harmonic]), sine = sin(self->offsets[harmonic]);
        for (size_t at = harmonic; at < rows * self->harmonics; at += self->harmonics)
            lines[at] = waves[2 * at] * cosine - waves[2 * at + 1] * sine;
    }
    self->adaptive->subtract(out, in, self->amplitudes, lines, self->harmonics, rows, self->width);
}

static ax_status run(ax_stage *stage, const void *memory, unsigned port, const ax_chunk *in)
{
    (void)port;
    const instance *self = memory;
    char *out = ax_emit_like(stage, in);
    ax_section *sections = ax_scratch(stage, self->harmonics, sizeof *sections);
    double *waves = ax_scratch(stage, 3 * SEGMENT_ROWS * self->measured, sizeof *waves);
    if (!waves || self->width == 0)
        return ax_status_of(stage);
    if (!isfinite(self->oscillator->detuning + self->oscillator->phase))
        *self->oscillator = (oscillator){0};
    for (size_t row = 0, rows; row < in->rows; row += rows) {
        rows = self->block_rows - (size_t)*self->position;
        rows = rows < SEGMENT_ROWS ? rows : SEGMENT_ROWS;
        rows = rows < in->rows - row ? rows : in->rows - row;
        const char *samples = (const char *)in->data + row * self->row_bytes;
        char *cleaned = out + row * self->row_bytes;
        bool measures = self->subtracts || self->loop_gain > 0;
        if (measures)
            sample_oscillator(self, waves, rows);
        if (self->subtracts)
            subtract_line(self, waves, waves + 2 * SEGMENT_ROWS * self->measured, cleaned, samples, rows);
        else
            apply_notches(self, sections, cleaned, samples, rows);
        if (measures)
            self->adaptive->correlate(self->sums, samples, self->subtracts ? NULL : cleaned, waves,
                                      2 * self->measured, rows, self->width);
        *self->position += (int64_t)rows;
        if ((size_t)*self->position == self->block_rows)
            finish_block(self);
    }
    return AX_OK;
}

AX_PROCESSOR(
    adaptive_lnc, .summary = "Cancels line noise and its harmonics, and follows the line's frequency.",
    .details =
        "All channels share one frequency, which is corrected about once a cycle. It starts from zeros, so "
        "the line fades over `adapt_time_constant`. A sample that is not finite stays in its own output, and "
        "its channel has no say in that cycle's estimates.",
    .keywords = AX_LIST("notch", "linenoise", "hum"),
    .examples = AX_LIST("adaptive_lnc(line_freq=50, num_harmonics=3)",
                        "adaptive_lnc(num_harmonics=2, cancel_method=subtract)",
                        "adaptive_lnc(line_freq=10, freq_time_constant=none)",
                        "adaptive_lnc(cancel_method=passthrough)"),
    .settings = table, .settings_size = sizeof(settings), .instance_size = sizeof(instance),
    .state_version = 1, .configure = configure, .run = run);
