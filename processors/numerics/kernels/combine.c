/* Adds, interpolates and standardises rows, across channels. */
#include "numerics/kernels/combine.h"
#include "numerics/kernels/vector.h"

static void add(void *out, const void *a, const void *b, double sign, size_t count)
{
    const ax_real *left = a, *right = b;
    ax_real *to = out;
    ax_vec factor = ax_splat((ax_real)sign);
    for (size_t at = 0; at < count; at += AX_LANES)
        ax_store(to + at, ax_fma(ax_load(right + at, count - at), factor, ax_load(left + at, count - at)),
                 count - at);
}

static void interpolate(void *out, const void *in, const size_t *lower, const double *weights, size_t rows,
                        size_t width)
{
    for (size_t row = 0; row < rows; row++) {
        const ax_real *before = (const ax_real *)in + lower[row] * width, *after = before + width;
        ax_real *to = (ax_real *)out + row * width;
        /* On a sample, its neighbour must not count even if it is NaN. */
        if (weights[row] == 0 || weights[row] == 1)
            before = after = weights[row] == 0 ? before : after;
        ax_vec weight = ax_splat((ax_real)weights[row]);
        for (size_t at = 0; at < width; at += AX_LANES) {
            ax_vec start = ax_load(before + at, width - at);
            ax_store(to + at, ax_fma(ax_load(after + at, width - at) - start, weight, start), width - at);
        }
    }
}

static void measure(ax_column_moments out, const void *in, const bool *use, size_t rows, size_t width)
{
    const ax_wide zero = {0}, one = ax_wide_splat(1);
    for (size_t at = 0; at < width; at += AX_WIDE_LANES) {
        const ax_real *column = (const ax_real *)in + at;
        ax_wide count = zero, sum = zero, squares = zero;
        for (size_t row = 0; row < rows; row++) {
            if (!use[row])
                continue;
            ax_wide x = ax_widen(column + row * width, width - at);
            count += ax_wide_select(ax_wide_finite(x), one, zero);
            sum += ax_wide_select(ax_wide_finite(x), x, zero);
        }
        ax_wide mean = ax_wide_select(count > 0, sum / count, zero);
        for (size_t row = 0; row < rows; row++) {
            if (!use[row])
                continue;
            ax_wide deviation = ax_widen(column + row * width, width - at) - mean;
            deviation = ax_wide_select(ax_wide_finite(deviation), deviation, zero);
            squares = ax_wide_fma(deviation, deviation, squares);
        }
        ax_wide_store(out.count + at, count, width - at);
        ax_wide_store(out.mean + at, mean, width - at);
        ax_wide_store(out.squares + at, squares, width - at);
    }
}

/* The pairwise update of Chan, Golub and LeVeque, in which a negative count takes samples away. */
static void pool(ax_column_moments total, ax_column_moments part, double sign, size_t width)
{
    const ax_wide zero = {0};
    for (size_t at = 0; at < width; at += AX_WIDE_LANES) {
        size_t lanes = width - at;
        ax_wide before = ax_wide_load(total.count + at, lanes),
                added = ax_wide_load(part.count + at, lanes) * sign;
        ax_wide mean = ax_wide_load(total.mean + at, lanes), count = before + added;
        ax_wide delta = ax_wide_load(part.mean + at, lanes) - mean, share = added / count;
        ax_wide squares = ax_wide_load(total.squares + at, lanes) +
                          ax_wide_load(part.squares + at, lanes) * sign + delta * delta * before * share;
        ax_wide_store(total.count + at, count, lanes);
        ax_wide_store(total.mean + at, ax_wide_select(count > 0, mean + delta * share, zero), lanes);
        ax_wide_store(total.squares + at, ax_wide_select((count > 0) & (squares > 0), squares, zero), lanes);
    }
}

static void standardise(void *out, bool *calm, const void *in, ax_column_moments moments, double *scratch,
                        double clip, double limit, size_t rows, size_t width)
{
    const ax_wide least_deviation = ax_wide_splat(1e-8), top = ax_wide_splat(clip);
    for (size_t at = 0; at < width; at += AX_WIDE_LANES) {
        ax_wide deviation = ax_wide_sqrt(ax_wide_load(moments.squares + at, width - at) /
                                         ax_wide_load(moments.count + at, width - at));
        ax_wide_store(scratch + at,
                      1 / ax_wide_select(deviation < least_deviation, least_deviation, deviation),
                      width - at);
    }
    for (size_t row = 0; row < rows; row++) {
        ax_wide_mask beyond = (ax_wide_mask)ax_wide_splat(0);
        for (size_t at = 0; at < width; at += AX_WIDE_LANES) {
            size_t lanes = width - at;
            ax_wide x = ax_widen((const ax_real *)in + row * width + at, lanes);
            /* Adding x * 0 turns an infinity to NaN, which no clip can pass off as a sample. */
            ax_wide z =
                (x - ax_wide_load(moments.mean + at, lanes)) * ax_wide_load(scratch + at, lanes) + x * 0;
            beyond |= (z > limit) | (z < -limit);
            z = ax_wide_select(z > top, top, ax_wide_select(z < -top, -top, z));
            ax_narrow((ax_real *)out + row * width + at, z, lanes);
        }
        calm[row] = !ax_wide_any(beyond);
    }
}

AX_KERNELS(combine) = {
    .add = add, .interpolate = interpolate, .measure = measure, .pool = pool, .standardise = standardise};
