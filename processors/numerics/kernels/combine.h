/* Arithmetic for the stages that take two inputs. */
#ifndef AX_NUMERICS_KERNELS_COMBINE_H
#define AX_NUMERICS_KERNELS_COMBINE_H

#include "array/simd.h"

/* For each of `width` columns: how many finite samples, their mean, and their squared deviations' sum. */
typedef struct {
    double *count, *mean, *squares;
} ax_column_moments;

typedef struct {
    /* out = a + sign * b, where sign is 1 or -1. */
    void (*add)(void *out, const void *a, const void *b, double sign, size_t count);

    /* Row i of `out` lies `weights[i]` of the way from row `lower[i]` of `in` to the next. */
    void (*interpolate)(void *out, const void *in, const size_t *lower, const double *weights, size_t rows,
                        size_t width);

    /* The moments of the rows whose flag in `use` is set. */
    void (*measure)(ax_column_moments out, const void *in, const bool *use, size_t rows, size_t width);

    /* Adds the samples behind `part` to those behind `total` or, with a sign of -1, takes them away. */
    void (*pool)(ax_column_moments total, ax_column_moments part, double sign, size_t width);

    /* z-scores under the moments, held within +-clip. Clears the flag of each row that has one beyond
     * +-limit, and sets the others. */
    void (*standardise)(void *out, bool *calm, const void *in, ax_column_moments moments, double *scratch,
                        double clip, double limit, size_t rows, size_t width);
} ax_combine_kernels;

AX_DECLARE_KERNELS(combine);

#endif
