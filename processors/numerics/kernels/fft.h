/* Fourier transforms of any length, of many channels at once: one channel in each lane of a vector.
 *
 * An array is rows of `channels` adjacent values. Complex numbers are two such arrays, of real and of
 * imaginary parts. No transform scales its result, so forward and then inverse multiplies by the length.
 * A channel's bits depend neither on the other channels nor on how many there are. */
#ifndef AX_NUMERICS_KERNELS_FFT_H
#define AX_NUMERICS_KERNELS_FFT_H

#include "array/simd.h"
#include "numerics/kernels/fft_plan.h"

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
