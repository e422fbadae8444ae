/* Finds a row's reference and subtracts it while the row is still in the first cache. */
#include "numerics/kernels/rereference.h"
#include "numerics/kernels/across.h"

/* With `missing`, skips the samples that are not finite and counts them there. */
AX_INLINE void accumulate(ax_wide *sum, ax_wide *missing, const ax_real *from, size_t lanes)
{
    ax_wide samples = ax_widen(from, lanes);
    if (missing) {
        ax_wide_mask finite = ax_wide_finite(samples);
        samples = ax_wide_select(finite, samples, ax_wide_splat(0));
        *missing += ax_wide_select(finite, ax_wide_splat(0), ax_wide_splat(1));
    }
    *sum += samples;
}

AX_INLINE double sum_contributors(const ax_channel_group *group, const ax_real *row, ax_wide *missing)
{
    ax_wide sums[AX_SUM_VECTORS];
#pragma GCC unroll 16
    for (size_t i = 0; i < AX_SUM_VECTORS; i++)
        sums[i] = ax_wide_splat(0);
    for (const ax_channel_run *run = group->runs; run < group->runs + group->run_count; run++) {
        const ax_real *from = row + run->first;
        size_t left = run->contributes ? run->count : 0;
        for (; left >= AX_PARTIAL_SUMS; left -= AX_PARTIAL_SUMS, from += AX_PARTIAL_SUMS) {
#pragma GCC unroll 16
            for (size_t i = 0; i < AX_SUM_VECTORS; i++)
                accumulate(&sums[i], missing, from + i * AX_WIDE_LANES, AX_WIDE_LANES);
        }
#pragma GCC unroll 16
        for (size_t i = 0; i < AX_SUM_VECTORS; i++) {
            if (i * AX_WIDE_LANES >= left)
                break;
            accumulate(&sums[i], missing, from + i * AX_WIDE_LANES, left - i * AX_WIDE_LANES);
        }
    }
    return ax_sums_total(sums);
}

/* In float32 the reference comes off in two parts, so that a large common level costs no precision. */
AX_INLINE void subtract_run(ax_real *to, const ax_real *from, size_t count, double reference, ax_real scale)
{
    ax_real coarse = (ax_real)reference, fine = AX_BY_TYPE((ax_real)(reference - coarse), 0);
    size_t at = 0;
#pragma GCC unroll 4
    for (; at + AX_LANES <= count; at += AX_LANES)
        ax_store(to + at, (ax_load(from + at, AX_LANES) - coarse - fine) * scale, AX_LANES);
    if (at < count)
        ax_store(to + at, (ax_load(from + at, count - at) - coarse - fine) * scale, count - at);
}

AX_INLINE void subtract(const ax_channel_group *group, bool exclude_self, ax_real *to, const ax_real *row,
                        double reference, double finite)
{
    for (const ax_channel_run *run = group->runs; run < group->runs + group->run_count; run++) {
        size_t first = run->first;
        if (!run->contributes || !exclude_self)
            subtract_run(to + first, row + first, run->count, reference, 1);
        else if (finite > 1)
            subtract_run(to + first, row + first, run->count, reference, (ax_real)(finite / (finite - 1)));
        else
            memcpy(to + first, row + first, run->count * sizeof *to);
    }
}

static void subtract_mean(const ax_channel_group *group, bool exclude_self, void *out, const void *in,
                          size_t rows, size_t width)
{
    enum {
        BATCH = 4 /* rows whose sums are under way at once, to hide the wait for each */
    };
    /* Both sums give the same bits on a clean row, so a lasting fault need not try the fast one first. */
    bool expects_clean = true;
    for (size_t first = 0; first < rows; first += BATCH) {
        size_t count = rows - first < BATCH ? rows - first : BATCH;
        const ax_real *from = (const ax_real *)in + first * width;
        double means[BATCH], finite[BATCH];
        for (size_t i = 0; i < count; i++) {
            double sum = expects_clean ? sum_contributors(group, from + i * width, NULL) : NAN;
            finite[i] = (double)(int64_t)group->contributors;
            if (__builtin_expect(!isfinite(sum), false)) {
                ax_wide missing = ax_wide_splat(0);
                sum = sum_contributors(group, from + i * width, &missing);
                finite[i] -= ax_lanes_total(missing);
                expects_clean = ax_lanes_total(missing) == 0;
            }
            means[i] = sum / finite[i];
        }
        for (size_t i = 0; i < count; i++)
            subtract(group, exclude_self, (ax_real *)out + (first + i) * width, from + i * width, means[i],
                     finite[i]);
    }
}

/* Appends those of `count` values that lie strictly between two bounds, and returns the new end. */
AX_INLINE ax_real *keep_between(ax_real *to, const ax_real *from, size_t count, ax_real low, ax_real high)
{
    size_t at = 0;
    for (; at + AX_LANES <= count; at += AX_LANES)
        to += ax_store_between(to, ax_load(from + at, AX_LANES), AX_LANES, low, high);
    if (at < count)
        to += ax_store_between(to, ax_load(from + at, count - at), count - at, low, high);
    return to;
}

/* Picks a pivot by a hash of the position, so that no order of the channels is slow. */
AX_INLINE ax_real pivot_of(const ax_real *values, size_t count, uint64_t *seed)
{
    ax_real picks[3];
#pragma GCC unroll 3
    for (size_t i = 0; i < 3; i++) {
        *seed = *seed * 6364136223846793005U + 1442695040888963407U;
        picks[i] = values[(*seed >> 32) * count >> 32];
    }
    ax_real low = picks[0] < picks[1] ? picks[0] : picks[1], high = picks[0] > picks[1] ? picks[0] : picks[1];
    high = high < picks[2] ? high : picks[2];
    return low > high ? low : high;
}

/* Quickselect for both middle values at once. `values` and the two spare arrays are overwritten. */
static double median_of(ax_real *values, size_t count, ax_real *below, ax_real *above, uint64_t *seed)
{
    /* Their ranks, from 1, among the values that remain. One that is found falls outside those. */
    size_t lower = (count + 1) / 2, upper = count / 2 + 1;
    ax_real lower_value = NAN, upper_value = NAN;
    while (count > 0) {
        ax_real pivot = pivot_of(values, count, seed), *used = values;
        size_t smaller = (size_t)(keep_between(below, values, count, -INFINITY, pivot) - below);
        size_t larger = (size_t)(keep_between(above, values, count, pivot, INFINITY) - above);
        size_t reached = count - larger;
        if (lower > smaller && lower <= reached)
            lower_value = pivot;
        if (upper > smaller && upper <= reached)
            upper_value = pivot;
        if (smaller > 0 && lower <= smaller) {
            values = below;
            below = used;
            count = smaller;
        } else if (lower > reached || (upper > reached && upper <= count)) {
            values = above;
            above = used;
            count = larger;
            lower = lower > reached ? lower - reached : 0;
            upper -= reached;
        } else {
            break;
        }
    }
    /* Adding zero gives -0 and 0, either of which may be picked, the same bits. */
    return (double)lower_value / 2 + (double)upper_value / 2 + 0;
}

static void subtract_median(const ax_channel_group *group, bool exclude_self, void *out, const void *in,
                            size_t rows, size_t width, void *scratch)
{
    size_t room = group->contributors + AX_LANES;
    ax_real *values = scratch;
    uint64_t seed = 0;
    for (size_t i = 0; i < rows; i++) {
        const ax_real *row = (const ax_real *)in + i * width;
        ax_real *end = values;
        for (const ax_channel_run *run = group->runs; run < group->runs + group->run_count; run++)
            end = keep_between(end, row + run->first, run->contributes ? run->count : 0, -INFINITY, INFINITY);
        size_t finite = (size_t)(end - values);
        double median = median_of(values, finite, values + room, values + 2 * room, &seed);
        subtract(group, exclude_self, (ax_real *)out + i * width, row, median, (double)finite);
    }
}

AX_KERNELS(rereference) = {.subtract_mean = subtract_mean, .subtract_median = subtract_median};
