/* Screens whole vectors against the thresholds, and judges the few samples that pass one at a time. */
#include "numerics/kernels/spikes.h"
#include "numerics/kernels/vector.h"

/* The upper quartile of a standard normal distribution. */
#define DEVIATIONS_IN_A_MAD 0.6744897501960817

/* A sample's size as a multiple of its threshold if it is a peak, and otherwise 0. */
AX_INLINE double height_of(const ax_spike_job *job, const ax_real *sample, size_t channel)
{
    ax_real before = *(sample - job->width), now = *sample, after = sample[job->width];
    bool turns = now < 0 ? job->takes_negative && now < before && now <= after
                         : job->takes_positive && now > before && now >= after;
    double size = fabs((double)now);
    return turns && size >= job->thresholds[channel] && size < INFINITY ? size / job->thresholds[channel] : 0;
}

AX_INLINE bool has_rival(const ax_spike_job *job, const ax_real *row, ax_neighbour_list neighbours,
                         double height, bool wins_ties)
{
    const ax_real *screen = job->screen;
    for (size_t i = 0; i < neighbours.count; i++) {
        size_t channel = neighbours.members[i];
        if (__builtin_expect(AX_BY_TYPE(fabsf, fabs)(row[channel]) < screen[channel], true))
            continue;
        double other = height_of(job, row + channel, channel);
        if (other > height || (wins_ties && other == height))
            return true;
    }
    return false;
}

/* Looks at the nearest rows first, where a peak that is no spike soon meets its rival. */
static bool is_spike(const ax_spike_job *job, const ax_real *row, size_t channel, size_t *comparisons)
{
    double height = height_of(job, row + channel, channel);
    ax_neighbour_list neighbours = job->neighbours->lists[channel];
    if (height == 0)
        return false;
    for (size_t distance = 0; distance <= job->reach; distance++) {
        *comparisons += 2 * neighbours.count;
        if (has_rival(job, row + distance * job->width, neighbours, height, false) ||
            (distance > 0 && has_rival(job, row - distance * job->width, neighbours, height, true)))
            return false;
    }
    return true;
}

/* Clears a vector of output, and returns a bit for each of its samples that passes the screen. */
AX_INLINE unsigned screen_vector(ax_real *out, const ax_real *in, const ax_real *screen, size_t lanes)
{
    ax_vec sizes = (ax_vec)((ax_mask)ax_load(in, lanes) & AX_BY_TYPE(INT32_MAX, INT64_MAX));
    ax_store(out, ax_splat(0), lanes);
    return ax_bits_at_least(sizes, ax_load(screen, lanes)) & ((1U << lanes) - 1);
}

static size_t find(const ax_spike_job *job)
{
    enum {
        GROUP = 32 /* channels whose bits share a word */
    };
    const ax_real *screen = job->screen;
    size_t width = job->width, comparisons = 0;
    for (size_t row = 0; row < job->rows; row++) {
        const ax_real *in = (const ax_real *)job->in + row * width;
        ax_real *out = (ax_real *)job->out + row * width;
        for (size_t first = 0; first < width; first += GROUP) {
            uint32_t passed = 0;
            if (first + GROUP <= width) {
#pragma GCC unroll 16
                for (size_t i = 0; i < GROUP; i += AX_LANES)
                    passed |= screen_vector(out + first + i, in + first + i, screen + first + i, AX_LANES)
                              << i;
            } else {
                for (size_t at = first; at < width; at += AX_LANES)
                    passed |= screen_vector(out + at, in + at, screen + at,
                                            width - at < AX_LANES ? width - at : AX_LANES)
                              << (at - first);
            }
            for (; passed; passed &= passed - 1) {
                size_t channel = first + (size_t)__builtin_ctz(passed);
                if (is_spike(job, in, channel, &comparisons))
                    out[channel] = in[channel];
            }
        }
    }
    return comparisons;
}

static double measure_noise(const void *in, size_t rows, size_t width, void *scratch)
{
    const ax_column_median_kernels *medians = &AX_VARIANT(column_median, AX_LEVEL, AX_REAL_BITS);
    ax_real *samples = (ax_real *)((char *)scratch + ax_column_median_workspace(rows));
    double median, deviation;
    for (size_t row = 0; row < rows; row++)
        samples[row] = ((const ax_real *)in)[row * width];
    medians->find(&median, samples, rows, 1, true, scratch);
    for (size_t row = 0; row < rows; row++)
        samples[row] = (ax_real)fabs(samples[row] - median);
    medians->find(&deviation, samples, rows, 1, true, scratch);
    return deviation / DEVIATIONS_IN_A_MAD;
}

AX_KERNELS(spikes) = {.find = find, .measure_noise = measure_noise};
