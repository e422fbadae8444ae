/* Subtracts references that are made of chosen channels, in float64. */
#include "numerics/kernels/montage.h"
#include "numerics/kernels/vector.h"

enum {
    TILE = AX_MONTAGE_TILE_ROWS
};

static void subtract_listed(const ax_montage_rows *rows, ax_neighbour_list reference)
{
    for (size_t row = 0; row < rows->rows; row++) {
        const ax_real *in = (const ax_real *)rows->in + row * rows->width;
        ax_real *out = (ax_real *)rows->out + row * rows->width;
        double sum = 0;
        for (size_t i = 0; i < reference.count; i++)
            sum += in[reference.members[i]];
        double mean = sum / (double)reference.count;
        for (size_t at = 0; at < rows->width; at += AX_WIDE_LANES)
            ax_narrow(out + at, ax_widen(in + at, rows->width - at) - mean, rows->width - at);
    }
}

static void subtract_pairs(const ax_montage_rows *rows, const size_t *pairs, size_t count)
{
    ax_real *out = rows->out;
    for (size_t row = 0; row < rows->rows; row++) {
        const ax_real *in = (const ax_real *)rows->in + row * rows->width;
        for (size_t i = 0; i < count; i++)
            *out++ = in[pairs[2 * i]] - in[pairs[2 * i + 1]];
    }
}

/* `tile` has a row for each channel, with time along it. */
static void find_means(double means[TILE], const ax_real *tile, ax_neighbour_list list)
{
    for (size_t at = 0; at < TILE; at += AX_WIDE_LANES) {
        ax_wide sum = {0}, count = {0};
        for (size_t i = 0; i < list.count; i++) {
            ax_wide samples = ax_widen(tile + list.members[i] * TILE + at, AX_WIDE_LANES);
            ax_wide_mask finite = ax_wide_finite(samples);
            sum += ax_wide_select(finite, samples, ax_wide_splat(0));
            count += ax_wide_select(finite, ax_wide_splat(1), ax_wide_splat(0));
        }
        ax_wide_store(means + at, sum / count, AX_WIDE_LANES);
    }
}

static void find_medians(double medians[TILE], const ax_real *tile, ax_neighbour_list list, size_t rows,
                         ax_real *gathered)
{
    for (size_t i = 0; i < list.count; i++) {
        for (size_t at = 0; at < rows; at += AX_LANES) {
            ax_vec samples = ax_load(tile + list.members[i] * TILE + at, AX_LANES);
            ax_store(gathered + i * rows + at, ax_select(ax_finite(samples), samples, ax_splat(NAN)),
                     rows - at);
        }
    }
    AX_VARIANT(column_median, AX_LEVEL, AX_REAL_BITS)
        .find(medians, gathered, list.count, rows, true, gathered + list.count * TILE);
}

static void subtract_neighbours(const ax_montage_rows *job, const ax_neighbours *neighbours, bool by_median,
                                void *scratch)
{
    size_t width = job->width;
    ax_real *tile = scratch;
    for (size_t first = 0; first < job->rows; first += TILE) {
        size_t rows = job->rows - first < TILE ? job->rows - first : TILE;
        const ax_real *in = (const ax_real *)job->in + first * width;
        ax_real *out = (ax_real *)job->out + first * width;
        for (size_t channel = 0; channel < width; channel++) {
            for (size_t row = 0; row < TILE; row++)
                tile[channel * TILE + row] = row < rows ? in[row * width + channel] : 0;
        }
        for (size_t channel = 0; channel < width; channel++) {
            ax_neighbour_list list = neighbours->lists[channel];
            double reference[TILE] = {0};
            if (list.count > 0 && by_median)
                find_medians(reference, tile, list, rows, tile + width * TILE);
            else if (list.count > 0)
                find_means(reference, tile, list);
            for (size_t row = 0; row < rows; row++)
                out[row * width + channel] = (ax_real)(tile[channel * TILE + row] - reference[row]);
        }
    }
}

static void interpolate(const ax_montage_rows *rows, size_t channel, ax_neighbour_list donors,
                        const double *weights)
{
    for (size_t row = 0; row < rows->rows; row++) {
        const ax_real *in = (const ax_real *)rows->in + row * rows->width;
        double sum = 0;
        for (size_t i = 0; i < donors.count; i++)
            sum = ax_scalar_fma(weights[i], in[donors.members[i]], sum);
        ((ax_real *)rows->out)[row * rows->width + channel] = isfinite(sum) ? (ax_real)sum : NAN;
    }
}

AX_KERNELS(montage) = {.subtract_listed = subtract_listed,
                       .subtract_pairs = subtract_pairs,
                       .subtract_neighbours = subtract_neighbours,
                       .interpolate = interpolate};
