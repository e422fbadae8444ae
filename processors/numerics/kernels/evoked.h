/* What is done to each epoch on its way into an average. */
#ifndef AX_NUMERICS_KERNELS_EVOKED_H
#define AX_NUMERICS_KERNELS_EVOKED_H

#include <stddef.h>

#include "array/simd.h"

typedef struct {
    /* Copies `rows` rows, less each channel's mean over the `count` from row `first` on, which may be none.
     */
    void (*subtract_baseline)(void *out, const void *in, size_t rows, size_t width, size_t first,
                              size_t count);

    /* Each channel's largest sample less its smallest, or NaN if any is not finite. */
    void (*peak_to_peak)(double *spans, const void *in, size_t rows, size_t width);

    /* Takes the `number`th values into their means and sums of squared deviations, by Welford's method. */
    void (*add)(double *means, double *squares, const void *in, size_t count, double number);
} ax_evoked_kernels;

AX_DECLARE_KERNELS(evoked);

#endif
