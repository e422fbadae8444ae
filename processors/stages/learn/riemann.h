/* The affine-invariant geometry of covariance matrices.
 *
 * Directions in which a reference has no variance, such as a constant channel's or a common average's, are
 * left out: logarithms are 0 in them. */
#ifndef AX_STAGES_LEARN_RIEMANN_H
#define AX_STAGES_LEARN_RIEMANN_H

#include "support/learner.h"

/* A learner's `key` that binds both dimensions of the matrices. */
void ax_matrix_learner_key(const void *settings, unsigned port, const ax_layout *in, ax_state_key *key);

/* Refuses rows that are not square matrices, and gives the dimension of their rows. */
AX_MUST_CHECK ax_status ax_require_matrices(ax_stage *stage, const ax_layout *in, int *dim);

/* Scratch memory for the functions below. */
typedef struct {
    size_t size;
    ax_eigen eigen;
    double *filled, *half;
} ax_manifold;

AX_MUST_CHECK ax_status ax_manifold_open(ax_stage *stage, ax_manifold *manifold, size_t size);

enum {
    AX_CHART_MATRICES = 2
};

/* Fills `chart` with the reference's inverse square root, and the projection on the directions left out. */
AX_MUST_CHECK ax_status ax_chart_at(ax_stage *stage, const ax_manifold *manifold, const double *reference,
                                    double *chart);

/* What ax_logarithm_at spends: two products and a decomposition. */
static inline double ax_logarithm_operations(size_t size)
{
    return 2 * pow((double)size, 3) + ax_eigen_operations(size);
}

/* Leaves in the manifold's `eigen` the logarithm of a matrix as seen from the chart's reference, or NaN if it
 * has too low a rank. A channel that is flat in it counts as uncorrelated, with the reference's variance,
 * unless `reference` is NULL. */
AX_MUST_CHECK ax_status ax_logarithm_at(ax_stage *stage, const ax_manifold *manifold, const double *reference,
                                        const double *chart, const double *matrix);

/* After that: the squared distance between the two. */
double ax_squared_distance(const ax_manifold *manifold);

/* For `solve`: gives the rows' geometric mean, and their mean squared distance from it. Rows of too low a
 * rank lose their weight, with a notice. */
AX_MUST_CHECK ax_status ax_geometric_mean(ax_stage *stage, const ax_manifold *manifold,
                                          const ax_row_set *rows, double *mean, double *variance);

/* For `solve`: the notice for channels that have no variance in any row. */
void ax_notice_flat_channels(ax_stage *stage, const ax_layout *in, int dim, const ax_row_set *rows);

#endif
