/* A state has so few elements that plain loops on the stack are fastest. */
#include "stages/learn/riccati.h"

#include <string.h>

enum {
    MOST_DOUBLINGS = 60
};

typedef double small_matrix[AX_MOST_SMALL_SIZE * AX_MOST_SMALL_SIZE];

/* out = start + left right, where NULL for `start` is 0. `out` may be `start`. */
static void add_to_product(double *out, const double *start, ax_strided left, ax_strided right, size_t size)
{
    for (size_t row = 0; row < size; row++) {
        for (size_t column = 0; column < size; column++) {
            double sum = start ? start[row * size + column] : 0;
            for (size_t k = 0; k < size; k++)
                sum += ax_element(left, row, k) * ax_element(right, k, column);
            out[row * size + column] = sum;
        }
    }
}

/* out = start + outer middle outerᵀ, where `start` and `middle` are symmetric. `out` may be either. */
static void add_to_sandwich(double *out, const double *start, ax_strided outer, const double *middle,
                            size_t size)
{
    small_matrix half;
    add_to_product(half, NULL, outer, ax_as_stored(middle, size), size);
    add_to_product(out, start, ax_as_stored(half, size),
                   (ax_strided){outer.values, outer.column_step, outer.row_step}, size);
    ax_mirror(out, size);
}

/* `rows` becomes rows (I + left right)⁻¹, or NaN. */
static void divide_by_sum(double *rows, const double *left, const double *right, size_t size)
{
    small_matrix sum;
    add_to_product(sum, NULL, ax_as_stored(left, size), ax_as_stored(right, size), size);
    for (size_t i = 0; i < size; i++)
        sum[i * size + i] += 1;
    bool is_solved = ax_solve_transposed(sum, size, rows, size);
    for (size_t i = 0; !is_solved && i < size * size; i++)
        rows[i] = NAN;
}

void ax_covariance_predict(const ax_dynamics *dynamics, double *covariance)
{
    add_to_sandwich(covariance, dynamics->process_noise, ax_as_stored(dynamics->transition, dynamics->size),
                    covariance, dynamics->size);
}

void ax_covariance_correct(const ax_dynamics *dynamics, double *covariance)
{
    divide_by_sum(covariance, dynamics->information, covariance, dynamics->size);
}

/* The doubling algorithm: after each round, `transition`, `information` and `covariance` describe twice as
 * many steps of the filter. */
bool ax_solve_riccati(const ax_dynamics *dynamics, double *covariance)
{
    size_t size = dynamics->size, bytes = size * size * sizeof(double);
    small_matrix transition, information, corrected, retained, damped, before;
    memcpy(transition, dynamics->transition, bytes);
    memcpy(information, dynamics->information, bytes);
    memcpy(covariance, dynamics->process_noise, bytes);
    for (int round = 0; round < MOST_DOUBLINGS; round++) {
        divide_by_sum(memcpy(corrected, covariance, bytes), information, covariance, size);
        divide_by_sum(memcpy(retained, information, bytes), covariance, information, size);
        divide_by_sum(memcpy(damped, transition, bytes), covariance, information, size);
        memcpy(before, covariance, bytes);
        add_to_sandwich(covariance, covariance, ax_as_stored(transition, size), corrected, size);
        add_to_sandwich(information, information, ax_transposed(transition, size), retained, size);
        bool has_settled = true;
        for (size_t i = 0; i < size * size; i += size + 1)
            has_settled &= fabs(covariance[i] - before[i]) <= 1e-15 * fabs(covariance[i]);
        if (has_settled)
            return ax_are_finite(covariance, size * size);
        add_to_product(transition, NULL, ax_as_stored(damped, size),
                       ax_as_stored(memcpy(before, transition, bytes), size), size);
    }
    return false;
}
