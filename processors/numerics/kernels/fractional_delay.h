/* Convolves each channel with taps of its own, in the precision of its samples. */
#ifndef AX_NUMERICS_KERNELS_FRACTIONAL_DELAY_H
#define AX_NUMERICS_KERNELS_FRACTIONAL_DELAY_H

#include <stddef.h>

#include "array/simd.h"

enum {
    AX_DELAY_TAP_GROUP = 4
};

/* Rows are independent, so any range of them may be a job of its own. */
typedef struct {
    void *out;
    const void *in;   /* tap_count - 1 earlier rows, and then `rows` more */
    const void *taps; /* tap_count rows, of which the first multiplies the oldest sample */
    size_t rows, width;
    size_t tap_count; /* a multiple of AX_DELAY_TAP_GROUP */
} ax_delay_job;

typedef struct {
    void (*convolve)(const ax_delay_job *job);
} ax_fractional_delay_kernels;

AX_DECLARE_KERNELS(fractional_delay);

#endif
