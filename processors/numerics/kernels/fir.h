/* Direct convolution with one or several sets of taps.
 *
 * Every output is a float64 sum from its oldest sample to its newest, so its bits depend on nothing but
 * those samples. */
#ifndef AX_NUMERICS_KERNELS_FIR_H
#define AX_NUMERICS_KERNELS_FIR_H

#include <stddef.h>

#include "array/simd.h"

enum {
    AX_FIR_TILE_ROWS = 240,
    AX_FIR_PANEL_ROW_BYTES = 64, /* the widest vector */
};

typedef struct {
    const double *values; /* the first multiplies the newest sample */
    size_t count;
} ax_taps;

typedef struct {
    const ax_taps *filters;
    size_t filter_count;
    size_t longest; /* the largest count of taps */
    size_t rows, width;
    const void *in; /* longest - 1 earlier rows, and then `rows` more */
    void *out;      /* rows x width x filter_count */
    void *panel;    /* scratch: longest + AX_FIR_TILE_ROWS panel rows, aligned as an arena aligns them */
} ax_fir_job;

typedef struct {
    void (*convolve)(const ax_fir_job *job);

    /* Makes count x kernels complex results from the convolution of complex samples' parts, which is count x
     * 2 x kernels, or x 2 again if each kernel ran as its real and then its imaginary part. */
    void (*join_parts)(void *out, const void *parts, size_t count, size_t kernels, bool complex_kernels);

    /* The sizes of `count` complex numbers, in float32. `real` may be NULL for zeros. */
    void (*magnitude)(float *out, const void *real, const void *imaginary, size_t count);
} ax_fir_kernels;

AX_DECLARE_KERNELS(fir);

#endif
