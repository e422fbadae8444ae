/* Screens whole vectors against the thresholds, and marks the groups of channels in each row where any sample
 * passes. Those are few, and only they are looked at one sample at a time. */
#include "numerics/kernels/spikes.h"
#include "numerics/kernels/vector.h"

/* The upper quartile of a standard normal distribution. */
#define DEVIATIONS_IN_A_MAD 0.6744897501960817

enum {
    GROUP = 32, /* channels that share a mark */
    MARKS = 64, /* in a row; further groups share them in turn */
    PREFETCHED_ROWS = 6,
};

typedef int16_t short_vector __attribute__((vector_size(AX_VECTOR_BYTES)));

AX_INLINE double sample_at(const void *samples, bool is_int16, ptrdiff_t index)
{
    return is_int16 ? (double)((const int16_t *)samples)[index] : (double)((const ax_real *)samples)[index];
}

AX_INLINE uint64_t mark_of(size_t channel)
{
    return (uint64_t)1 << (channel / GROUP % MARKS);
}

AX_INLINE bool any_short_passes(const int16_t *in, const int16_t *floors, const int16_t *ceilings)
{
    short_vector passed = {0}, samples, low, high;
#pragma GCC unroll 4
    for (size_t i = 0; i < GROUP; i += sizeof passed / sizeof *in) {
        memcpy(&samples, in + i, sizeof samples);
        memcpy(&low, floors + i, sizeof low);
        memcpy(&high, ceilings + i, sizeof high);
        passed |= (samples < low) | (samples > high);
    }
    return ax_any((ax_mask)passed);
}

AX_INLINE bool any_real_passes(const ax_real *in, const ax_real *floors, const ax_real *ceilings)
{
    unsigned passed = 0;
#pragma GCC unroll 16
    for (size_t i = 0; i < GROUP; i += AX_LANES) {
        ax_vec samples = ax_load(in + i, AX_LANES);
        passed |= ax_bits_at_least(ax_load(floors + i, AX_LANES), samples) |
                  ax_bits_at_least(samples, ax_load(ceilings + i, AX_LANES));
    }
    return passed != 0;
}

/* `start` is the index of the row's first sample, here and below. */
AX_INLINE bool passes(const ax_spike_job *job, bool is_int16, ptrdiff_t start, size_t channel)
{
    if (is_int16) {
        const int16_t *screen = job->screen, sample = ((const int16_t *)job->in + start)[channel];
        return (sample < screen[channel]) | (sample > screen[job->width + channel]);
    }
    const ax_real *screen = job->screen, sample = ((const ax_real *)job->in + start)[channel];
    return (sample <= screen[channel]) | (sample >= screen[job->width + channel]);
}

AX_INLINE uint64_t mark_row(const ax_spike_job *job, bool is_int16, ptrdiff_t start, size_t ahead)
{
    uint64_t marks = 0, mark = 1;
    size_t at = 0;
    for (; at + GROUP <= job->width; at += GROUP, mark = mark << 1 | mark >> (MARKS - 1)) {
        const int16_t *shorts = (const int16_t *)job->in + (is_int16 ? start + (ptrdiff_t)at : 0);
        const ax_real *reals = (const ax_real *)job->in + (is_int16 ? 0 : start + (ptrdiff_t)at);
        __builtin_prefetch(is_int16 ? (const void *)(shorts + ahead) : reals + ahead);
        const int16_t *short_screen = (const int16_t *)job->screen + at;
        bool any = is_int16 ? any_short_passes(shorts, short_screen, short_screen + job->width)
                            : any_real_passes(reals, (const ax_real *)job->screen + at,
                                              (const ax_real *)job->screen + job->width + at);
        marks |= any ? mark : 0;
    }
    for (; at < job->width; at++)
        marks |= passes(job, is_int16, start, at) ? mark : 0;
    return marks;
}

/* A sample's size as a multiple of its threshold if it is a peak, and otherwise 0. */
AX_INLINE double height_of(const ax_spike_job *job, ptrdiff_t start, size_t channel)
{
    ptrdiff_t index = start + (ptrdiff_t)channel, step = (ptrdiff_t)job->width;
    double before = sample_at(job->in, job->is_int16, index - step),
           now = sample_at(job->in, job->is_int16, index);
    double after = sample_at(job->in, job->is_int16, index + step), size = fabs(now);
    double sign = copysign(1, now);
    bool turns = (now < 0 ? job->takes_negative : job->takes_positive) & (size > sign * before) &
                 (size >= sign * after);
    if (!(turns & (size >= job->thresholds[channel]) & (size < INFINITY)))
        return 0;
    return size / job->thresholds[channel];
}

static bool has_rival(const ax_spike_job *job, ptrdiff_t row, ax_neighbour_list neighbours, double height,
                      bool wins_ties)
{
    ptrdiff_t start = row * (ptrdiff_t)job->width;
    for (size_t i = 0; i < neighbours.count; i++) {
        size_t channel = neighbours.members[i];
        if (fabs(sample_at(job->in, job->is_int16, start + (ptrdiff_t)channel)) <
            height * job->lowered[channel])
            continue;
        double other = height_of(job, start, channel);
        if (other > height || (wins_ties && other == height))
            return true;
    }
    return false;
}

/* Looks at the nearest rows first, where a peak that is no spike soon meets its rival. */
static bool is_spike(const ax_spike_job *job, const uint64_t *marks, ptrdiff_t row, size_t channel,
                     size_t *comparisons)
{
    double height = height_of(job, row * (ptrdiff_t)job->width, channel);
    if (height == 0)
        return false;
    ax_neighbour_list neighbours = job->neighbours->lists[channel];
    uint64_t near = 0;
    for (size_t i = 0; i < neighbours.count; i++)
        near |= mark_of(neighbours.members[i]);
    for (ptrdiff_t distance = 0; distance <= (ptrdiff_t)job->reach; distance++) {
        *comparisons += 2 * neighbours.count;
        if ((marks[row + distance] & near) && has_rival(job, row + distance, neighbours, height, false))
            return false;
        if (distance > 0 && (marks[row - distance] & near) &&
            has_rival(job, row - distance, neighbours, height, true))
            return false;
    }
    return true;
}

AX_INLINE void judge_row(const ax_spike_job *job, bool is_int16, const uint64_t *marks, size_t row,
                         size_t *comparisons)
{
    size_t width = job->width, size = is_int16 ? sizeof(int16_t) : sizeof(ax_real);
    for (size_t first = 0; first < width; first += GROUP) {
        if (!(marks[row] & mark_of(first)))
            continue;
        uint32_t passed = 0;
        if (width - first >= GROUP) {
#pragma GCC unroll 32
            for (size_t i = 0; i < GROUP; i++)
                passed |= (uint32_t)passes(job, is_int16, (ptrdiff_t)(row * width), first + i) << i;
        } else {
            for (size_t i = 0; i < width - first; i++)
                passed |= (uint32_t)passes(job, is_int16, (ptrdiff_t)(row * width), first + i) << i;
        }
        for (; passed; passed &= passed - 1) {
            size_t channel = first + (size_t)__builtin_ctz(passed), at = (row * width + channel) * size;
            if (is_spike(job, marks, (ptrdiff_t)row, channel, comparisons))
                memcpy((char *)job->out + at, (const char *)job->in + at, size);
        }
    }
}

/* A row is judged as soon as those within its reach are marked, while they are still in the cache. */
AX_INLINE size_t find_typed(const ax_spike_job *job, bool is_int16, uint64_t *marks)
{
    size_t row_bytes = job->width * (is_int16 ? sizeof(int16_t) : sizeof(ax_real)), comparisons = 0;
    ptrdiff_t reach = (ptrdiff_t)job->reach;
    for (ptrdiff_t row = -2 * reach; row < (ptrdiff_t)job->rows; row++) {
        size_t ahead = row + PREFETCHED_ROWS < (ptrdiff_t)job->rows ? PREFETCHED_ROWS * job->width : 0;
        marks[row + reach] = mark_row(job, is_int16, (row + reach) * (ptrdiff_t)job->width, ahead);
        if (row < 0)
            continue;
        memset((char *)job->out + (size_t)row * row_bytes, 0, row_bytes);
        if (marks[row])
            judge_row(job, is_int16, marks, (size_t)row, &comparisons);
    }
    return comparisons;
}

static size_t find(const ax_spike_job *shared, uint64_t *scratch)
{
    const ax_spike_job job = *shared;
    return job.is_int16 ? find_typed(&job, true, scratch + job.reach)
                        : find_typed(&job, false, scratch + job.reach);
}

static double measure_noise(const void *in, bool is_int16, size_t rows, size_t width, void *scratch)
{
    const ax_column_median_kernels *medians = &AX_VARIANT(column_median, AX_LEVEL, AX_REAL_BITS);
    ax_real *samples = (ax_real *)((char *)scratch + ax_column_median_workspace(rows));
    double median, deviation;
    for (size_t row = 0; row < rows; row++)
        samples[row] = (ax_real)sample_at(in, is_int16, (ptrdiff_t)(row * width));
    medians->find(&median, samples, rows, 1, true, scratch);
    for (size_t row = 0; row < rows; row++)
        samples[row] = (ax_real)fabs(samples[row] - median);
    medians->find(&deviation, samples, rows, 1, true, scratch);
    return deviation / DEVIATIONS_IN_A_MAD;
}

AX_KERNELS(spikes) = {.find = find, .measure_noise = measure_noise};
