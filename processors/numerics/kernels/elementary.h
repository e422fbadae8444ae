/* The logarithm and the exponential of each lane, for kernels to include.
 *
 * Both are within two units in the last place. As everywhere in the engine, a denormal counts as zero. */
#ifndef AX_NUMERICS_KERNELS_ELEMENTARY_H
#define AX_NUMERICS_KERNELS_ELEMENTARY_H

#include <float.h>

#include "numerics/kernels/vector.h"

typedef uint64_t ax_wide_bits __attribute__((vector_size(AX_VECTOR_BYTES)));

/* ln 2 in two parts, the first so short that its product with any exponent is exact. */
#define AX_LN2_HIGH 0x1.62e4p-1
#define AX_LN2_LOW 0x1.7f7d1cf79abcap-20

/* An even number of coefficients, lowest first. Taking odd and even powers apart halves the wait. */
AX_INLINE ax_wide ax_wide_polynomial(ax_wide x, const double *coefficients, int count)
{
    ax_wide even = ax_wide_splat(coefficients[count - 2]);
    ax_wide odd = ax_wide_splat(coefficients[count - 1]);
#pragma GCC unroll 8
    for (int n = count - 4; n >= 0; n -= 2) {
        even = ax_wide_fma(even, x * x, ax_wide_splat(coefficients[n]));
        odd = ax_wide_fma(odd, x * x, ax_wide_splat(coefficients[n + 1]));
    }
    return ax_wide_fma(odd, x, even);
}

/* Returns f and sets k, where a positive, normal x is 2^k (1 + f), with 1 + f within a factor of sqrt(2)
 * of 1. */
AX_INLINE ax_wide ax_wide_split(ax_wide x, ax_wide *k)
{
    const uint64_t one = 0x3ff0000000000000, root_half = 0x3fe6a09e667f3bcd, two_to_52 = 0x4330000000000000;
    ax_wide_bits moved = (ax_wide_bits)x + (one - root_half);
    *k = (ax_wide)(moved >> 52 | two_to_52) - (0x1p52 + 1023);
    return (ax_wide)((moved & 0xfffffffffffff) + root_half) - 1;
}

/* With that k and f, and s = f / (2 + f):
 *
 *     ln x = k ln 2 + 2 atanh(s) = k ln 2 + f - s (f - (2/3 s^2 + 2/5 s^4 + ...))
 *
 * f is exact, and all the rounding falls on the smaller term beside it. */
AX_INLINE ax_wide ax_wide_log(ax_wide x)
{
    ax_wide k, f = ax_wide_split(x, &k);
    ax_wide s = f / (f + 2);
    static const double terms[] = {2.0 / 3,  2.0 / 5,  2.0 / 7,  2.0 / 9,  2.0 / 11,
                                   2.0 / 13, 2.0 / 15, 2.0 / 17, 2.0 / 19, 2.0 / 21};
    ax_wide series = ax_wide_polynomial(s * s, terms, 10);
    ax_wide small = ax_wide_fma(s, ax_wide_fma(series, s * s, -f), k * AX_LN2_LOW);
    ax_wide result = ax_wide_fma(k, ax_wide_splat(AX_LN2_HIGH), f + small);

    ax_wide_mask ordinary = (x >= DBL_MIN) & (x <= DBL_MAX);
    if (!ax_wide_any(~ordinary))
        return result;
    ax_wide special = ax_wide_select(x < DBL_MIN, ax_wide_splat(-INFINITY), x);
    return ax_wide_select(ordinary, result, ax_wide_select(x <= -DBL_MIN, ax_wide_splat(NAN), special));
}

/* The coefficients of (e^r - 1 - r) / r^2. */
static const double ax_exp_terms[] = {
    1.0 / 2,     1.0 / 6,      1.0 / 24,      1.0 / 120,      1.0 / 720,       1.0 / 5040,
    1.0 / 40320, 1.0 / 362880, 1.0 / 3628800, 1.0 / 39916800, 1.0 / 479001600, 1.0 / 6227020800,
};

/* With x = k ln 2 + r and |r| at most half of ln 2, e^x = 2^k (1 + r + r^2/2 + ...). */
AX_INLINE ax_wide ax_wide_exp(ax_wide x)
{
    /* Adding this rounds to a whole number, and leaves that in the low bits. */
    const double rounder = 0x1.8p52;
    x = ax_wide_select(x > 710, ax_wide_splat(710), ax_wide_select(x < -710, ax_wide_splat(-710), x));
    ax_wide k = ax_wide_fma(x, ax_wide_splat(M_LOG2E), ax_wide_splat(rounder)) - rounder;
    ax_wide r = ax_wide_fma(k, ax_wide_splat(-AX_LN2_LOW), ax_wide_fma(k, ax_wide_splat(-AX_LN2_HIGH), x));
    ax_wide series = 1 + ax_wide_fma(ax_wide_polynomial(r, ax_exp_terms, 12), r * r, r);

    /* 2^k goes on in two halves, since it may itself be out of range. */
    ax_wide half = k * 0.5 + rounder;
    ax_wide rest = (k - (half - rounder)) + rounder;
    return series * (ax_wide)(((ax_wide_bits)half + 1023) << 52) *
           (ax_wide)(((ax_wide_bits)rest + 1023) << 52);
}

/* The same for samples: ax_log gives -inf for zero and NaN below it. */
#if AX_REAL_BITS == 64

AX_INLINE ax_vec ax_log(ax_vec x)
{
    return ax_wide_log(x);
}

AX_INLINE ax_vec ax_exp(ax_vec x)
{
    return ax_wide_exp(x);
}

#else

typedef uint32_t ax_bits __attribute__((vector_size(AX_VECTOR_BYTES)));
#define AX_ROUNDER 0x1.8p23F

/* Set where x is not positive, normal and finite. */
AX_INLINE ax_mask ax_has_no_logarithm(ax_vec x)
{
    return (ax_bits)x - 0x00800000 >= 0x7f000000;
}

/* Returns ln(1 + f) and stores k, where x = 2^k (1 + f). */
AX_INLINE ax_vec ax_log_of_fraction(ax_vec x, ax_vec *k)
{
    const uint32_t one = 0x3f800000, root_half = 0x3f3504f3, two_to_23 = 0x4b000000;
    ax_bits moved = (ax_bits)x + (one - root_half);
    *k = (ax_vec)(moved >> 23 | two_to_23) - (0x1p23F + 127);
    ax_vec f = (ax_vec)((moved & 0x7fffff) + root_half) - 1;
    ax_vec s = f / (f + 2);
    ax_vec series = ax_splat(2.0F / 9);
#pragma GCC unroll 3
    for (int n = 7; n >= 3; n -= 2)
        series = ax_fma(series, s * s, ax_splat(2.0F / (float)n));
    return ax_fma(s, ax_fma(series, s * s, -f), f);
}

AX_INLINE ax_vec ax_log(ax_vec x)
{
    ax_vec k;
    ax_vec fraction = ax_log_of_fraction(x, &k);
    ax_vec result = ax_fma(k, ax_splat((float)AX_LN2_HIGH), ax_fma(k, ax_splat((float)AX_LN2_LOW), fraction));
    if (!ax_any(ax_has_no_logarithm(x)))
        return result;
    ax_vec special = ax_select(x < FLT_MIN, ax_splat(-INFINITY), x);
    return ax_select(ax_has_no_logarithm(x), ax_select(x <= -FLT_MIN, ax_splat(NAN), special), result);
}

AX_INLINE ax_vec ax_within(ax_vec x, float bound)
{
    return ax_select(x > bound, ax_splat(bound), ax_select(x < -bound, ax_splat(-bound), x));
}

/* 2^k e^r, for a whole k within 250 of zero and |r| at most half of ln 2. */
AX_INLINE ax_vec ax_scaled_exp(ax_vec k, ax_vec r)
{
    ax_vec series = ax_splat((float)ax_exp_terms[5]);
#pragma GCC unroll 5
    for (int n = 4; n >= 0; n--)
        series = ax_fma(series, r, ax_splat((float)ax_exp_terms[n]));
    ax_bits both = (ax_bits)(k + (AX_ROUNDER + 2 * 127));
    ax_bits half = both >> 1;
    return (1 + ax_fma(series, r * r, r)) * (ax_vec)(half << 23) * (ax_vec)((both - half) << 23);
}

AX_INLINE ax_vec ax_exp(ax_vec x)
{
    x = ax_within(x, 100);
    ax_vec k = ax_fma(x, ax_splat((float)M_LOG2E), ax_splat(AX_ROUNDER)) - AX_ROUNDER;
    return ax_scaled_exp(
        k, ax_fma(k, ax_splat((float)-AX_LN2_LOW), ax_fma(k, ax_splat((float)-AX_LN2_HIGH), x)));
}

#endif

#endif
