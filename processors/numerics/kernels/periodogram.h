/* Windows, transforms and scales each channel, reading the samples once and writing the result once. */
#ifndef AX_NUMERICS_KERNELS_PERIODOGRAM_H
#define AX_NUMERICS_KERNELS_PERIODOGRAM_H

#include "numerics/kernels/fft.h"

/* What is kept of each bin. */
typedef enum {
    AX_BIN_COMPLEX,
    AX_BIN_REAL,
    AX_BIN_IMAGINARY,
    AX_BIN_POWER,
    AX_BIN_DECIBELS,
} ax_bin_form;

/* Its tables are of the plan's precision. */
typedef struct {
    const ax_fft_plan *plan;
    size_t samples;     /* that are read, up to plan->length; the rest are zero */
    const void *window; /* one for each, times the scale of the result, and halved if the plan unpacks */
    bool is_complex;    /* the input; it then has plan->length bins, and otherwise plan->length / 2 + 1 */
    bool is_narrow;     /* the input and the output are float32, whatever the plan's precision */
    ax_bin_form form;

    /* Rounding in float32 would spread a large level over the weak bins. Unless this is NULL, each channel's
     * level is taken out, and put back as that multiple of this: the complex bins of a constant 1. */
    const void *level_bins;
} ax_spectrum_job;

typedef struct {
    /* `in` is rows of `channels` samples, and `out` rows of as many bins. `scratch` is the plan's. */
    void (*run)(const ax_spectrum_job *job, void *out, const void *in, size_t channels, void *scratch);
} ax_spectrum_kernels;

AX_DECLARE_KERNELS(spectrum);

#endif
