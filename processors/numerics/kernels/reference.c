/* Finds a row's reference and subtracts it while the row is still in the first cache. */
#include "numerics/kernels/reference.h"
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

/* Quickselect for the mean of the values of two ranks, from 1, that are equal or adjacent. `values` and the
 * two spare arrays are overwritten. */
static double middle_of(ax_real *values, size_t count, size_t lower, size_t upper, ax_real *below,
                        ax_real *above, uint64_t *seed)
{
    /* The ranks count among the values that remain. One that is found falls outside those. */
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

/* A row of many channels is much like the one before it. So its median is not searched for, but predicted
 * from its mean and from how closely the last row's values lay, and then picked from the few values around
 * that. */
enum {
    LEAST_PREDICTED = 48, /* values in a row */
    AIMED_AT = 20,        /* values around the prediction */
    MOST_RANKED = 32,     /* values that are ranked by comparing each with all */
    MOST_STEPS = 4,
};

typedef struct {
    ax_real *gathered, *first_spare, *second_spare;
    uint64_t seed;
    ax_real spacing; /* from one value to the next around the median; 0 if unknown */
} median_search;

AX_INLINE size_t lanes_counted(ax_mask counts)
{
    size_t total = 0;
#pragma GCC unroll 16
    for (size_t lane = 0; lane < AX_LANES; lane++)
        total += (size_t)counts[lane];
    return total;
}

AX_INLINE size_t count_at_most(const ax_real *values, size_t count, ax_real limit)
{
    ax_mask counts = (ax_mask)ax_splat(0);
    size_t at = 0;
#pragma GCC unroll 4
    for (; at + AX_LANES <= count; at += AX_LANES)
        counts -= ax_load(values + at, AX_LANES) <= limit;
    if (at < count)
        counts -= (ax_load(values + at, count - at) <= limit) & ax_first_lanes(count - at);
    return lanes_counted(counts);
}

/* Roughly: its bits may differ between instruction sets. It is not finite if any value is not. */
AX_INLINE ax_real mean_of(const ax_real *values, size_t count)
{
    ax_vec sums[4] = {{0}};
    size_t at = 0;
    for (; at + 4 * AX_LANES <= count; at += 4 * AX_LANES) {
#pragma GCC unroll 4
        for (size_t i = 0; i < 4; i++)
            sums[i] += ax_load(values + at + i * AX_LANES, AX_LANES);
    }
    for (; at < count; at += AX_LANES)
        sums[0] += ax_load(values + at, count - at);
    ax_vec sum = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    ax_real total = 0;
#pragma GCC unroll 16
    for (size_t lane = 0; lane < AX_LANES; lane++)
        total += sum[lane];
    return total / (ax_real)(int64_t)count;
}

/* The least of the values that at least `rank` of them do not exceed. */
AX_INLINE ax_real value_of_rank(const ax_vec values[], const ax_mask ranks[], size_t rank)
{
    ax_vec least = ax_splat(INFINITY);
#pragma GCC unroll 16
    for (size_t i = 0; i < MOST_RANKED / AX_LANES; i++) {
        ax_mask reaches = __builtin_convertvector(ranks[i], ax_vec) >= (ax_real)(int)rank;
        ax_vec candidates = AX_BY_TYPE(ax_select, ax_wide_select)(reaches, values[i], least);
        least = AX_BY_TYPE(ax_select, ax_wide_select)(candidates < least, candidates, least);
    }
    ax_real result = least[0];
#pragma GCC unroll 16
    for (size_t lane = 1; lane < AX_LANES; lane++)
        result = least[lane] < result ? least[lane] : result;
    return result;
}

/* The mean of the values of two ranks, from 1. MOST_RANKED can be read at `few`. */
AX_INLINE double middle_of_few(const ax_real *few, size_t count, size_t lower, size_t upper)
{
    ax_vec values[MOST_RANKED / AX_LANES];
    ax_mask ranks[MOST_RANKED / AX_LANES];
#pragma GCC unroll 16
    for (size_t i = 0; i < MOST_RANKED / AX_LANES; i++) {
        ax_mask present = ax_first_lanes(count > i * AX_LANES ? count - i * AX_LANES : 0);
        values[i] = AX_BY_TYPE(ax_select, ax_wide_select)(present, ax_load(few + i * AX_LANES, AX_LANES),
                                                          ax_splat(INFINITY));
        ranks[i] = (ax_mask)ax_splat(0);
    }
    for (size_t other = 0; other < count; other++) {
#pragma GCC unroll 16
        for (size_t i = 0; i < MOST_RANKED / AX_LANES; i++)
            ranks[i] -= few[other] <= values[i];
    }
    return (double)value_of_rank(values, ranks, lower) / 2 + (double)value_of_rank(values, ranks, upper) / 2 +
           0;
}

/* Gives the same bits as middle_of, or returns false if the prediction fails or a value is not finite. */
AX_INLINE bool predict_median(median_search *search, const ax_real *values, size_t count, double *median)
{
    size_t lower = (count + 1) / 2, upper = count / 2 + 1;
    ax_real centre = mean_of(values, count), miss = INFINITY;
    if (!isfinite(centre))
        return false;
    for (int step = 0; step < MOST_STEPS && miss * miss > AIMED_AT * AIMED_AT; step++) {
        miss = (ax_real)((int64_t)lower - (int64_t)count_at_most(values, count, centre));
        centre += miss * search->spacing;
    }
    ax_real *few = search->first_spare, reach = search->spacing * (ax_real)(AIMED_AT / 2.0);
    size_t kept = (size_t)(keep_between(few, values, count, centre - reach, centre + reach) - few);
    size_t below = count_at_most(values, count, centre - reach);
    if (below >= lower || below + kept < upper)
        return false;
    search->spacing *= (ax_real)0.875 + (ax_real)(0.125 * AIMED_AT) / (ax_real)(int64_t)(kept + 1);
    *median = kept <= MOST_RANKED ? middle_of_few(few, kept, lower - below, upper - below)
                                  : middle_of(few, kept, lower - below, upper - below, search->gathered,
                                              search->second_spare, &search->seed);
    return true;
}

/* Narrows an interval around the median until it holds under half of the values, which outliers cannot sway.
 */
static ax_real measure_spacing(const ax_real *values, size_t count, ax_real median)
{
    const int most_halvings = 12;
    ax_real reach = 0;
    for (size_t i = 0; i < LEAST_PREDICTED; i++)
        reach += AX_BY_TYPE(fabsf, fabs)(values[i * (count / LEAST_PREDICTED)] - median) / LEAST_PREDICTED;
    for (int i = 0; i < most_halvings; i++) {
        reach /= 2;
        size_t within =
            count_at_most(values, count, median + reach) - count_at_most(values, count, median - reach);
        if (2 * within <= count)
            return within && isfinite(reach) ? 2 * reach / (ax_real)(int64_t)within : 0;
    }
    return 0;
}

/* The row's contributors side by side: in the row itself if they lie so, and otherwise in `gathered`. */
AX_INLINE const ax_real *contributors_of(const ax_channel_group *group, const ax_real *row, ax_real *gathered)
{
    if (group->run_count == 1)
        return row + group->runs->first;
    ax_real *end = gathered;
    for (const ax_channel_run *run = group->runs; run < group->runs + group->run_count; run++) {
        size_t count = run->contributes ? run->count : 0;
        for (size_t at = 0; at < count; at += AX_LANES)
            ax_store(end + at, ax_load(row + run->first + at, count - at), AX_LANES);
        end += count;
    }
    return gathered;
}

/* Also counts the finite contributors. */
AX_INLINE double median_of_row(median_search *search, const ax_channel_group *group, const ax_real *row,
                               size_t *finite)
{
    const ax_real *values = contributors_of(group, row, search->gathered);
    size_t count = *finite = group->contributors;
    double median;
    if (search->spacing > 0 && predict_median(search, values, count, &median))
        return median;
    ax_real *kept = search->first_spare;
    *finite = (size_t)(keep_between(kept, values, count, -INFINITY, INFINITY) - kept);
    median = middle_of(kept, *finite, (*finite + 1) / 2, *finite / 2 + 1, search->gathered,
                       search->second_spare, &search->seed);
    search->spacing =
        count >= LEAST_PREDICTED && *finite == count
            ? measure_spacing(contributors_of(group, row, search->gathered), count, (ax_real)median)
            : 0;
    return median;
}

static median_search begin_search(const ax_channel_group *group, ax_real *scratch)
{
    size_t room = group->contributors + AX_LANES;
    return (median_search){scratch, scratch + room, scratch + 2 * room};
}

static void subtract_median(const ax_channel_group *group, bool exclude_self, void *out, const void *in,
                            size_t rows, size_t width, void *scratch)
{
    median_search search = begin_search(group, scratch);
    for (size_t i = 0; i < rows; i++) {
        const ax_real *row = (const ax_real *)in + i * width;
        size_t finite;
        double median = median_of_row(&search, group, row, &finite);
        subtract(group, exclude_self, (ax_real *)out + i * width, row, median, (double)(int64_t)finite);
    }
}

static void find_medians(const ax_channel_group *group, double *medians, const void *in, size_t rows,
                         size_t width, void *scratch)
{
    median_search search = begin_search(group, scratch);
    size_t finite;
    for (size_t i = 0; i < rows; i++)
        medians[i] = median_of_row(&search, group, (const ax_real *)in + i * width, &finite);
}

AX_KERNELS(rereference) = {
    .subtract_mean = subtract_mean, .subtract_median = subtract_median, .find_medians = find_medians};
