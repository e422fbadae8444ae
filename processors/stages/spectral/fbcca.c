/* Scores frequencies by the canonical correlation of a window's channels with sinusoids. */
#include <string.h>

#include "stages/spectral/canonical.h"
#include "stages/spectral/fbcca_settings.h"
#include "support/along.h"
#include "support/labels.h"

/* What is left of a signal that depends on others is rounding, which stays well under these. */
#define FLOAT64_TOLERANCE 1e-9
#define FLOAT32_TOLERANCE 1e-5

typedef struct {
    AX_FBCCA_MEMBERS;
} settings;

typedef struct {
    const settings *options;
    const ax_matrix_kernels *kernels;
    int time_dim, ch_dim, band_dim;
    bool takes_whole_chunk;
    size_t trials, bands, channels, samples; /* a row's shape, in the order that it is worked on */
    size_t steps[AX_MAX_RANK];               /* between a row's elements along each dimension */
    size_t *trial_starts;
    size_t used; /* of the samples */
    ax_signals *references;
} instance;

static const ax_setting table[] = {
    AX_FBCCA_SETTINGS(settings),
    {0},
};

static ax_status check(ax_stage *stage, const void *values)
{
    const ax_numbers *freqs = &((const settings *)values)->freqs;
    if (freqs->rank != 1 || freqs->count == 0)
        return ax_fail(stage, "freqs must be a list of at least one frequency");
    return AX_OK;
}

static void key(const void *values, unsigned port, const ax_layout *in, ax_state_key *state_key)
{
    (void)port;
    ax_along_key(in, ((const settings *)values)->time_dim, state_key);
}

static ax_status find_dims(ax_stage *stage, instance *self, const ax_layout *in)
{
    const settings *options = self->options;
    self->time_dim = ax_require_dim(stage, in, "time_dim", options->time_dim);
    self->ch_dim = ax_require_dim(stage, in, "ch_dim", options->ch_dim);
    self->band_dim = options->filterbank_dim
                         ? ax_require_dim(stage, in, "filterbank_dim", options->filterbank_dim)
                         : AX_NO_DIM;
    AX_TRY(ax_status_of(stage));
    if (self->time_dim == self->ch_dim || self->band_dim == self->time_dim || self->band_dim == self->ch_dim)
        return ax_fail(stage, "time_dim, ch_dim and filterbank_dim must differ");
    if (self->ch_dim == in->chunk_dim || (options->filterbank_dim && self->band_dim == in->chunk_dim))
        return ax_fail(stage, "neither ch_dim nor filterbank_dim may be the chunk dimension");
    self->takes_whole_chunk = self->time_dim == in->chunk_dim;
    if (self->takes_whole_chunk && !in->chunk_dim_guessed)
        return ax_fail(stage,
                       "time_dim is the chunk dimension \"%s\"; put window first, or use streaming_fbcca",
                       options->time_dim);
    if (self->takes_whole_chunk)
        ax_mark_chunk_sensitive(stage);
    self->samples = self->takes_whole_chunk ? ax_chunk_rows(stage) : in->dims[self->time_dim].length;
    self->channels = in->dims[self->ch_dim].length;
    self->bands = options->filterbank_dim ? in->dims[self->band_dim].length : 1;
    return AX_OK;
}

static bool is_consumed(const instance *self, int dim)
{
    return dim == self->time_dim || dim == self->ch_dim || dim == self->band_dim;
}

/* A trial is one entry of the dimensions that remain. */
static ax_status find_trials(ax_stage *stage, instance *self, const ax_layout *in)
{
    self->trials = 1;
    for (int dim = 0; dim < in->rank; dim++) {
        self->steps[dim] = dim == in->chunk_dim ? in->width : ax_layout_split(in, dim).inner;
        if (dim != in->chunk_dim && !is_consumed(self, dim))
            self->trials = ax_size_multiply(self->trials, in->dims[dim].length);
    }
    self->trial_starts = ax_derived(stage, self->trials, sizeof *self->trial_starts);
    AX_TRY(ax_status_of(stage));
    size_t filled = 1;
    for (int dim = in->rank - 1; self->trials > 0 && dim >= 0; dim--) {
        size_t length = dim == in->chunk_dim || is_consumed(self, dim) ? 1 : in->dims[dim].length;
        for (size_t i = filled; i < filled * length; i++)
            self->trial_starts[i] = self->trial_starts[i - filled] + self->steps[dim];
        filled *= length;
    }
    return AX_OK;
}

/* Seconds from the first sample to each. Also decides how many are used. */
static const double *find_times(ax_stage *stage, instance *self, const ax_dim *dim)
{
    const ax_column *column = ax_dim_coords(dim) ? ax_coords_column(ax_dim_coords(dim), "") : NULL;
    if (dim->axis.kind != AX_AXIS_LINEAR && (!column || column->dtype == AX_TEXT)) {
        ax_fail(stage, "time_dim is \"%s\", which has no axis of times", dim->name);
        return NULL;
    }
    double *times = ax_scratch(stage, self->samples, sizeof *times), nearest = INFINITY;
    self->used = self->samples;
    for (size_t i = 0; times && i < self->samples; i++) {
        times[i] = column ? ax_dtype_read(column->dtype, column->values, i) -
                                ax_dtype_read(column->dtype, column->values, 0)
                          : dim->axis.gain * (double)i;
        double distance = fabs(times[i] + (column ? 0 : dim->axis.offset) - self->options->max_int_time);
        if (self->options->max_int_time > 0 && distance < nearest) {
            nearest = distance;
            self->used = i;
        }
    }
    return times;
}

static ax_status build_references(ax_stage *stage, instance *self, const ax_dim *dim)
{
    const ax_numbers *freqs = &self->options->freqs;
    const double *times = find_times(stage, self, dim);
    size_t count = 2 * (size_t)self->options->harmonics, used = self->used, pitch = ax_signal_pitch(used);
    AX_TRY(ax_status_of(stage));
    AX_TRY(ax_spend(stage,
                    (double)freqs->count * (double)count * ((double)used + 100) * (100 + 4 * (double)count)));
    self->references = ax_derived(stage, freqs->count, sizeof *self->references);
    for (size_t target = 0; target < freqs->count; target++) {
        double *values = ax_derived(stage, ax_size_multiply(count, pitch), sizeof *values);
        AX_TRY(ax_status_of(stage));
        for (size_t harmonic = 1; 2 * harmonic <= count; harmonic++) {
            double *sines = values + 2 * (harmonic - 1) * pitch, *cosines = sines + pitch;
            for (size_t i = 0; i < used; i++) {
                double turns = (double)harmonic * freqs->values[target] * times[i];
                sines[i] = sin(2 * M_PI * (turns - rint(turns)));
                cosines[i] = cos(2 * M_PI * (turns - rint(turns)));
            }
        }
        self->references[target] = (ax_signals){values, count, used};
        ax_orthonormalise(self->kernels, &self->references[target], FLOAT64_TOLERANCE);
    }
    return AX_OK;
}

static double trial_operations(const instance *self)
{
    double channels = (double)self->channels + 1, length = (double)self->used + 200;
    double sinusoids = 2 * (double)self->options->harmonics * (double)self->options->freqs.count;
    return (double)ax_size_max(self->bands, 1) *
           (channels * length * (4 * channels + 50) + sinusoids * (channels * length + 20000));
}

static ax_status configure(ax_stage *stage, const void *values, void *memory, const ax_layout *const in[])
{
    const settings *options = values;
    instance *self = memory;
    self->options = options;
    self->kernels = ax_matrix_kernels_for(ax_simd_of(stage), AX_F64);
    AX_TRY(find_dims(stage, self, in[0]));
    AX_TRY(find_trials(stage, self, in[0]));
    AX_TRY(build_references(stage, self, &in[0]->dims[self->time_dim]));
    ax_layout out = *in[0];
    for (int dim = out.rank - 1; dim >= 0; dim--) {
        if (is_consumed(self, dim))
            ax_layout_remove_dim(&out, dim);
    }
    const ax_coords *freqs = ax_coords_list(ax_arena_of(stage), options->target_freq_dim, "", AX_F64,
                                            options->freqs.values, options->freqs.count, ax_error_of(stage));
    AX_TRY(ax_status_of(stage));
    ax_dim targets = {
        .name = options->target_freq_dim, .length = options->freqs.count, .axis = ax_coordinate_axis(freqs)};
    AX_TRY(ax_add_dim(stage, &out, out.rank, "target_freq_dim", targets));
    ax_spend_per_row(stage, (double)self->trials * trial_operations(self) /
                                (self->takes_whole_chunk ? (double)self->samples : 1));
    ax_fact_integer(stage, "samples_used", (int64_t)self->used);
    ax_set_output(stage, 0, &out);
    return ax_status_of(stage);
}

static void read_channels(const instance *self, const ax_chunk *in, size_t start, double *values)
{
    size_t time_step = self->steps[self->time_dim];
    for (size_t channel = 0; channel < self->channels; channel++, values += ax_signal_pitch(self->used)) {
        size_t first = start + channel * self->steps[self->ch_dim];
        for (size_t i = 0; in->layout->dtype == AX_F32 && i < self->used; i++)
            values[i] = ((const float *)in->data)[first + i * time_step];
        for (size_t i = 0; in->layout->dtype == AX_F64 && i < self->used; i++)
            values[i] = ((const double *)in->data)[first + i * time_step];
    }
}

static void softmax(double *scores, size_t count, double beta)
{
    double peak = -INFINITY, sum = 0;
    for (size_t i = 0; i < count; i++)
        peak = fmax(peak, beta * scores[i]);
    for (size_t i = 0; i < count; i++) {
        scores[i] = exp(beta * scores[i] - peak);
        sum += scores[i];
    }
    for (size_t i = 0; i < count; i++)
        scores[i] /= sum;
}

/* `scratch` holds the channels' samples, and then what ax_squared_correlation needs. */
static void score_trial(const instance *self, const ax_chunk *in, size_t start, double *scores,
                        double *scratch)
{
    size_t targets = self->options->freqs.count;
    memset(scores, 0, targets * sizeof *scores);
    for (size_t band = 0; band < self->bands; band++) {
        ax_signals channels = {scratch, self->channels, self->used};
        read_channels(self, in, start + (band ? band * self->steps[self->band_dim] : 0), scratch);
        bool has_data = ax_orthonormalise(
            self->kernels, &channels, in->layout->dtype == AX_F32 ? FLOAT32_TOLERANCE : FLOAT64_TOLERANCE);
        double weight = has_data ? pow((double)band + 1, -1.25) + 0.25 : NAN;
        for (size_t i = 0; i < targets; i++)
            scores[i] +=
                weight * ax_squared_correlation(self->kernels, channels, self->references[i],
                                                scratch + self->channels * ax_signal_pitch(self->used));
    }
    if (self->options->softmax_beta != 0)
        softmax(scores, targets, self->options->softmax_beta);
}

static ax_status run(ax_stage *stage, const void *memory, unsigned port, const ax_chunk *in)
{
    (void)port;
    const instance *self = memory;
    size_t rows = self->takes_whole_chunk ? 1 : in->rows, targets = self->options->freqs.count;
    size_t sinusoids = 2 * (size_t)self->options->harmonics;
    ax_emission *out = ax_emit(stage, 0, in, rows);
    double *scores = ax_scratch(stage, targets, sizeof *scores);
    double *scratch = ax_scratch(
        stage, self->channels * ax_signal_pitch(self->used) + sinusoids * (self->channels + sinusoids + 2),
        sizeof *scratch);
    AX_TRY(ax_status_of(stage));
    ax_dtype dtype = in->layout->dtype;
    for (size_t i = 0; i < rows * self->trials; i++) {
        score_trial(self, in, i / self->trials * in->layout->width + self->trial_starts[i % self->trials],
                    scores, scratch);
        ax_dtype_convert(dtype, (char *)out->data + i * targets * ax_dtype_size(dtype), AX_F64, scores,
                         targets);
    }
    if (self->takes_whole_chunk)
        out->chunk.offset = 0;
    ax_chunk kept = *in;
    for (int dim = 0; dim < in->layout->rank; dim++) {
        if (is_consumed(self, dim)) {
            AX_TRY(ax_keep_row_axes(stage, out, &kept, in->layout->dims[dim].name));
            kept = out->chunk;
        }
    }
    return AX_OK;
}

AX_PROCESSOR(
    fbcca, .summary = "Scores SSVEP frequencies in each window by canonical correlation.",
    .details = "A frequency's score is the squared correlation between the best mix of the channels and the "
               "best mix of its harmonics, weighted and summed over sub-bands. It computes in float64. A "
               "channel that is flat, not finite, or a mix of the others (as after a common average) is left "
               "out; with no finite channel the scores are NaN.",
    .chunking = "if time_dim is taken for the chunk dimension, where none is declared",
    .examples = AX_LIST("window(window_dur=0.2, window_shift=0.1, zero_pad_until=none) | "
                        "fbcca(time_dim=time, ch_dim=ch, freqs=[12, 15, 20], harmonics=2)"),
    .settings = table, .settings_size = sizeof(settings), .instance_size = sizeof(instance),
    .stateless = true, .state_version = 1, .check = check, .key = key, .configure = configure, .run = run);
