/* Logarithms and means of positive definite matrices, by their eigenvalues. */
#include "stages/learn/riemann.h"

#include <string.h>

#include "stages/learn/estimators.h"

/* The mean is found by gradient descent, which stops at this norm of the gradient, or this length of step. */
#define MEAN_TOLERANCE 1e-8

enum {
    MOST_DESCENTS = 50
};

/* The first of two dimensions of the same length, if those are all that a row has. */
static int find_matrix_dim(const ax_layout *in)
{
    int dim = in->chunk_dim == 0;
    bool is_square =
        in->rank == dim + 2 && in->chunk_dim <= 0 && in->dims[dim].length == in->dims[dim + 1].length;
    return is_square ? dim : AX_NO_DIM;
}

void ax_matrix_learner_key(const void *settings, unsigned port, const ax_layout *in, ax_state_key *key)
{
    ax_classifier_key(settings, port, in, key);
    if (port == 0 && find_matrix_dim(in) != AX_NO_DIM) {
        key->binding.dim = find_matrix_dim(in);
        key->binding.is_square = true;
    }
}

ax_status ax_require_matrices(ax_stage *stage, const ax_layout *in, int *dim)
{
    *dim = find_matrix_dim(in);
    if (*dim == AX_NO_DIM || in->dims[*dim].length > AX_MOST_COVARYING ||
        in->dims[*dim].axis.kind == AX_AXIS_LINEAR)
        return ax_fail_as(stage, AX_INVALID_ARGUMENT, "bad_layout",
                          "takes a square matrix of up to %d channels in each row, not %s; put `covariance` "
                          "before it",
                          AX_MOST_COVARYING, ax_layout_summarise(in).text);
    return AX_OK;
}

ax_status ax_manifold_open(ax_stage *stage, ax_manifold *manifold, size_t size)
{
    manifold->size = size;
    manifold->filled = ax_scratch(stage, size * size, sizeof(double));
    manifold->half = ax_scratch(stage, size * size, sizeof(double));
    return ax_eigen_open(stage, &manifold->eigen, size);
}

/* out = outer middle outer. `out` may be `middle`. */
static void sandwich(ax_stage *stage, const ax_manifold *manifold, double *out, const double *outer,
                     const double *middle)
{
    size_t size = manifold->size;
    ax_set_product(stage, manifold->half, ax_as_stored(outer, size), ax_as_stored(middle, size), size, size,
                   size);
    ax_set_product(stage, out, ax_as_stored(manifold->half, size), ax_as_stored(outer, size), size, size,
                   size);
}

/* Also gives the reference's square root, unless `root` is NULL. */
static ax_status chart_with_root(ax_stage *stage, const ax_manifold *manifold, const double *reference,
                                 double *chart, double *root)
{
    const ax_eigen *eigen = &manifold->eigen;
    size_t size = manifold->size;
    AX_TRY(ax_eigen_decompose(stage, eigen, reference));
    size_t nullity = size - ax_eigen_rank(eigen);
    if (nullity == size)
        return ax_refuse_fit(stage, "no_model",
                             "it would have to measure from a matrix that has no variance");
    for (size_t i = 0; i < size; i++)
        eigen->values[i] = i < nullity ? 0 : sqrt(eigen->values[i]);
    if (root)
        ax_eigen_compose(stage, eigen, root);
    for (size_t i = nullity; i < size; i++)
        eigen->values[i] = 1 / eigen->values[i];
    ax_eigen_compose(stage, eigen, chart);
    for (size_t i = 0; i < size; i++)
        eigen->values[i] = i < nullity;
    ax_eigen_compose(stage, eigen, chart + size * size);
    return ax_status_of(stage);
}

ax_status ax_chart_at(ax_stage *stage, const ax_manifold *manifold, const double *reference, double *chart)
{
    return chart_with_root(stage, manifold, reference, chart, NULL);
}

ax_status ax_logarithm_at(ax_stage *stage, const ax_manifold *manifold, const double *reference,
                          const double *chart, const double *matrix)
{
    const ax_eigen *eigen = &manifold->eigen;
    size_t size = manifold->size;
    double *filled = memcpy(manifold->filled, matrix, size * size * sizeof *matrix);
    for (size_t i = 0; reference && i < size * size; i += size + 1)
        filled[i] = filled[i] == 0 ? reference[i] : filled[i];
    sandwich(stage, manifold, filled, chart, filled);
    ax_algebra_kernels(stage)->add_scaled(filled, 1, chart + size * size, size * size);
    AX_TRY(ax_eigen_decompose(stage, eigen, filled));
    bool has_full_rank = ax_eigen_rank(eigen) == size;
    for (size_t i = 0; i < size; i++)
        eigen->values[i] = has_full_rank ? log(eigen->values[i]) : NAN;
    return AX_OK;
}

double ax_squared_distance(const ax_manifold *manifold)
{
    double sum = 0;
    for (size_t i = 0; i < manifold->size; i++)
        sum += manifold->eigen.values[i] * manifold->eigen.values[i];
    return sum;
}

static ax_status leave_out_singular(ax_stage *stage, const ax_manifold *manifold, const ax_row_set *rows,
                                    double *chart)
{
    size_t singular = 0;
    const double *mean = ax_row_set_mean(stage, rows, manifold->size * manifold->size);
    AX_TRY(ax_chart_at(stage, manifold, mean, chart));
    for (size_t i = 0; i < rows->count; i++) {
        AX_TRY(ax_logarithm_at(stage, manifold, NULL, chart, rows->rows[i]));
        if (isnan(manifold->eigen.values[0])) {
            rows->weights[i] = 0;
            singular++;
        }
    }
    if (singular == rows->count)
        return ax_refuse_fit(stage, "no_model",
                             "its matrices are singular; use longer epochs, or covariance(estimator=oas)");
    if (singular) {
        ax_notify(stage, "rows_left_out", "%zu rows were left out, as their matrices are singular", singular);
        ax_notice_number(stage, "rows", (double)singular);
    }
    return ax_status_of(stage);
}

/* The mean of the rows' logarithms. */
static ax_status find_gradient(ax_stage *stage, const ax_manifold *manifold, const ax_row_set *rows,
                               const double *chart, double *gradient, double *variance)
{
    size_t count = manifold->size * manifold->size;
    double weight = ax_row_set_weight(rows);
    memset(gradient, 0, count * sizeof *gradient);
    *variance = 0;
    for (size_t i = 0; i < rows->count; i++) {
        if (rows->weights[i] == 0)
            continue;
        AX_TRY(ax_logarithm_at(stage, manifold, NULL, chart, rows->rows[i]));
        *variance += rows->weights[i] / weight * ax_squared_distance(manifold);
        ax_eigen_compose(stage, &manifold->eigen, manifold->filled);
        ax_algebra_kernels(stage)->add_scaled(gradient, rows->weights[i] / weight, manifold->filled, count);
    }
    return ax_status_of(stage);
}

/* The step shortens as pyRiemann's does, so that the two also agree where they stop early. */
ax_status ax_geometric_mean(ax_stage *stage, const ax_manifold *manifold, const ax_row_set *rows,
                            double *mean, double *variance)
{
    const ax_eigen *eigen = &manifold->eigen;
    size_t count = manifold->size * manifold->size;
    double *chart = ax_zeros(stage, AX_CHART_MATRICES, count), *root = ax_zeros(stage, 1, count);
    double *gradient = ax_zeros(stage, 1, count), step = 1, shortest = INFINITY, norm = INFINITY;
    AX_TRY(leave_out_singular(stage, manifold, rows, chart));
    const double *start = ax_row_set_mean(stage, rows, count);
    AX_TRY(ax_status_of(stage));
    memcpy(mean, start, count * sizeof *mean);
    for (int round = 0; round < MOST_DESCENTS && norm > MEAN_TOLERANCE && step > MEAN_TOLERANCE; round++) {
        AX_TRY(chart_with_root(stage, manifold, mean, chart, root));
        AX_TRY(find_gradient(stage, manifold, rows, chart, gradient, variance));
        AX_TRY(ax_eigen_decompose(stage, eigen, gradient));
        norm = sqrt(ax_squared_distance(manifold));
        for (size_t i = 0; i < eigen->size; i++)
            eigen->values[i] = exp(step * eigen->values[i]);
        ax_eigen_compose(stage, eigen, mean);
        sandwich(stage, manifold, mean, root, mean);
        double length = step * norm;
        step *= length < shortest ? 0.95 : 0.5;
        shortest = fmin(shortest, length);
    }
    return ax_require_model(stage, mean, count);
}

void ax_notice_flat_channels(ax_stage *stage, const ax_layout *in, int dim, const ax_row_set *rows)
{
    size_t size = in->dims[dim].length;
    bool *is_flat = ax_scratch(stage, size, sizeof *is_flat);
    for (size_t i = 0; is_flat && i < size; i++) {
        is_flat[i] = true;
        for (size_t row = 0; row < rows->count; row++)
            is_flat[i] &= rows->rows[row][i * size + i] == 0;
    }
    ax_notice_constants(stage, in, dim, is_flat, size);
}
