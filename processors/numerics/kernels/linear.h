/* A scale and an offset for each channel. */
#ifndef AX_NUMERICS_KERNELS_LINEAR_H
#define AX_NUMERICS_KERNELS_LINEAR_H

#include "array/simd.h"

typedef struct {
    /* out[i] = in[i] * scales[i % period] + offsets[i % period], in float64 and not fused. */
    void (*scale_and_shift)(void *out, const void *in, size_t count, const double *scales,
                            const double *offsets, size_t period);
} ax_linear_kernels;

AX_DECLARE_KERNELS(linear);

#endif
