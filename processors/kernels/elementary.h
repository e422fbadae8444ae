/* The logarithm and the exponential of each lane, for kernels to include.
 *
 * Both are within two units in the last place. As everywhere in the engine, a denormal counts as zero. */
#ifndef AX_KERNELS_ELEMENTARY_H
#define AX_KERNELS_ELEMENTARY_H

#include <float.h>

#include "kernels/vector.h"

typedef uint64_t ax_wide_bits __attribute__((vector_size(AX_VECTOR_BYTES)));

/* ln 2 in two parts, the first so short that its product with any exponent is exact. */
#define AX_LN2_HIGH 0x1.62e4p-1
#define AX_LN2_LOW 0x1.7f7d1cf79abcap-20

/* With x = 2^k (1 + f), where 1 + f is within a factor of sqrt(2) of 1, and s = f / (2 + f):
 *
 *     ln x = k ln 2 + 2 atanh(s) = k ln 2 + f - s (f - (2/3 s^2 + 2/5 s^4 + ...))
 *
 * f is exact, and all the rounding falls on the smaller term beside it. */
AX_INLINE ax_wide ax_wide_log(ax_wide x)
{
    const uint64_t one = 0x3ff0000000000000, root_half = 0x3fe6a09e667f3bcd, two_to_52 = 0x4330000000000000;
    ax_wide_bits moved = (ax_wide_bits)x + (one - root_half);
    ax_wide k = (ax_wide)(moved >> 52 | two_to_52) - (0x1p52 + 1023);
    ax_wide f = (ax_wide)((moved & 0xfffffffffffff) + root_half) - 1;
    ax_wide s = f / (f + 2);
    ax_wide series = ax_wide_splat(2.0 / 21);
#pragma GCC unroll 9
    for (int n = 19; n >= 3; n -= 2)
        series = ax_wide_fma(series, s * s, ax_wide_splat(2.0 / n));
    ax_wide small = ax_wide_fma(s, ax_wide_fma(series, s * s, -f), k * AX_LN2_LOW);
    ax_wide result = ax_wide_fma(k, ax_wide_splat(AX_LN2_HIGH), f + small);

    ax_wide_mask ordinary = (x >= DBL_MIN) & (x <= DBL_MAX);
    if (!ax_wide_any(~ordinary))
        return result;
    ax_wide special = ax_wide_select(x < DBL_MIN, ax_wide_splat(-INFINITY), x);
    return ax_wide_select(ordinary, result, ax_wide_select(x <= -DBL_MIN, ax_wide_splat(NAN), special));
}

/* The natural logarithm of samples: -inf for zero, and NaN below it. */
AX_INLINE ax_vec ax_log(ax_vec x)
{
#if AX_REAL_BITS == 64
    return ax_wide_log(x);
#else
    typedef uint32_t bits __attribute__((vector_size(AX_VECTOR_BYTES)));
    const uint32_t one = 0x3f800000, root_half = 0x3f3504f3, two_to_23 = 0x4b000000;
    bits moved = (bits)x + (one - root_half);
    ax_vec k = (ax_vec)(moved >> 23 | two_to_23) - (0x1p23F + 127);
    ax_vec f = (ax_vec)((moved & 0x7fffff) + root_half) - 1;
    ax_vec s = f / (f + 2);
    ax_vec series = ax_splat(2.0F / 9);
#pragma GCC unroll 3
    for (int n = 7; n >= 3; n -= 2)
        series = ax_fma(series, s * s, ax_splat(2.0F / (float)n));
    ax_vec small = ax_fma(s, ax_fma(series, s * s, -f), k * (float)AX_LN2_LOW);
    ax_vec result = ax_fma(k, ax_splat((float)AX_LN2_HIGH), f + small);

    /* One unsigned comparison finds all that is not positive, normal and finite. */
    ax_mask unusual = (bits)x - 0x00800000 >= 0x7f000000;
    if (!ax_any(unusual))
        return result;
    ax_vec special = ax_select(x < FLT_MIN, ax_splat(-INFINITY), x);
    return ax_select(unusual, ax_select(x <= -FLT_MIN, ax_splat(NAN), special), result);
#endif
}

/* With x = k ln 2 + r and |r| at most half of ln 2, e^x = 2^k (1 + r + r^2/2 + ...). */
AX_INLINE ax_wide ax_wide_exp(ax_wide x)
{
    static const double factorials[] = {1,    1,     2,      6,       24,       120,       720,
                                        5040, 40320, 362880, 3628800, 39916800, 479001600, 6227020800};
    /* Adding this rounds to a whole number, and leaves that in the low bits. */
    const double rounder = 0x1.8p52;
    x = ax_wide_select(x > 710, ax_wide_splat(710), ax_wide_select(x < -710, ax_wide_splat(-710), x));
    ax_wide k = ax_wide_fma(x, ax_wide_splat(M_LOG2E), ax_wide_splat(rounder)) - rounder;
    ax_wide r = ax_wide_fma(k, ax_wide_splat(-AX_LN2_LOW), ax_wide_fma(k, ax_wide_splat(-AX_LN2_HIGH), x));
    ax_wide series = ax_wide_splat(1 / factorials[13]);
#pragma GCC unroll 13
    for (int n = 12; n >= 0; n--)
        series = ax_wide_fma(series, r, ax_wide_splat(1 / factorials[n]));

    /* 2^k goes on in two halves, since it may itself be out of range. */
    ax_wide half = k * 0.5 + rounder;
    ax_wide rest = (k - (half - rounder)) + rounder;
    return series * (ax_wide)(((ax_wide_bits)half + 1023) << 52) *
           (ax_wide)(((ax_wide_bits)rest + 1023) << 52);
}

#endif
