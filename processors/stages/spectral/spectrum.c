/* The Fourier transform along one dimension, as amplitudes, power or decibels. */
#include <string.h>

#include "numerics/design/taper.h"
#include "numerics/kernels/periodogram.h"
#include "stages/spectral/spectrum_settings.h"
#include "support/along.h"

enum {
    OUTPUT_FULL,
    OUTPUT_POSITIVE,
    OUTPUT_NEGATIVE,
};

enum {
    NORM_FORWARD,
    NORM_BACKWARD,
    NORM_ORTHO,
};

/* With fewer channels side by side than the first, blocks are joined until they have the second. */
enum {
    ENOUGH_CHANNELS = 16,
    JOINED_CHANNELS = 32,
};

typedef struct {
    const char *axis, *out_axis;
    int window, transform, output, norm;
    bool do_fftshift;
    int64_t nfft;
} settings;

typedef struct {
    ax_along along;
    size_t outer; /* cells of the dimensions before a chunk dimension that is transformed; otherwise 1 */
    const ax_spectrum_kernels *kernels, *lone_kernels; /* for joined blocks, and for one alone */
    ax_spectrum_job job;
    size_t in_size, out_size; /* of an element */
    size_t computed, bins;    /* that the kernel gives, and that the stage does */
    size_t negative_bins;     /* that come before 0 Hz */
} instance;

static const ax_setting table[] = {
    {AX_FIELD(settings, axis), .preset = "none",
     .help = "The dimension to transform; by default the last with a linear axis that is not the chunk "
             "dimension, or else the chunk dimension."},
    {AX_FIELD(settings, out_axis), .preset = "freq", .nullable = true,
     .help = "The name of the frequency dimension; none keeps the old name."},
    AX_SPECTRUM_SETTINGS(settings),
    {AX_FIELD(settings, norm), .preset = "forward", .nullable = true, .live = true,
     .choices = AX_LIST("forward", "backward", "ortho"),
     .help = "X is divided by nfft (forward), by its square root (ortho), or not at all."},
    {AX_FIELD(settings, do_fftshift), .preset = "true",
     .help = "Whether full output starts at the most negative frequency, not at 0 Hz."},
    {AX_FIELD(settings, nfft), .preset = "none", .min = 1, .max = AX_FFT_MAX_LENGTH,
     .help = "The transform's length. The tapered samples are padded with zeros, or cut, to fit."},
    {0},
};

static const char *axis_of(const settings *options, const ax_layout *in)
{
    if (options->axis)
        return options->axis;
    for (int dim = in->rank - 1; dim >= 0; dim--) {
        if (dim != in->chunk_dim && in->dims[dim].axis.kind == AX_AXIS_LINEAR)
            return in->dims[dim].name;
    }
    return in->chunk_dim == AX_NO_DIM ? NULL : in->dims[in->chunk_dim].name;
}

static void key(const void *values, unsigned port, const ax_layout *in, ax_state_key *state_key)
{
    (void)port;
    ax_along_key(in, axis_of(values, in), state_key);
    state_key->rule.extra = ax_dtype_is_complex(in->dtype);
}

/* The taper in float64, scaled so that the transform needs no scaling after it. */
static double *scaled_window(ax_stage *stage, const settings *options, size_t length, size_t nfft,
                             double gain)
{
    static const ax_window windows[] = {AX_WINDOW_HAMMING, AX_WINDOW_HANN, AX_WINDOW_BARTLETT,
                                        AX_WINDOW_BLACKMAN, AX_WINDOW_BOXCAR};
    double *window = ax_scratch(stage, length, sizeof *window), energy = 0, scale = 1;
    if (!window)
        return NULL;
    ax_window_fill(windows[options->window], window, length);
    for (size_t i = 0; i < length; i++)
        energy += window[i] * window[i];
    if (options->norm == NORM_FORWARD || options->norm == NORM_ORTHO)
        scale = 1 / (options->norm == NORM_ORTHO ? sqrt((double)nfft) : (double)nfft);
    if (options->transform >= AX_BIN_POWER)
        scale /= sqrt(energy * gain);
    if (!isfinite(scale)) {
        ax_fail(stage, "window is zero throughout %zu samples, so they have no power; use hamming or none",
                length);
        return NULL;
    }
    for (size_t i = 0; i < length; i++)
        window[i] *= scale;
    return window;
}

static ax_status fit_window(ax_stage *stage, ax_spectrum_job *job, const double *window, ax_dtype precision)
{
    void *fitted = ax_derived(stage, job->samples, ax_dtype_size(precision));
    for (size_t i = 0; fitted && i < job->samples; i++) {
        double value = job->plan->unpacking ? window[i] / 2 : window[i];
        if (precision == AX_F32)
            ((float *)fitted)[i] = (float)value;
        else
            ((double *)fitted)[i] = value;
    }
    job->window = fitted;
    return ax_status_of(stage);
}

/* Transforms the window itself, in float64 and on the baseline so that every CPU gets the same table. */
static ax_status find_level_bins(ax_stage *stage, instance *self, const double *window)
{
    size_t nfft = self->job.plan->length, bins = self->computed;
    const ax_fft_plan *plan = ax_fft_plan_new(ax_arena_of(stage), nfft, AX_F64, ax_error_of(stage));
    AX_TRY(ax_status_of(stage));
    double *real = ax_scratch(stage, nfft + bins, sizeof *real);
    void *scratch = ax_scratch(stage, 1, plan->scratch_bytes);
    float *level_bins = ax_derived(stage, 2 * bins, sizeof *level_bins);
    AX_TRY(ax_status_of(stage));
    double *imaginary = real + nfft;
    memset(real, 0, nfft * sizeof *real);
    memcpy(real, window, self->job.samples * sizeof *real);
    ax_fft_kernels_for(AX_SIMD_BASELINE, AX_F64)->forward_real(plan, real, imaginary, real, 1, scratch);
    for (size_t k = 0; k < bins; k++) {
        level_bins[2 * k] = (float)real[k];
        level_bins[2 * k + 1] = (float)imaginary[k];
    }
    self->job.level_bins = level_bins;
    return AX_OK;
}

static ax_status prepare_job(ax_stage *stage, const settings *options, instance *self, const ax_layout *in,
                             size_t nfft)
{
    ax_spectrum_job *job = &self->job;
    job->samples = ax_size_min(self->along.length, nfft);
    job->is_complex = ax_dtype_is_complex(in->dtype);
    job->is_narrow = ax_dtype_of_part(in->dtype) == AX_F32;
    job->form = (ax_bin_form)options->transform;
    /* Decibels show the relative error of the weakest bin, which float32 would not hold. */
    ax_dtype precision = job->is_narrow && job->form != AX_BIN_DECIBELS ? AX_F32 : AX_F64;
    ax_dtype planned = job->is_complex ? ax_dtype_common(precision, AX_C64) : precision;
    AX_TRY(ax_spend(stage, (ax_fft_next_fast(nfft) == nfft ? 700 : 4000) * (double)nfft +
                               200 * (double)self->along.length));
    job->plan = ax_fft_plan_new(ax_derived_arena(stage), nfft, planned, ax_error_of(stage));
    const double *window =
        scaled_window(stage, options, self->along.length, nfft, in->dims[self->along.dim].axis.gain);
    AX_TRY(ax_status_of(stage));
    self->kernels = ax_spectrum_kernels_for(ax_simd_of(stage), precision);
    self->lone_kernels = ax_spectrum_kernels_for(
        ax_simd_fitting(ax_simd_of(stage), self->along.inner * ax_dtype_size(precision)), precision);
    self->computed = job->is_complex ? nfft : nfft / 2 + 1;
    AX_TRY(fit_window(stage, job, window, precision));
    return planned == AX_F32 ? find_level_bins(stage, self, window) : AX_OK;
}

static ax_status set_output(ax_stage *stage, const settings *options, instance *self, const ax_layout *in)
{
    size_t nfft = self->job.plan->length;
    self->bins = options->output == OUTPUT_FULL ? nfft : nfft / 2 + 1;
    if (options->output == OUTPUT_POSITIVE && self->job.is_complex && nfft > 1)
        self->bins -= nfft % 2;
    if (options->output == OUTPUT_NEGATIVE || (options->output == OUTPUT_FULL && options->do_fftshift))
        self->negative_bins = nfft / 2;
    const ax_dim *time = &in->dims[self->along.dim];
    double spacing = 1 / (time->axis.gain * (double)nfft);
    ax_dim frequency = {.name = options->out_axis ? options->out_axis : time->name,
                        .length = self->bins,
                        .axis = ax_linear_axis("Hz", spacing, 0 - spacing * (double)self->negative_bins)};
    ax_layout out = *in;
    out.dtype =
        self->job.form == AX_BIN_COMPLEX ? ax_dtype_common(in->dtype, AX_C64) : ax_dtype_of_part(in->dtype);
    self->in_size = ax_dtype_size(in->dtype);
    self->out_size = ax_dtype_size(out.dtype);
    ax_layout_remove_dim(&out, self->along.dim);
    AX_TRY(ax_add_dim(stage, &out, self->along.dim, "out_axis", frequency));
    ax_fact_integer(stage, "nfft", (int64_t)nfft);
    ax_fact_number(stage, "bin_spacing", spacing);
    ax_set_output(stage, 0, &out);
    return ax_status_of(stage);
}

/* Blocks of few channels are transformed side by side. */
static size_t most_joined(const instance *self)
{
    return self->along.inner < ENOUGH_CHANNELS ? JOINED_CHANNELS / self->along.inner : 1;
}

/* Each transform costs as if it had some more channels. */
static double transform_operations(const instance *self, size_t blocks)
{
    double transforms = fmax((double)blocks / (double)most_joined(self), 1);
    return ((double)(blocks * self->along.inner) + transforms * ENOUGH_CHANNELS) * self->job.plan->operations;
}

static void expect_transforms(ax_stage *stage, const instance *self)
{
    if (self->along.is_chunk_dim) {
        ax_expect_work(stage, transform_operations(self, 1), INFINITY);
        return;
    }
    size_t blocks = self->along.blocks_per_row, rows = ax_size_max(most_joined(self) / blocks, 1);
    double own = (double)(blocks * self->along.inner) * self->job.plan->operations;
    ax_expect_work(stage, own, 1);
    ax_expect_work(stage, transform_operations(self, rows * blocks) - (double)rows * own, (double)rows);
}

static ax_status configure(ax_stage *stage, const void *values, void *memory, const ax_layout *const in[])
{
    const settings *options = values;
    instance *self = memory;
    AX_TRY(ax_along_resolve(stage, in[0], axis_of(options, in[0]), &self->along));
    const ax_dim *dim = &in[0]->dims[self->along.dim];
    if (dim->axis.kind != AX_AXIS_LINEAR || !(dim->axis.gain > 0))
        return ax_fail(stage, "axis is \"%s\", but must be a dimension with a linear axis of positive gain",
                       dim->name);
    if (self->along.length == 0)
        return ax_fail(stage, "axis is \"%s\", which holds no samples", dim->name);
    self->outer = self->along.is_chunk_dim ? ax_layout_split(in[0], self->along.dim).outer : 1;
    AX_TRY(prepare_job(stage, options, self, in[0],
                       options->nfft == AX_UNSET ? self->along.length : (size_t)options->nfft));
    AX_TRY(set_output(stage, options, self, in[0]));
    ax_expect_scratch(stage, self->job.plan->scratch_bytes, 0);
    if (in[0]->width)
        expect_transforms(stage, self);
    return ax_status_of(stage);
}

/* Negates the imaginary parts among `bytes` of output. */
static void conjugate(const ax_spectrum_job *job, void *values, size_t bytes)
{
    size_t step = job->form == AX_BIN_COMPLEX ? 2 : 1;
    for (size_t i = step - 1; job->is_narrow && i < bytes / sizeof(float); i += step)
        ((float *)values)[i] *= -1;
    for (size_t i = step - 1; !job->is_narrow && i < bytes / sizeof(double); i += step)
        ((double *)values)[i] *= -1;
}

/* `spare` is for the kernel's bins, where those are not the output's own. */
static void transform(const instance *self, char *out, const void *in, size_t channels, void *scratch,
                      char *spare)
{
    const ax_spectrum_job *job = &self->job;
    size_t nfft = job->plan->length, row_bytes = channels * self->out_size;
    const ax_spectrum_kernels *kernels = channels > self->along.inner ? self->kernels : self->lone_kernels;
    kernels->run(job, spare ? spare : out, in, channels, scratch);
    for (size_t i = 0; spare && i < self->bins; i++, out += row_bytes) {
        size_t bin = i < self->negative_bins ? i + nfft - self->negative_bins : i - self->negative_bins;
        bool is_mirrored = bin >= self->computed;
        memcpy(out, spare + (is_mirrored ? nfft - bin : bin) * row_bytes, row_bytes);
        if (is_mirrored && (job->form == AX_BIN_COMPLEX || job->form == AX_BIN_IMAGINARY))
            conjugate(job, out, row_bytes);
    }
}

static ax_status transform_blocks(ax_stage *stage, const instance *self, char *out, const char *in,
                                  size_t blocks)
{
    size_t inner = self->along.inner, length = self->along.length;
    size_t in_cell = inner * self->in_size, out_cell = inner * self->out_size;
    size_t joined = ax_size_min(blocks, most_joined(self));
    bool rearranges = self->negative_bins || self->bins != self->computed;
    AX_TRY(ax_spend(stage, transform_operations(self, blocks)));
    void *scratch = ax_scratch(stage, 1, self->job.plan->scratch_bytes);
    char *spare = rearranges ? ax_scratch(stage, self->computed, joined * out_cell) : NULL;
    char *samples = joined > 1 ? ax_scratch(stage, length, joined * in_cell) : NULL;
    char *bins = joined > 1 ? ax_scratch(stage, self->bins, joined * out_cell) : NULL;
    AX_TRY(ax_status_of(stage));
    for (size_t block = 0; block < blocks; block += joined) {
        const char *from = in + block * length * in_cell;
        char *to = out + block * self->bins * out_cell;
        size_t count = ax_size_min(joined, blocks - block);
        if (count == 1) {
            transform(self, to, from, inner, scratch, spare);
            continue;
        }
        ax_transpose(samples, from, count, length, in_cell);
        transform(self, bins, samples, count * inner, scratch, spare);
        ax_transpose(to, bins, self->bins, count, out_cell);
    }
    return AX_OK;
}

static ax_status run(ax_stage *stage, const void *memory, unsigned port, const ax_chunk *in)
{
    (void)port;
    const instance *self = memory;
    ax_emission *out = ax_emit(stage, 0, in, self->along.is_chunk_dim ? 1 : in->rows);
    if (!out)
        return ax_status_of(stage);
    if (self->along.is_chunk_dim)
        out->chunk.offset = 0;
    AX_TRY(ax_keep_row_axes(stage, out, in, in->layout->dims[self->along.dim].name));
    if (in->layout->width == 0)
        return AX_OK;
    if (self->outer == 1)
        return transform_blocks(stage, self, out->data, in->data, ax_along_blocks(&self->along, in));
    size_t row_bytes = in->layout->width * self->out_size;
    void *by_bins = ax_scratch(stage, self->bins, row_bytes);
    AX_TRY(ax_status_of(stage));
    AX_TRY(transform_blocks(stage, self, by_bins, in->data, 1));
    ax_transpose(out->data, by_bins, self->bins, self->outer, row_bytes / self->outer);
    return AX_OK;
}

AX_PROCESSOR(
    spectrum, .summary = "Takes the Fourier transform along one dimension, usually of each window.",
    .details = "Any length will do; those with no prime factor above 5 are fastest. Bins are rate / nfft "
               "apart, and one-sided power is not doubled. Silence gives -inf dB. Along the chunk dimension "
               "each chunk gives one spectrum, which has no chunk dimension, and a change of length is a "
               "reset. For float32 data, rel_db is computed in float64; the other forms are computed in "
               "float32, apart from each channel's level.",
    .chunking = "if it transforms the chunk dimension",
    .keywords = AX_LIST("fft", "rfft", "psd", "periodogram"),
    .examples = AX_LIST("window(window_dur=0.064, window_shift=0.02, zero_pad_until=shift) | spectrum",
                        "window(window_dur=0.031, window_shift=0.02, zero_pad_until=none) | "
                        "spectrum(transform=raw_complex, output=full)",
                        "window(window_dur=0.03, window_shift=0.03, zero_pad_until=none) | "
                        "spectrum(transform=raw_complex) | spectrum(axis=freq, out_axis=lag, transform=real)",
                        "spectrum(transform=rel_power, nfft=50)"),
    .settings = table, .settings_size = sizeof(settings), .instance_size = sizeof(instance),
    .takes = {AX_TAKES_COMPLEX}, .state_version = 1, .key = key, .configure = configure, .run = run);
