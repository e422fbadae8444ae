/* Fourier transforms of any length, of many channels at once: one channel in each lane of a vector.
 *
 * An array is rows of `channels` adjacent values. Complex numbers are two such arrays, of real and of
 * imaginary parts. No transform scales its result, so forward and then inverse multiplies by the length.
 * A channel's bits depend neither on the other channels nor on how many there are. */
#ifndef AX_NUMERICS_KERNELS_FFT_H
#define AX_NUMERICS_KERNELS_FFT_H

#include <stdint.h>

#include "array/simd.h"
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

/* `scratch` is plan->scratch_bytes, aligned as an arena aligns it. An output may be the same array as an
 * input. A real transform has length / 2 + 1 rows of bins. */
typedef struct {
    void (*forward)(const ax_fft_plan *plan, void *out_real, void *out_imaginary, const void *real,
                    const void *imaginary, size_t channels, void *scratch);
    void (*inverse)(const ax_fft_plan *plan, void *out_real, void *out_imaginary, const void *real,
                    const void *imaginary, size_t channels, void *scratch);
    void (*forward_real)(const ax_fft_plan *plan, void *out_real, void *out_imaginary, const void *samples,
                         size_t channels, void *scratch);
    void (*inverse_real)(const ax_fft_plan *plan, void *samples, const void *real, const void *imaginary,
                         size_t channels, void *scratch);

    /* For other kernels of the same variant; see fft_lanes.h. */
    void (*in_place)(const ax_fft_plan *plan, void *scratch);
} ax_fft_kernels;

AX_DECLARE_KERNELS(fft);

#endif
