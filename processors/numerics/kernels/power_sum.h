/* Adds the power spectrum of one window of samples to running sums, as Welch's method does. */
#ifndef AX_NUMERICS_KERNELS_POWER_SUM_H
#define AX_NUMERICS_KERNELS_POWER_SUM_H

#include "numerics/kernels/fft.h"

enum {
    AX_POWER_VECTORS = 4 /* of channels, that are under way at once */
};

/* The bytes of scratch for each of those. The extra ones keep them from competing for places in the cache. */
static inline size_t ax_power_scratch_part(const ax_fft_plan *plan)
{
    return plan->scratch_bytes + 1024;
}

/* The plan and the taper are of the kernels' precision. */
typedef struct {
    const ax_fft_plan *plan;
    const void *taper; /* one for each sample, halved if the plan unpacks */
    const void
        *level_bins; /* the bins of a constant 1: real parts, and imaginary ones from plan->length on */
    const void *in;  /* plan->length rows */
    bool is_narrow;  /* they are float32, whatever the plan's precision */
    size_t width;
    void *sums; /* plan->length / 2 + 1 rows */
} ax_power_job;

typedef struct {
    /* For the channels from `first` to before `end`: takes out the mean, tapers, transforms, and adds each
     * bin's squared size. `scratch` has AX_POWER_VECTORS parts, or one for each channel if they are fewer. */
    void (*add)(const ax_power_job *job, size_t first, size_t end, void *scratch);
} ax_power_sum_kernels;

AX_DECLARE_KERNELS(power_sum);

#endif
