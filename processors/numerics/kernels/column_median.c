/* The medians of columns, by two methods whose cost does not depend on the data: many short columns are
 * sorted side by side, and in a long one the middle value is found by bisection. */
#include "numerics/kernels/column_median.h"
#include "numerics/kernels/vector.h"

typedef AX_BY_TYPE(uint32_t, uint64_t) bits;
#define SIGN_BIT ((bits)1 << (AX_REAL_BITS - 1))

/* Adding zero makes -0 into 0, which the two methods could otherwise differ in. */
static double middle(double lower, double upper)
{
    return (0.5 * lower + 0.5 * upper) + 0.0;
}

AX_INLINE void order_pair(ax_real *first, ax_real *second)
{
    ax_vec a = ax_load(first, AX_LANES);
    ax_vec b = ax_load(second, AX_LANES);
    ax_store(first, ax_select(a < b, a, b), AX_LANES);
    ax_store(second, ax_select(a < b, b, a), AX_LANES);
}

/* Batcher's merge exchange (Knuth, algorithm 5.2.2M, with its names) on `count` vectors. */
static void sort_vectors(ax_real *vectors, size_t count)
{
    size_t top = 1;
    while (2 * top < count)
        top *= 2;
    for (size_t p = top; p > 0; p /= 2) {
        for (size_t q = top, r = 0, d = p; q >= p; d = q - p, q /= 2, r = p) {
            /* Every i that has r in the bit p. */
            for (size_t i = r; i + d < count; i = (((i | p) + 1) & ~p) | r)
                order_pair(vectors + i * AX_LANES, vectors + (i + d) * AX_LANES);
        }
    }
}

static void by_sorting(double *medians, const ax_real *in, size_t rows, size_t width, size_t lanes,
                       bool skips_nan, ax_real *work)
{
    ax_mask numbers = (ax_mask)ax_splat(0);
    for (size_t row = 0; row < rows; row++) {
        ax_vec x = ax_load(in + row * width, lanes);
        ax_mask is_number = x <= INFINITY;
        numbers -= is_number;
        ax_store(work + row * AX_LANES, ax_select(is_number, x, ax_splat(INFINITY)), AX_LANES);
    }
    sort_vectors(work, rows);
    for (size_t lane = 0; lane < lanes; lane++) {
        size_t count = (size_t)numbers[lane];
        if (count == 0 || (count < rows && !skips_nan))
            medians[lane] = NAN;
        else
            medians[lane] =
                middle(work[(count - 1) / 2 * AX_LANES + lane], work[count / 2 * AX_LANES + lane]);
    }
}

static size_t count_at_most(const ax_real *values, size_t count, ax_real limit)
{
    ax_mask totals = (ax_mask)ax_splat(0);
    size_t total = 0;
    size_t at = 0;
    for (; at + AX_LANES <= count; at += AX_LANES)
        totals -= ax_load(values + at, AX_LANES) <= limit;
    for (; at < count; at++)
        total += values[at] <= limit;
    for (size_t lane = 0; lane < AX_LANES; lane++)
        total += (size_t)totals[lane];
    return total;
}

/* Ranks are integers in the same order as the numbers that they stand for. */
static ax_real of_rank(bits rank)
{
    bits pattern = rank & SIGN_BIT ? rank ^ SIGN_BIT : ~rank;
    ax_real value;
    memcpy(&value, &pattern, sizeof value);
    return value;
}

/* The value that sorting would put at `position`. */
static ax_real select_value(const ax_real *values, size_t count, size_t position)
{
    const bits infinity = AX_BY_TYPE(0x7f800000, 0x7ff0000000000000);
    bits high = SIGN_BIT | infinity;
    bits low = ~high;
    while (low < high) {
        bits guess = low + (high - low) / 2;
        if (count_at_most(values, count, of_rank(guess)) > position)
            high = guess;
        else
            low = guess + 1;
    }
    return of_rank(low);
}

static double by_bisection(const ax_real *in, size_t rows, size_t width, bool skips_nan, ax_real *work)
{
    for (size_t row = 0; row < rows; row++)
        work[row] = in[row * width];
    size_t count = count_at_most(work, rows, INFINITY);
    if (count == 0 || (count < rows && !skips_nan))
        return NAN;
    ax_real lower = select_value(work, rows, (count - 1) / 2);
    if (count_at_most(work, rows, lower) > count / 2)
        return middle(lower, lower);
    ax_real upper = INFINITY;
    for (size_t row = 0; row < rows; row++) {
        ax_real above = work[row] > lower ? work[row] : INFINITY;
        upper = above < upper ? above : upper;
    }
    return middle(lower, upper);
}

static void find(double *medians, const void *in, size_t rows, size_t width, bool skips_nan, void *workspace)
{
    const ax_real *samples = in;
    for (size_t at = 0; at < width; at += AX_LANES) {
        size_t lanes = width - at < AX_LANES ? width - at : AX_LANES;
        /* Sorting costs as much for one column as for a full vector. */
        if (rows <= AX_MOST_SORTED_ROWS / AX_LANES * lanes) {
            by_sorting(medians + at, samples + at, rows, width, lanes, skips_nan, workspace);
            continue;
        }
        for (size_t column = at; column < at + lanes; column++)
            medians[column] = by_bisection(samples + column, rows, width, skips_nan, workspace);
    }
}

AX_KERNELS(column_median) = {.find = find};
