/* Taylor series on reduced arguments. The few lanes that those do not suit go to the maths library. */
#include "numerics/kernels/polar.h"
#include "numerics/kernels/across.h"

enum {
    ARCTANGENT_TERMS = AX_BY_TYPE(8, 20),
    SINE_TERMS = AX_BY_TYPE(5, 9),
};

typedef struct {
    ax_vec first, second;
} pair;

AX_INLINE ax_vec magnitude(ax_vec value)
{
    return (ax_vec)((ax_mask)value & ~(ax_mask)ax_splat(-0.0F));
}

/* For |t| up to tan(pi / 8). */
AX_INLINE ax_vec arctangent(ax_vec t)
{
    ax_vec series = ax_splat(0);
#pragma GCC unroll 20
    for (int n = ARCTANGENT_TERMS; n > 0; n--)
        series = ax_fma(series, -(t * t), ax_splat((ax_real)(1.0 / (2 * n + 1))));
    return ax_fma(series * t, -(t * t), t);
}

AX_INLINE pair polar_of(pair point)
{
    const ax_real least = AX_BY_TYPE(1e-15F, 1e-140), most = 1 / least;
    ax_vec x = point.first, y = point.second, across = magnitude(x), up = magnitude(y);
    ax_mask steep = up > across;
    ax_vec small = ax_select(steep, across, up), large = ax_select(steep, up, across);
    ax_mask diagonal = small > large * (ax_real)(M_SQRT2 - 1);
    ax_vec ratio = ax_select(diagonal, small - large, small) / ax_select(diagonal, small + large, large);
    ax_vec angle = arctangent(ratio) + ax_select(diagonal, ax_splat((ax_real)M_PI_4), ax_splat(0));
    angle = ax_select(steep, (ax_real)M_PI_2 - angle, angle);
    angle = ax_select(x < 0, (ax_real)M_PI - angle, angle);
    angle = ax_select(large == 0, ax_splat(0), ax_select(y < 0, -angle, angle));
    pair result = {ax_sqrt(ax_fma(x, x, y * y)), angle};

    ax_mask unusual = ~((across + up < most) & ((large > least) | (across + up == 0)));
    for (size_t lane = 0; ax_any(unusual) && lane < AX_LANES; lane++) {
        if (unusual[lane]) {
            result.first[lane] = (ax_real)hypot(x[lane], y[lane]);
            result.second[lane] = (ax_real)atan2(y[lane] + 0.0, x[lane] + 0.0);
        }
    }
    return result;
}

/* The sum of (-square)^n / (2n + odd)!: a cosine, or with `odd` a sine over its argument. */
AX_INLINE ax_vec alternating_series(ax_vec square, int odd)
{
    ax_vec series = ax_splat(1);
#pragma GCC unroll 9
    for (int n = SINE_TERMS; n > 0; n--)
        series = ax_fma(series, square * (ax_real)(-1.0 / ((2 * n + odd) * (2 * n + odd - 1))), ax_splat(1));
    return series;
}

AX_INLINE pair cartesian_of(pair point)
{
    /* pi / 2 in three parts. The first two are so short that their multiples are exact up to `most`. */
    const ax_real parts[] = {AX_BY_TYPE(0x1.92p0F, 0x1.921fb544p0),
                             AX_BY_TYPE(0x1.fb4p-12F, 0x1.0b4611a6p-34),
                             AX_BY_TYPE(0x1.4442d2p-24F, 0x1.3198a2e037073p-69)};
    const ax_real most = AX_BY_TYPE(4096, 1e6), rounder = AX_BY_TYPE(0x1.8p23F, 0x1.8p52);
    ax_vec radius = point.first, angle = point.second, rest = angle;
    /* Adding `rounder` leaves the nearest number of quarter turns in the lowest bits. */
    ax_vec rounded = angle * (ax_real)M_2_PI + rounder;
    for (size_t i = 0; i < 3; i++)
        rest = ax_fma(rounder - rounded, ax_splat(parts[i]), rest);
    ax_vec cosine = alternating_series(rest * rest, 0), sine = rest * alternating_series(rest * rest, 1);
    ax_mask quarter = ((ax_mask)rounded & 1) != 0, half = ((ax_mask)rounded & 2) != 0;
    ax_vec scale = ax_select(half, -radius, radius);
    pair result = {scale * ax_select(quarter, -sine, cosine), scale * ax_select(quarter, cosine, sine)};

    ax_mask unusual = magnitude(angle) > most;
    for (size_t lane = 0; ax_any(unusual) && lane < AX_LANES; lane++) {
        if (unusual[lane]) {
            double turned = angle[lane];
            result.first[lane] = (ax_real)(radius[lane] * cos(turned));
            result.second[lane] = (ax_real)(radius[lane] * sin(turned));
        }
    }
    return result;
}

AX_INLINE void convert(bool to_polar, ax_real *out, const ax_real *in, size_t count)
{
    for (size_t at = 0; at < count; at += 2 * AX_LANES) {
        size_t left = count - at;
        ax_vec low = ax_load(in + at, left);
        ax_vec high = left > AX_LANES ? ax_load(in + at + AX_LANES, left - AX_LANES) : ax_splat(0);
        pair given = {AX_SHUFFLE(low, high, AX_EVEN_LANES), AX_SHUFFLE(low, high, AX_ODD_LANES)};
        pair result = to_polar ? polar_of(given) : cartesian_of(given);
        ax_store(out + at, AX_SHUFFLE(result.first, result.second, AX_LOW_PAIRS), left);
        if (left > AX_LANES)
            ax_store(out + at + AX_LANES, AX_SHUFFLE(result.first, result.second, AX_HIGH_PAIRS),
                     left - AX_LANES);
    }
}

static void from_cartesian(void *out, const void *in, size_t pairs)
{
    convert(true, out, in, 2 * pairs);
}

static void to_cartesian(void *out, const void *in, size_t pairs)
{
    convert(false, out, in, 2 * pairs);
}

AX_KERNELS(polar) = {.from_cartesian = from_cartesian, .to_cartesian = to_cartesian};
