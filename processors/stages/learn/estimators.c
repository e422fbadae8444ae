/* Estimates covariances, in float64. */
#include "stages/learn/estimators.h"

#include <string.h>

#include "array/matching.h"
#include "support/cast.h"

enum {
    RUN_LENGTH = 384
};

ax_status ax_require_epochs(ax_stage *stage, const ax_layout *in, ax_epoch_shape *shape)
{
    int channel_dim = ax_layout_channel_dim(in), sample_dim = 0;
    if (in->rank - (in->chunk_dim != AX_NO_DIM) != 2 || in->width == 0)
        return ax_fail_as(stage, AX_INVALID_ARGUMENT, "bad_layout",
                          "takes rows of samples by channels, not %s; put `epochs` or `window` before it",
                          ax_layout_summarise(in).text);
    while (sample_dim == channel_dim || sample_dim == in->chunk_dim)
        sample_dim++;
    *shape =
        (ax_epoch_shape){channel_dim, sample_dim, in->dims[channel_dim].length, in->dims[sample_dim].length};
    if (shape->channels > AX_MOST_COVARYING)
        return ax_fail(stage, "takes up to %d channels, not %zu", AX_MOST_COVARYING, shape->channels);
    return AX_OK;
}

void ax_read_epoch(const ax_stage *stage, const ax_epoch_shape *shape, ax_dtype dtype, const void *epoch,
                   double *samples, double *spare)
{
    bool is_by_channel = shape->channel_dim < shape->sample_dim;
    ax_convert(stage, AX_F64, is_by_channel ? spare : samples, dtype, epoch,
               shape->samples * shape->channels);
    if (is_by_channel)
        ax_transpose(samples, spare, shape->channels, shape->samples, sizeof *samples);
}

/* Takes `row` off each row, and gives the columns' sums. A row may be too short for a kernel, so it takes a
 * run of them at a time, from as many copies of `row`. */
static void take_off(const ax_stage *stage, double *samples, size_t count, const double *row, size_t columns,
                     double *sums)
{
    const ax_matrix_kernels *kernels = ax_algebra_kernels(stage);
    size_t run = ax_size_max(RUN_LENGTH / columns, 1) * columns;
    double copies[AX_MOST_COVARYING], partial[AX_MOST_COVARYING];
    for (size_t at = 0; at < run; at += columns)
        memcpy(copies + at, row, columns * sizeof *row);
    memset(partial, 0, run * sizeof *partial);
    for (size_t at = 0; at < count; at += run) {
        kernels->add_scaled(samples + at, -1, copies, ax_size_min(run, count - at));
        if (sums)
            kernels->add_scaled(partial, 1, samples + at, ax_size_min(run, count - at));
    }
    for (size_t at = 0; sums && at < run; at += columns)
        kernels->add_scaled(sums, 1, partial + at, columns);
}

void ax_centre_columns(const ax_stage *stage, double *samples, size_t rows, size_t columns, double *means)
{
    double first[AX_MOST_COVARYING];
    memcpy(first, samples, columns * sizeof *first);
    memset(means, 0, columns * sizeof *means);
    take_off(stage, samples, rows * columns, first, columns, means);
    for (size_t i = 0; i < columns; i++)
        means[i] /= (double)rows;
    take_off(stage, samples, rows * columns, means, columns, NULL);
    for (size_t i = 0; i < columns; i++)
        means[i] += first[i];
}

void ax_mean_products(const ax_stage *stage, double *out, const double *samples, size_t rows, size_t columns,
                      double divisor)
{
    memset(out, 0, columns * columns * sizeof *out);
    ax_algebra_kernels(stage)->add_product(&(ax_product){out, columns, ax_transposed(samples, columns),
                                                         ax_as_stored(samples, columns), columns, rows,
                                                         columns, true});
    for (size_t i = 0; i < columns * columns; i++)
        out[i] /= divisor;
    ax_mirror(out, columns);
}

static double mean_variance(const double *covariance, size_t size)
{
    double trace = 0;
    for (size_t i = 0; i < size; i++)
        trace += covariance[i * size + i];
    return trace / (double)size;
}

/* The squared norm of C - level I. */
static double distance_from(const double *covariance, size_t size, double level)
{
    double sum = 0;
    for (size_t row = 0; row < size; row++) {
        for (size_t column = 0; column < size; column++) {
            double difference = covariance[row * size + column] - (row == column ? level : 0);
            sum += difference * difference;
        }
    }
    return sum;
}

double ax_ledoit_wolf_shrinkage(const double *covariance, size_t size, double count, double fourth_moment)
{
    double error = (fourth_moment - distance_from(covariance, size, 0)) / count;
    double spread = distance_from(covariance, size, mean_variance(covariance, size));
    return spread > 0 ? fmin(fmax(error / spread, 0), 1) : 0;
}

double ax_oas_shrinkage(const double *covariance, size_t size, double count)
{
    double level = mean_variance(covariance, size), trace = level * (double)size;
    double spread = distance_from(covariance, size, level);
    return fmin((distance_from(covariance, size, 0) + trace * trace) / ((count + 1) * spread), 1);
}

void ax_shrink(double *covariance, size_t size, double shrinkage)
{
    double level = mean_variance(covariance, size);
    for (size_t i = 0; shrinkage != 0 && i < size * size; i++)
        covariance[i] = (1 - shrinkage) * covariance[i] + (i % (size + 1) == 0 ? shrinkage * level : 0);
}
