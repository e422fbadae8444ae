/* The covariance of an epoch, and ways to shrink a covariance toward a multiple of the identity. */
#ifndef AX_STAGES_LEARN_ESTIMATORS_H
#define AX_STAGES_LEARN_ESTIMATORS_H

#include "support/algebra.h"

enum {
    AX_MOST_COVARYING = 1024 /* channels */
};

/* A row that has a dimension of channels and one of samples, in either order. */
typedef struct {
    int channel_dim, sample_dim;
    size_t channels, samples;
} ax_epoch_shape;

AX_MUST_CHECK ax_status ax_require_epochs(ax_stage *stage, const ax_layout *in, ax_epoch_shape *shape);

/* Copies an epoch to `samples`, as float64 with a row for each sample. `spare` is as large. */
void ax_read_epoch(const ax_stage *stage, const ax_epoch_shape *shape, ax_dtype dtype, const void *epoch,
                   double *samples, double *spare);

/* Takes each column's mean off, exactly if it is constant, and gives the means. */
void ax_centre_columns(const ax_stage *stage, double *samples, size_t rows, size_t columns, double *means);

/* out = samplesᵀ samples / divisor. */
void ax_mean_products(const ax_stage *stage, double *out, const double *samples, size_t rows, size_t columns,
                      double divisor);

/* The shrinkage that Ledoit and Wolf give `count` centred rows, from the mean of their squared norms'
 * squares. */
double ax_ledoit_wolf_shrinkage(const double *covariance, size_t size, double count, double fourth_moment);

/* The oracle approximating shrinkage, as scikit-learn has it. */
double ax_oas_shrinkage(const double *covariance, size_t size, double count);

/* C becomes (1 - shrinkage) C + shrinkage trace(C) / size I. */
void ax_shrink(double *covariance, size_t size, double shrinkage);

#endif
