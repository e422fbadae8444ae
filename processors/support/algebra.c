/* Calls LAPACK, which sees our matrices transposed. */
#include "support/algebra.h"

#include <string.h>

enum {
    SCALAR_STEP = 8, /* in ax_spend's operations */
    EIGEN_WORK_ROWS = 34,
};

/* Fortran passes the length of each string after all other arguments. */
void dpstrf_(const char *half, const int *size, double *matrix, const int *step, int *pivots, int *rank,
             const double *tolerance, double *work, int *info, size_t half_length);
void dsyev_(const char *job, const char *half, const int *size, double *matrix, const int *step,
            double *values, double *work, const int *work_size, int *info, size_t job_length,
            size_t half_length);
void dgesv_(const int *size, const int *count, double *matrix, const int *step, int *pivots, double *vectors,
            const int *vector_step, int *info);
void xerbla_(const char *routine, const int *argument, size_t routine_length);

/* LAPACK's own handler of bad arguments prints and ends the process, and is all that would need Fortran's
 * runtime library. With this one, the routine returns an `info` below 0. */
void xerbla_(const char *routine, const int *argument, size_t routine_length)
{
    (void)routine;
    (void)argument;
    (void)routine_length;
}

double *ax_zeros(ax_stage *stage, size_t rows, size_t columns)
{
    size_t count = ax_size_multiply(rows, columns);
    double *values = ax_scratch(stage, count, sizeof *values);
    return values ? memset(values, 0, count * sizeof *values) : NULL;
}

void ax_set_product(ax_stage *stage, double *out, ax_strided left, ax_strided right, size_t rows,
                    size_t depth, size_t columns)
{
    if (ax_spend(stage, (double)rows * (double)depth * (double)columns) != AX_OK)
        return;
    memset(out, 0, rows * columns * sizeof *out);
    ax_algebra_kernels(stage)->add_product(&(ax_product){out, columns, left, right, rows, depth, columns});
}

void ax_mirror(double *matrix, size_t size)
{
    for (size_t row = 1; row < size; row++) {
        for (size_t column = 0; column < row; column++)
            matrix[row * size + column] = matrix[column * size + row];
    }
}

bool ax_are_finite(const double *values, size_t count)
{
    bool are = true;
    for (size_t i = 0; i < count; i++)
        are &= isfinite(values[i]) != 0;
    return are;
}

size_t ax_find_largest(const double *values, size_t count)
{
    size_t best = 0;
    for (size_t i = 1; i < count; i++)
        best = values[i] > values[best] ? i : best;
    return best;
}

void ax_copy_with_fixed_sign(double *to, const double *from, size_t count)
{
    double largest = 0;
    for (size_t i = 0; i < count; i++)
        largest = fabs(from[i]) > fabs(largest) ? from[i] : largest;
    for (size_t i = 0; i < count; i++)
        to[i] = largest < 0 ? 0 - from[i] : from[i];
}

/* With its rows and columns scaled, and then taken in the order of the pivots, a matrix is UᵀU. */
typedef struct {
    const ax_matrix_kernels *kernels;
    size_t size, rank;
    double *upper; /* U, which has `rank` rows */
    double *scales;
    int *pivots;   /* from 1 */
    double *spare; /* two vectors */
} cholesky;

double ax_solve_operations(size_t size, size_t count)
{
    return (SCALAR_STEP * (double)size / 6 + 4 * (double)count) * (double)size * (double)size;
}

double ax_eigen_operations(size_t size)
{
    return 2 * SCALAR_STEP * pow((double)size, 3) + 1000 * (double)size;
}

static ax_status factor(ax_stage *stage, cholesky *self)
{
    size_t size = self->size;
    double *matrix = self->upper;
    self->scales = ax_zeros(stage, 1, size);
    self->spare = ax_zeros(stage, 2, size);
    self->pivots = ax_scratch(stage, size, sizeof *self->pivots);
    AX_TRY(ax_spend(stage, ax_solve_operations(size, 0)));
    for (size_t i = 0; i < size; i++) {
        self->scales[i] = matrix[i * size + i] > 0 ? 1 / sqrt(matrix[i * size + i]) : 0;
        self->pivots[i] = (int)i + 1;
    }
    for (size_t row = 0; row < size; row++) {
        for (size_t column = row; column < size; column++)
            matrix[row * size + column] =
                matrix[row * size + column] * self->scales[row] * self->scales[column];
    }
    int order = (int)size, rank = 0, info;
    dpstrf_("L", &order, matrix, &order, self->pivots, &rank, &(double){AX_NEGLIGIBLE_VARIANCE}, self->spare,
            &info, 1);
    self->rank = (size_t)rank;
    return AX_OK;
}

/* Solves U x = y for the first `rank` elements of x, which replace y's in `spare`, and undoes the order and
 * the scales. */
static void substitute_back(const cholesky *self, double *out)
{
    size_t size = self->size;
    double *x = self->spare;
    for (size_t i = self->rank; i-- > 0;) {
        const double *diagonal = self->upper + i * size + i;
        x[i] = (x[i] - self->kernels->dot(diagonal + 1, x + i + 1, size - i - 1)) / *diagonal;
    }
    for (size_t i = 0; i < size; i++)
        out[self->pivots[i] - 1] = x[i] * self->scales[self->pivots[i] - 1];
}

/* Gives the solution that is 0 past the rank. */
static void substitute(const cholesky *self, double *vector)
{
    size_t size = self->size;
    double *y = self->spare;
    for (size_t i = 0; i < size; i++)
        y[i] = i < self->rank ? vector[self->pivots[i] - 1] * self->scales[self->pivots[i] - 1] : 0;
    for (size_t i = 0; i < self->rank; i++) {
        const double *diagonal = self->upper + i * size + i;
        y[i] /= *diagonal;
        self->kernels->add_scaled(y + i + 1, -y[i], diagonal + 1, self->rank - i - 1);
    }
    substitute_back(self, vector);
}

/* The second pass takes out what rounding left in the first. */
static void take_out(const cholesky *self, double *vector, const double *basis, size_t count)
{
    for (size_t i = 0; i < 2 * count; i++) {
        const double *unit = basis + i % count * self->size;
        self->kernels->add_scaled(vector, -self->kernels->dot(unit, vector, self->size), unit, self->size);
    }
}

/* Gives an orthonormal basis of the null space, but for rows that are all 0, and returns its size. */
static size_t find_null_space(const cholesky *self, double *basis)
{
    size_t size = self->size, count = 0;
    for (size_t free = self->rank; free < size; free++) {
        double *vector = basis + count * size;
        if (self->scales[self->pivots[free] - 1] == 0)
            continue;
        memset(self->spare, 0, size * sizeof *self->spare);
        self->spare[free] = 1;
        substitute_back(self, vector);
        take_out(self, vector, basis, count++);
        double norm = sqrt(self->kernels->dot(vector, vector, size));
        for (size_t i = 0; i < size; i++)
            vector[i] /= norm;
    }
    return count;
}

ax_status ax_solve_symmetric(ax_stage *stage, double *matrix, size_t size, double *vectors, size_t count,
                             size_t *rank)
{
    cholesky self = {ax_algebra_kernels(stage), size, .upper = matrix};
    AX_TRY(factor(stage, &self));
    size_t nullity = size - self.rank;
    double *basis = ax_zeros(stage, nullity, size);
    AX_TRY(ax_spend(stage, 4 * (double)(count + nullity) * (double)(size + nullity) * (double)size));
    nullity = find_null_space(&self, basis);
    for (double *vector = vectors; vector < vectors + count * size; vector += size) {
        take_out(&self, vector, basis, nullity);
        substitute(&self, vector);
        take_out(&self, vector, basis, nullity);
    }
    if (rank)
        *rank = self.rank;
    return AX_OK;
}

bool ax_solve_transposed(double *matrix, size_t size, double *vectors, size_t count)
{
    int order = (int)size, pivots[AX_MOST_SMALL_SIZE], info;
    dgesv_(&order, &(int){(int)count}, matrix, &order, pivots, vectors, &order, &info);
    return info == 0;
}

ax_status ax_eigen_open(ax_stage *stage, ax_eigen *eigen, size_t size)
{
    eigen->size = size;
    eigen->values = ax_scratch(stage, size, sizeof(double));
    eigen->vectors = ax_scratch(stage, size, size * sizeof(double));
    eigen->spare = ax_scratch(stage, ax_size_max(size, EIGEN_WORK_ROWS), size * sizeof(double));
    return ax_status_of(stage);
}

/* Where a row of the matrix is all 0, rounding must not leave a trace of it in the vectors that count. */
static void clear_unused(const ax_eigen *eigen, const double *matrix)
{
    size_t size = eigen->size, first = size - ax_eigen_rank(eigen);
    for (size_t row = 0; row < size; row++) {
        size_t zeros = 0;
        while (zeros < size && matrix[row * size + zeros] == 0)
            zeros++;
        for (size_t i = first; zeros == size && i < size; i++)
            eigen->vectors[i * size + row] = 0;
    }
}

ax_status ax_eigen_decompose(ax_stage *stage, const ax_eigen *eigen, const double *matrix)
{
    size_t size = eigen->size;
    int order = (int)size, info = 1;
    AX_TRY(ax_spend(stage, ax_eigen_operations(size)));
    memcpy(eigen->vectors, matrix, size * size * sizeof *matrix);
    if (ax_are_finite(matrix, size * size))
        dsyev_("V", "L", &order, eigen->vectors, &order, eigen->values, eigen->spare,
               &(int){EIGEN_WORK_ROWS * order}, &info, 1, 1);
    for (size_t i = 0; info != 0 && i < size; i++)
        eigen->values[i] = NAN;
    clear_unused(eigen, matrix);
    return AX_OK;
}

size_t ax_eigen_rank(const ax_eigen *eigen)
{
    size_t rank = 0;
    for (size_t i = 0; i < eigen->size; i++)
        rank += eigen->values[i] > fmax(AX_NEGLIGIBLE_VARIANCE * eigen->values[eigen->size - 1], 0);
    return rank;
}

void ax_eigen_compose(ax_stage *stage, const ax_eigen *eigen, double *matrix)
{
    size_t size = eigen->size;
    for (size_t row = 0; row < size; row++) {
        for (size_t at = row * size; at < (row + 1) * size; at++)
            eigen->spare[at] = eigen->values[row] * eigen->vectors[at];
    }
    ax_set_product(stage, matrix, ax_transposed(eigen->vectors, size), ax_as_stored(eigen->spare, size), size,
                   size, size);
}
