/* Dense linear algebra in float64, on row-major matrices. Products are our own kernels. Factorisations are
 * the reference LAPACK's, which runs the same instructions on every CPU, so that a replayed fit has the same
 * bits.
 *
 * Functions that take a stage spend what they cost, and return NULL or do nothing once it has failed. */
#ifndef AX_SUPPORT_ALGEBRA_H
#define AX_SUPPORT_ALGEBRA_H

#include "api/processor.h"
#include "numerics/kernels/matrix.h"

/* A variance below this fraction of the largest is taken for rounding, and so for 0. */
#define AX_NEGLIGIBLE_VARIANCE 1e-12

static inline const ax_matrix_kernels *ax_algebra_kernels(const ax_stage *stage)
{
    return ax_matrix_kernels_for(ax_simd_of(stage), AX_F64);
}

/* A row-major matrix that has this many columns, as it is and transposed. */
static inline ax_strided ax_as_stored(const double *values, size_t columns)
{
    return (ax_strided){values, columns, 1};
}

static inline ax_strided ax_transposed(const double *values, size_t columns)
{
    return (ax_strided){values, 1, columns};
}

/* In scratch memory. */
AX_MUST_CHECK double *ax_zeros(ax_stage *stage, size_t rows, size_t columns);

/* out = left (rows x depth) times right (depth x columns). `out` overlaps neither. */
void ax_set_product(ax_stage *stage, double *out, ax_strided left, ax_strided right, size_t rows,
                    size_t depth, size_t columns);

/* Copies the upper triangle to the lower one. */
void ax_mirror(double *matrix, size_t size);

bool ax_are_finite(const double *values, size_t count);

/* The index of the first of the largest. */
size_t ax_find_largest(const double *values, size_t count);

/* Copies a vector whose sign is arbitrary, so that its largest element by magnitude is positive. */
void ax_copy_with_fixed_sign(double *to, const double *from, size_t count);

/* Replaces each of `count` vectors b with the x of least norm that brings A x nearest to b. A is symmetric
 * and positive semi-definite, and is destroyed. Its rank does not depend on the units of its rows. */
AX_MUST_CHECK ax_status ax_solve_symmetric(ax_stage *stage, double *matrix, size_t size, double *vectors,
                                           size_t count, size_t *rank);

enum {
    AX_MOST_SMALL_SIZE = 32
};

/* The same for Aᵀ x = b, with any A of up to that size. Returns false if it is singular. */
bool ax_solve_transposed(double *matrix, size_t size, double *vectors, size_t count);

/* Room for decomposing symmetric matrices of one size, and the last result. */
typedef struct {
    size_t size;
    double *values;  /* ascending; all NaN if the matrix was not finite */
    double *vectors; /* a row for each */
    double *spare;
} ax_eigen;

AX_MUST_CHECK ax_status ax_eigen_open(ax_stage *stage, ax_eigen *eigen, size_t size);
AX_MUST_CHECK ax_status ax_eigen_decompose(ax_stage *stage, const ax_eigen *eigen, const double *matrix);

/* How many of the values, which are the last, are not negligible. */
size_t ax_eigen_rank(const ax_eigen *eigen);

/* The matrix that has these vectors and values. Change the values first, to apply a function to a matrix. */
void ax_eigen_compose(ax_stage *stage, const ax_eigen *eigen, double *matrix);

/* What ax_solve_symmetric spends on a matrix of full rank, and what ax_eigen_decompose spends. */
double ax_solve_operations(size_t size, size_t count);
double ax_eigen_operations(size_t size);

#endif
