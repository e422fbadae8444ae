/* Functions of one sample at a time. */
#ifndef AX_NUMERICS_KERNELS_POINTWISE_H
#define AX_NUMERICS_KERNELS_POINTWISE_H

#include <stdint.h>

#include "array/simd.h"

/* Each is a function of the sample x and of up to two constants, a and b. */
typedef enum {
    AX_ABSOLUTE,
    AX_MAGNITUDE, /* of complex samples */
    AX_SQUARE,
    AX_SQUARE_ROOT,
    AX_RECIPROCAL,
    AX_WHOLE_POWER,    /* x^a for a small whole number a */
    AX_MODEST_POWER,   /* x^a for a fractional a within 4 of zero, where b is NaN */
    AX_POWER,          /* x^a, where (-1)^a is b, and a is not 0 */
    AX_LOGARITHM,      /* a ln(max(x, b)) */
    AX_LINEAR,         /* a x + b */
    AX_CLIP,           /* min(max(x, a), b) */
    AX_ANSCOMBE,       /* 2 sqrt(x + 3/8) */
    AX_QUARTER_SQUARE, /* x^2 / 4 - a */
    AX_UNBIASED_INVERSE_ANSCOMBE,
    AX_EXPIT,
    AX_LOGIT,
    AX_LOG_EXPIT,
    AX_POINTWISE_FUNCTION_COUNT,
} ax_pointwise_function;

typedef void ax_pointwise_kernel(void *out, const void *in, size_t count, double a, double b);

/* Maps [low, high] onto the whole numbers from `first` to `first + steps`. */
typedef struct {
    double low, high, first, steps;
} ax_code_range;

/* A value for each element of a row, followed by this many more that start the row again. Kernels can then
 * run through a chunk with full vectors, whatever its width. */
enum {
    AX_ROW_OVERLAP = 64
};

typedef struct {
    ax_pointwise_kernel *functions[AX_POINTWISE_FUNCTION_COUNT];

    /* out = (in - before) * factor */
    void (*difference)(void *out, const void *in, const void *before, size_t count, double factor);

    /* Writes the nearest codes, with halves to even and 0 for NaN, as integers of `size` bytes: 1, 2 or 4.
     * With a size of 8 it writes them as doubles, not yet rounded. */
    void (*encode)(void *out, size_t size, const void *in, size_t count, ax_code_range range);

    /* Truncates toward zero into integers of `size` bytes, at most 4, from `low` to `high`. NaN gives 0. */
    void (*saturate)(void *out, size_t size, const void *in, size_t count, int32_t low, int32_t high);

    void (*widen)(double *out, const void *in, size_t count);

    /* out = max(in * gains + offsets, 0), where gains and offsets overlap as above. */
    void (*rectify)(void *out, const void *in, size_t rows, size_t width, const double *gains,
                    const double *offsets);

    /* out[row][column] = in[row][column] + amounts[row] * shares[column] */
    void (*mix)(void *out, const void *in, size_t rows, size_t width, const double *amounts,
                const double *shares);
} ax_pointwise_kernels;

AX_DECLARE_KERNELS(pointwise);

#endif
