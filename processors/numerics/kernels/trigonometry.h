/* Sines, cosines and arctangents of each lane, for kernels to include: Taylor series on reduced arguments. */
#ifndef AX_NUMERICS_KERNELS_TRIGONOMETRY_H
#define AX_NUMERICS_KERNELS_TRIGONOMETRY_H

#include "numerics/kernels/vector.h"

enum {
    AX_ARCTANGENT_TERMS = AX_BY_TYPE(8, 20),
    AX_SINE_TERMS = AX_BY_TYPE(5, 9),
};

/* Beyond this, ax_unit_circle loses digits. */
#define AX_LARGEST_ANGLE AX_BY_TYPE(4096.0F, 1e6)

typedef struct {
    ax_vec x, y;
} ax_points;

AX_INLINE ax_vec ax_magnitude(ax_vec value)
{
    return (ax_vec)((ax_mask)value & ~(ax_mask)ax_splat(-0.0F));
}

/* Set where a point's squares would overflow or vanish, or it is not finite. The origin is not. */
AX_INLINE ax_mask ax_is_extreme(ax_points point)
{
    const ax_real least = AX_BY_TYPE(1e-15F, 1e-140), most = 1 / least;
    ax_vec across = ax_magnitude(point.x), up = ax_magnitude(point.y);
    return ~((across + up < most) & ((across > least) | (up > least) | (across + up == 0)));
}

/* For |t| up to tan(pi / 8). */
AX_INLINE ax_vec ax_small_arctangent(ax_vec t)
{
    ax_vec series = ax_splat(0);
#pragma GCC unroll 20
    for (int n = AX_ARCTANGENT_TERMS; n > 0; n--)
        series = ax_fma(series, -(t * t), ax_splat((ax_real)(1.0 / (2 * n + 1))));
    return ax_fma(series * t, -(t * t), t);
}

/* The angle of (|x|, |y|), from 0 to pi / 2, for a point that is not extreme. The origin's is 0. */
AX_INLINE ax_vec ax_quadrant_angle(ax_points point)
{
    ax_vec across = ax_magnitude(point.x), up = ax_magnitude(point.y);
    ax_mask steep = up > across;
    ax_vec small = ax_select(steep, across, up), large = ax_select(steep, up, across);
    ax_mask diagonal = small > large * (ax_real)(M_SQRT2 - 1);
    ax_vec ratio = ax_select(diagonal, small - large, small) / ax_select(diagonal, small + large, large);
    ax_vec angle = ax_small_arctangent(ratio) + ax_select(diagonal, ax_splat((ax_real)M_PI_4), ax_splat(0));
    return ax_select(large == 0, ax_splat(0), ax_select(steep, (ax_real)M_PI_2 - angle, angle));
}

/* The sum of (-square)^n / (2n + odd)!: a cosine, or with `odd` a sine over its argument. */
AX_INLINE ax_vec ax_alternating_series(ax_vec square, int odd)
{
    ax_vec series = ax_splat(1);
#pragma GCC unroll 9
    for (int n = AX_SINE_TERMS; n > 0; n--)
        series = ax_fma(series, square * (ax_real)(-1.0 / ((2 * n + odd) * (2 * n + odd - 1))), ax_splat(1));
    return series;
}

/* The cosine and the sine. */
AX_INLINE ax_points ax_unit_circle(ax_vec angle)
{
    /* pi / 2 in three parts. The first two are so short that their multiples are exact. */
    const ax_real parts[] = {AX_BY_TYPE(0x1.92p0F, 0x1.921fb544p0),
                             AX_BY_TYPE(0x1.fb4p-12F, 0x1.0b4611a6p-34),
                             AX_BY_TYPE(0x1.4442d2p-24F, 0x1.3198a2e037073p-69)};
    /* Adding `rounder` leaves the nearest number of quarter turns in the lowest bits. */
    const ax_real rounder = AX_BY_TYPE(0x1.8p23F, 0x1.8p52);
    ax_vec rounded = angle * (ax_real)M_2_PI + rounder, rest = angle;
    for (size_t i = 0; i < 3; i++)
        rest = ax_fma(rounder - rounded, ax_splat(parts[i]), rest);
    ax_vec cosine = ax_alternating_series(rest * rest, 0),
           sine = rest * ax_alternating_series(rest * rest, 1);
    ax_mask quarter = ((ax_mask)rounded & 1) != 0, half = ((ax_mask)rounded & 2) != 0;
    ax_vec x = ax_select(quarter, -sine, cosine), y = ax_select(quarter, cosine, sine);
    return (ax_points){ax_select(half, -x, x), ax_select(half, -y, y)};
}

#endif
