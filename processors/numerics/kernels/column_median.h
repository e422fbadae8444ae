/* The median of each column of a matrix. */
#ifndef AX_NUMERICS_KERNELS_COLUMN_MEDIAN_H
#define AX_NUMERICS_KERNELS_COLUMN_MEDIAN_H

#include "array/simd.h"

enum {
    AX_MOST_SORTED_ROWS = 2048
};

/* The bytes of workspace that columns of this length need. */
static inline size_t ax_column_median_workspace(size_t rows)
{
    return rows <= AX_MOST_SORTED_ROWS ? rows * 64 : rows * sizeof(double);
}

typedef struct {
    /* A column with NaN in it gives NaN, unless `skips_nan` and it has a number too. */
    void (*find)(double *medians, const void *in, size_t rows, size_t width, bool skips_nan, void *workspace);
} ax_column_median_kernels;

AX_DECLARE_KERNELS(column_median);

#endif
