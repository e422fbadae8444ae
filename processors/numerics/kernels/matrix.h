/* Multiplies rows of channels by weights that were packed once, skipping blocks of zeros. */
#ifndef AX_NUMERICS_KERNELS_MATRIX_H
#define AX_NUMERICS_KERNELS_MATRIX_H

#include <stdint.h>

#include "array/simd.h"
#include "base/arena.h"

/* y = x W + bias. W[input][output] is at input * input_step + output * output_step. */
typedef struct {
    const double *values;
    size_t inputs, outputs, input_step, output_step;
    const double *bias; /* one for each output, or NULL */
} ax_weights;

static inline double ax_weight(const ax_weights *weights, size_t input, size_t output)
{
    return weights->values[input * weights->input_step + output * weights->output_step];
}

/* Adjacent outputs, with the inputs that matter to any of them. */
typedef struct {
    size_t first, count;
    bool is_wide; /* `count` is the kernel's panel_width; otherwise it is at most one vector */
    size_t depth;
    const uint32_t *inputs;
    const void *values; /* a row for each of those inputs, padded to whole vectors */
} ax_matrix_panel;

/* Adjacent outputs that read only adjacent inputs, which no other block reads. A float32 sum of samples
 * near one large level loses their differences, so such a level is taken out of a block's inputs first,
 * and its share of the outputs is added in float64. */
typedef struct {
    size_t first_input, input_count, first_output, output_count;
} ax_matrix_block;

typedef struct {
    ax_weights weights;
    const struct ax_matrix_kernels *kernels;
    size_t scratch_bytes;
    double operations; /* for each row */
    bool has_zeros;
    bool widens; /* the samples are float32, but so few that they are multiplied in float64, with no blocks */
    size_t panel_count, block_count;
    const ax_matrix_panel *panels;
    const ax_matrix_block *blocks;
    const double *column_sums; /* with blocks */
} ax_matrix;

/* A float64 matrix in any order. */
typedef struct {
    const double *values;
    size_t row_step, column_step;
} ax_strided;

static inline double ax_element(ax_strided matrix, size_t row, size_t column)
{
    return matrix.values[row * matrix.row_step + column * matrix.column_step];
}

/* out += left (rows x depth) times right (depth x columns), for matrices that change too often to pack. */
typedef struct {
    double *out;
    size_t out_step;
    ax_strided left, right;
    size_t rows, depth, columns;
    bool is_upper; /* most of what lies below the diagonal is skipped */
} ax_product;

enum {
    AX_MATRIX_BATCH = 48 /* rows that meet all the weights together */
};

typedef struct ax_matrix_kernels {
    size_t lanes, panel_width;

    /* A value that is not finite reaches only the outputs for which its weight is not zero. */
    void (*multiply)(const ax_matrix *matrix, void *out, const void *in, size_t rows, void *scratch);

    /* The sum of a[i] b[i], in one order at every level; and y += factor x. */
    double (*dot)(const double *a, const double *b, size_t count);
    void (*add_scaled)(double *y, double factor, const double *x, size_t count);

    void (*add_product)(const ax_product *product);
} ax_matrix_kernels;

AX_DECLARE_KERNELS(matrix);

/* Packs weights for samples of a real `dtype`. The weights must outlive the result, fit the dtype, and have
 * fewer than 2^32 inputs. Costs about 50 operations a weight. Returns NULL, with an error, if memory fails.
 */
AX_MUST_CHECK const ax_matrix *ax_matrix_new(ax_arena *arena, const ax_weights *weights, ax_simd level,
                                             ax_dtype dtype, ax_error *error);

#endif
