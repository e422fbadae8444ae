/* For kernels that fill and read a transform's scratch themselves, one vector of channels at a time.
 *
 * The scratch starts with plan->points of ax_point. `in_place` transforms them, and leaves bin k at
 * plan->order[k]. If plan->unpacking is set, point n holds real samples 2n and 2n + 1. */
#ifndef AX_NUMERICS_KERNELS_FFT_LANES_H
#define AX_NUMERICS_KERNELS_FFT_LANES_H

#include "numerics/kernels/fft_plan.h"
#include "numerics/kernels/vector.h"

typedef struct {
    ax_vec real, imaginary;
} ax_point;

AX_INLINE ax_point ax_point_add(ax_point a, ax_point b)
{
    return (ax_point){a.real + b.real, a.imaginary + b.imaginary};
}

AX_INLINE ax_point ax_point_subtract(ax_point a, ax_point b)
{
    return (ax_point){a.real - b.real, a.imaginary - b.imaginary};
}

AX_INLINE ax_point ax_point_conjugate(ax_point a)
{
    return (ax_point){a.real, -a.imaginary};
}

/* Multiplies every lane by one complex number. */
AX_INLINE ax_point ax_point_rotate(ax_point a, const ax_real factor[2])
{
    ax_vec cosine = ax_splat(factor[0]), sine = ax_splat(factor[1]);
    return (ax_point){ax_fma(a.real, cosine, -(a.imaginary * sine)),
                      ax_fma(a.imaginary, cosine, a.real * sine)};
}

/* Twice the bins k and points - k of packed real samples, for k up to points / 2. */
AX_INLINE void ax_fft_unpack(const ax_fft_plan *plan, const ax_point *points, size_t k, ax_point *low,
                             ax_point *high)
{
    ax_point a = points[plan->order[k]], b = points[plan->order[k ? plan->points - k : 0]];
    ax_point even = {a.real + b.real, a.imaginary - b.imaginary};
    ax_point odd = ax_point_rotate((ax_point){a.imaginary + b.imaginary, b.real - a.real},
                                   (const ax_real *)plan->unpacking + 2 * k);
    *low = ax_point_add(even, odd);
    *high = (ax_point){even.real - odd.real, odd.imaginary - even.imaginary};
}

#endif
