/* The exponentially weighted mean and variance of each column. */
#ifndef AX_NUMERICS_KERNELS_MOMENTS_H
#define AX_NUMERICS_KERNELS_MOMENTS_H

#include "array/simd.h"

typedef enum {
    AX_MOMENTS_MEAN,
    AX_MOMENTS_RESIDUAL, /* the sample less the mean */
    AX_MOMENTS_SCORE,    /* the residual over the standard deviation */
    AX_MOMENTS_OUTPUT_COUNT,
} ax_moments_output;

/* The arrays are state, with an element for each column. */
typedef struct {
    size_t width;
    double alpha;           /* the weight of a new sample */
    double least_deviation; /* for scores */
    bool frozen;            /* each sample is treated as the only one to follow the state */
    double *weight;         /* of all samples so far, which rises from 0 to 1 */
    double *mean;
    double *variance; /* for scores */

    /* The mean with more digits, as the last sample less its residual. Unless they agree with `mean`,
     * they are ignored. */
    double *last, *residual;
} ax_moments;

typedef struct {
    /* A sample that is not finite gives NaN and changes no state. `gains` is workspace for `rows` doubles. */
    void (*run[AX_MOMENTS_OUTPUT_COUNT])(const ax_moments *moments, void *out, const void *in, size_t rows,
                                         double *gains);
} ax_moments_kernels;

AX_DECLARE_KERNELS(moments);

#endif
