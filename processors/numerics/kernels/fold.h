/* Folds rows of samples into a double for each column, strictly in the order of the rows. */
#ifndef AX_NUMERICS_KERNELS_FOLD_H
#define AX_NUMERICS_KERNELS_FOLD_H

#include <stdint.h>

#include "array/simd.h"

/* Each column has a value v, and for some folds a companion c. The AX_FOLD_NAN_ forms skip NaN. */
typedef enum {
    AX_FOLD_SUM,
    AX_FOLD_MAX,         /* v starts at minus infinity */
    AX_FOLD_MIN,         /* v starts at infinity */
    AX_FOLD_NAN_MAX,     /* v starts as NaN */
    AX_FOLD_NAN_MIN,     /* v starts as NaN */
    AX_FOLD_NON_ZERO,    /* counts */
    AX_FOLD_WEIGHTED,    /* sums, with a weight for each row */
    AX_FOLD_NAN_SUM,     /* c counts the samples; from here on, all have a companion */
    AX_FOLD_SQUARES,     /* sums the squares of the distances from c */
    AX_FOLD_NAN_SQUARES, /* likewise */
    AX_FOLD_ARGMAX,      /* as AX_FOLD_MAX, and c is the first row that holds v */
    AX_FOLD_ARGMIN,
    AX_FOLD_COUNT,
} ax_fold;

typedef struct {
    double *values, *companions;
    const double *weights;
} ax_fold_state;

typedef struct {
    void (*folds[AX_FOLD_COUNT])(const ax_fold_state *state, const void *in, size_t rows, size_t width);

    /* AX_FOLD_NON_ZERO for bytes. */
    void (*count_flags)(double *values, const uint8_t *in, size_t rows, size_t width);

    /* The position of the first sample that is `value` or NaN, or failing that of the last. */
    size_t (*find)(const void *in, size_t count, double value);

    /* values /= divisors, or /= divisor if that is NULL; then, if asked, their square roots. */
    void (*divide)(double *values, size_t count, const double *divisors, double divisor, bool root);

    /* Stores doubles as samples. */
    void (*narrow)(void *out, const double *values, size_t count);
} ax_fold_kernels;

AX_DECLARE_KERNELS(fold);

#endif
