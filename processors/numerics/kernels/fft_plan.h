/* The factors and tables of a Fourier transform of one length. */
#ifndef AX_NUMERICS_KERNELS_FFT_PLAN_H
#define AX_NUMERICS_KERNELS_FFT_PLAN_H

#include <stdint.h>

#include "array/dtype.h"
#include "base/arena.h"

enum {
    AX_FFT_MAX_LENGTH = 1 << 26,
    AX_FFT_MAX_PASSES = 20,
};

/* Splits each block of radix * span points into `radix` blocks of `span`. */
typedef struct {
    size_t radix, span;
    const void *twiddles; /* span x (radix - 1) */
} ax_fft_pass;

/* Read-only once made. Its tables of complex numbers are interleaved, and of the plan's precision. */
typedef struct ax_fft_plan {
    size_t length;
    size_t scratch_bytes; /* what each call needs, at any level and for any number of channels */
    double operations;    /* for each channel, as ax_spend counts them */

    /* The rest is for kernels. An even number of real samples is transformed as half as many points. */
    size_t points;
    const void *unpacking; /* if so: exp(-2 pi i k / length), for k up to points / 2 */
    const uint32_t *order; /* where a transform in place leaves each bin */
    size_t pass_count;
    ax_fft_pass passes[AX_FFT_MAX_PASSES];

    /* With a prime factor above 5, the transform is a convolution with a chirp (Bluestein's method). */
    const struct ax_fft_plan *convolution;
    const void *chirp, *chirp_spectrum;
} ax_fft_plan;

/* A plan for `length` samples of `dtype`: real for float32 and float64, complex for the complex types.
 * Making it costs about 300 operations a sample, or 2000 if ax_fft_next_fast(length) is not `length`.
 * Returns NULL, with an error, unless the length is from 1 to AX_FFT_MAX_LENGTH and memory can be had. */
AX_MUST_CHECK const ax_fft_plan *ax_fft_plan_new(ax_arena *arena, size_t length, ax_dtype dtype,
                                                 ax_error *error);

/* The least length, from `length` up, with no prime factor above 5. Real transforms are twice as fast if
 * their length is even too. A length above AX_FFT_MAX_LENGTH is returned as it is. */
size_t ax_fft_next_fast(size_t length);

#endif
