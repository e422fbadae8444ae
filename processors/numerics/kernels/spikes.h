/* Finds the peaks that stand out among neighbouring channels, and the noise that they are measured by. */
#ifndef AX_NUMERICS_KERNELS_SPIKES_H
#define AX_NUMERICS_KERNELS_SPIKES_H

#include <stdint.h>

#include "numerics/kernels/montage.h"

/* A peak is a turning point whose size reaches its channel's threshold. It is a spike unless a neighbour has
 * a peak within `reach` rows that is a larger multiple of its own threshold, or as large and earlier.
 *
 * Rows are independent, so any range of them may be a job of its own. */
typedef struct {
    void *out;      /* each spike's sample, and otherwise 0 */
    const void *in; /* reach + 1 rows can be read before the first, and after the last */
    size_t rows, width, reach;
    bool is_int16; /* the samples and the screen are, whatever the kernels' type */
    bool takes_negative, takes_positive;
    const double *thresholds; /* above 0 */
    const double *lowered;    /* a little below each of those */
    const void *screen; /* two rows like those of `in`: every peak lies below the first or above the second */
    const ax_neighbours *neighbours; /* each channel is among its own */
} ax_spike_job;

/* The bytes of scratch that `measure_noise` needs. */
static inline size_t ax_noise_scratch(size_t rows)
{
    return rows * sizeof(double) + ax_column_median_workspace(rows);
}

typedef struct {
    /* Returns how many samples it compared with peaks, which is what its time depends on beyond the size.
     * `scratch` holds rows + 2 reach. */
    size_t (*find)(const ax_spike_job *job, uint64_t *scratch);

    /* The standard deviation that the median absolute deviation implies, for one channel whose samples are
     * `width` apart. NaN is skipped. */
    double (*measure_noise)(const void *in, bool is_int16, size_t rows, size_t width, void *scratch);
} ax_spikes_kernels;

AX_DECLARE_KERNELS(spikes);

#endif
