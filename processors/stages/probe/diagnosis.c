/* A dead channel lacks the signal that its neighbours share, a noisy one has too much of it or too much power
 * at high frequencies, and channels outside the brain lack it together. */
#include "stages/probe/diagnosis.h"

#include <string.h>

#include "numerics/kernels/column_median.h"
#include "support/delay_line.h"

#define BLOCK_SECONDS 0.3
#define WINDOW_SECONDS 0.01
#define HIGH_BAND 0.8 /* of the Nyquist frequency */

enum {
    TREND_REACH = 5, /* channels on each side */
    LEAST_WINDOW_ROWS = 4,
    MOST_BLOCK_ROWS = 1 << 22,
    TILE_ROWS = 32,
};

ax_status ax_diagnosis_open(ax_stage *stage, ax_diagnosis *self)
{
    double rate = ax_require_rate(stage, self->layout), window = floor(ax_snap_count(WINDOW_SECONDS * rate));
    if (!(window >= LEAST_WINDOW_ROWS && BLOCK_SECONDS * rate <= MOST_BLOCK_ROWS))
        return ax_fail(stage,
                       "finds bad channels at rates from %g Hz to %.3g Hz, but its input has %g Hz; give "
                       "bad_channels instead",
                       LEAST_WINDOW_ROWS / WINDOW_SECONDS, MOST_BLOCK_ROWS / BLOCK_SECONDS, rate);
    self->rows = (size_t)ax_snap_count(BLOCK_SECONDS * rate);
    AX_TRY(ax_periodograms_open(stage, &self->periodograms, self->layout, AX_WINDOW_HANN, (size_t)window));
    size_t rows_of_sums = self->periodograms.bins + 2 * (size_t)TILE_ROWS;
    ax_expect_scratch(stage, rows_of_sums * self->layout->width * sizeof(double), 0);
    return AX_OK;
}

/* Windows overlap by half. */
static size_t window_step(const ax_diagnosis *self)
{
    return self->periodograms.length - self->periodograms.length / 2;
}

static size_t count_windows(const ax_diagnosis *self)
{
    return (self->rows - self->periodograms.length) / window_step(self) + 1;
}

static double coherence_operations(const ax_diagnosis *self, size_t channels)
{
    return 60 * (double)self->rows * (double)(channels + 8);
}

double ax_diagnosis_operations(const ax_diagnosis *self)
{
    return (double)count_windows(self) * self->periodograms.operations +
           coherence_operations(self, self->layout->width);
}

static double *zeros(ax_stage *stage, size_t count)
{
    double *values = ax_scratch(stage, count, sizeof *values);
    return values ? memset(values, 0, count * sizeof *values) : NULL;
}

static const double *high_band_powers(ax_stage *stage, const ax_diagnosis *self, const void *block)
{
    const ax_periodograms *periodograms = &self->periodograms;
    size_t width = self->layout->width, length = periodograms->length, step = window_step(self);
    size_t windows = count_windows(self);
    size_t first =
        ax_size_min((size_t)ax_snap_count(HIGH_BAND * (double)length / 2) + 1, periodograms->bins - 1);
    double *sums = zeros(stage, periodograms->bins * width), *powers = zeros(stage, width);
    if (!powers || ax_periodograms_add(stage, periodograms, sums, block, windows, step) != AX_OK)
        return NULL;
    for (size_t bin = first; bin < periodograms->bins; bin++) {
        double scale =
            ax_periodograms_density(periodograms, bin) / (double)(windows * (periodograms->bins - first));
        for (size_t i = 0; i < width; i++)
            powers[i] += scale * sums[bin * width + i];
    }
    return powers;
}

/* One shank of a block, with its channels in the order of depth. */
typedef struct {
    const size_t *channels;
    size_t count;
    const void *block;
} shank;

/* Reads rows of a shank as float64, less `levels`. */
static void read_rows(const ax_diagnosis *self, const shank *part, size_t first, size_t rows,
                      const double *levels, double *out)
{
    bool is_narrow = self->layout->dtype == AX_F32;
    for (size_t row = first; row < first + rows; row++) {
        for (size_t i = 0; i < part->count; i++) {
            size_t at = row * self->layout->width + part->channels[i];
            *out++ = (is_narrow ? ((const float *)part->block)[at] : ((const double *)part->block)[at]) -
                     levels[i];
        }
    }
}

/* Each channel's slope on the median, or NULL if that is flat or memory fails. */
static const double *find_coherences(ax_stage *stage, const ax_diagnosis *self, const shank *part)
{
    size_t count = part->count;
    double *means = zeros(stage, count), *slopes = zeros(stage, count),
           *tile = zeros(stage, TILE_ROWS * count);
    double *scratch = zeros(stage, 3 * count + AX_MEDIAN_SLACK), medians[TILE_ROWS], sum = 0, squares = 0;
    if (ax_spend(stage, coherence_operations(self, count)) != AX_OK)
        return NULL;
    for (size_t row = 0; row < self->rows; row++) {
        read_rows(self, part, row, 1, slopes, tile);
        for (size_t i = 0; i < count; i++)
            means[i] += tile[i] * (1 / (double)self->rows);
    }
    const ax_channel_group all = {&(ax_channel_run){0, count, true}, 1, count};
    for (size_t first = 0; first < self->rows; first += TILE_ROWS) {
        size_t rows = ax_size_min(self->rows - first, TILE_ROWS);
        read_rows(self, part, first, rows, means, tile);
        ax_rereference_kernels_for(ax_simd_of(stage), AX_F64)
            ->find_medians(&all, medians, tile, rows, count, scratch);
        for (size_t row = 0; row < rows; row++) {
            sum += medians[row];
            squares += medians[row] * medians[row];
            for (size_t i = 0; i < count; i++)
                slopes[i] += tile[row * count + i] * medians[row];
        }
    }
    double energy = squares - sum * sum / (double)self->rows;
    for (size_t i = 0; i < count; i++)
        slopes[i] /= energy;
    return energy > 0 ? slopes : NULL;
}

static ax_status judge_shank(ax_stage *stage, const ax_diagnosis *self, const shank *part,
                             const double *powers, ax_channel_verdict *verdicts)
{
    const ax_channel_limits *limits = &self->limits;
    const double *coherences = find_coherences(stage, self, part);
    void *workspace = ax_scratch(stage, 1, ax_column_median_workspace(2 * TREND_REACH + 1));
    AX_TRY(ax_status_of(stage));
    bool is_outside = true;
    for (size_t i = part->count; coherences && i-- > 0;) {
        size_t first = ax_size_excess(i, TREND_REACH), end = ax_size_min(i + TREND_REACH + 1, part->count);
        size_t channel = part->channels[i];
        double trend;
        ax_column_median_kernels_for(ax_simd_of(stage), AX_F64)
            ->find(&trend, coherences + first, end - first, 1, true, workspace);
        double excess = coherences[i] - trend;
        is_outside = is_outside && trend - 1 < limits->outside;
        verdicts[channel] = is_outside                                                  ? AX_CHANNEL_OUTSIDE
                            : powers[channel] > limits->power || excess > limits->noisy ? AX_CHANNEL_NOISY
                            : excess >= limits->dead                                    ? AX_CHANNEL_GOOD
                                                                                        : AX_CHANNEL_DEAD;
    }
    return AX_OK;
}

ax_status ax_diagnose(ax_stage *stage, const ax_diagnosis *self, const void *block,
                      ax_channel_verdict *verdicts)
{
    const ax_probe *probe = self->probe;
    const void *mark = ax_scratch_mark(stage);
    const double *powers = high_band_powers(stage, self, block);
    AX_TRY(ax_status_of(stage));
    for (size_t i = 0; i < probe->channels; i++)
        verdicts[i] = AX_CHANNEL_UNKNOWN;
    for (size_t i = 0; i < probe->shank_count; i++) {
        shank part = {probe->by_depth + probe->shanks[i], probe->shanks[i + 1] - probe->shanks[i], block};
        AX_TRY(judge_shank(stage, self, &part, powers, verdicts));
    }
    ax_scratch_release(stage, mark);
    return AX_OK;
}
