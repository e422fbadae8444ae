/* Recursive filters across channels, in transposed direct form II with float64 memory.
 *
 * A sample that is not finite comes out as NaN and leaves its channel's memory NaN. Memory that is not
 * finite starts again, in the steady state for the next finite sample. So a filter is started by filling
 * its memory with NaN. */
#ifndef AX_NUMERICS_KERNELS_IIR_H
#define AX_NUMERICS_KERNELS_IIR_H

#include <stddef.h>

#include "array/simd.h"

/* (b0 + b1/z + b2/z^2) / (1 + a1/z + a2/z^2). */
typedef struct {
    double b0, b1, b2, a1, a2;
    double steady[2]; /* its memory under a constant input of 1 */
} ax_section;

/* The same, of any order, with a[0] = 1. */
typedef struct {
    size_t order;
    const double *b, *a;  /* order + 1 each */
    const double *steady; /* order */
} ax_transfer_function;

/* The rows to filter, which must not overlap their output. */
typedef struct {
    void *out;
    const void *in;
    size_t rows, width;
    ptrdiff_t out_step, in_step; /* samples from a row to the next; negative runs backward */
} ax_iir_rows;

typedef struct {
    /* `memory` is count x 2 x width. */
    void (*sections)(const ax_section *sections, size_t count, double *memory, const ax_iir_rows *rows);

    /* `memory` is order x width. `scratch` is order + 1 times AX_ALIGNMENT bytes, and aligned to that. */
    void (*direct)(const ax_transfer_function *filter, double *memory, const ax_iir_rows *rows,
                   void *scratch);
} ax_iir_kernels;

AX_DECLARE_KERNELS(iir);

#endif
