/* Adds the power spectrum of one window of samples to running sums, as Welch's method does. */
#ifndef AX_NUMERICS_KERNELS_POWER_SUM_H
#define AX_NUMERICS_KERNELS_POWER_SUM_H

#include "numerics/kernels/fft.h"

/* The plan and the taper are of the kernels' precision. */
typedef struct {
    const ax_fft_plan *plan;
    const void *taper; /* one for each sample, halved if the plan unpacks */
    const void *in;    /* plan->length rows */
    bool is_narrow;    /* they are float32, whatever the plan's precision */
    size_t width;
    void *sums; /* plan->length / 2 + 1 rows */
} ax_power_job;

typedef struct {
    /* For the channels from `first` to before `end`: takes out the mean, tapers, transforms, and adds each
     * bin's squared size. `scratch` is the plan's. */
    void (*add)(const ax_power_job *job, size_t first, size_t end, void *scratch);
} ax_power_sum_kernels;

AX_DECLARE_KERNELS(power_sum);

#endif
