/* The small matrices of a Kalman filter in information form, all `size` x `size`. */
#ifndef AX_STAGES_LEARN_RICCATI_H
#define AX_STAGES_LEARN_RICCATI_H

#include "support/algebra.h"

typedef struct {
    size_t size;                 /* at most AX_MOST_SMALL_SIZE */
    const double *transition;    /* A */
    const double *process_noise; /* W */
    const double *information;   /* HᵀQ⁻¹H: what one row of features tells of the state */
} ax_dynamics;

/* P becomes APAᵀ + W. */
void ax_covariance_predict(const ax_dynamics *dynamics, double *covariance);

/* P becomes (P⁻¹ + HᵀQ⁻¹H)⁻¹, though it need have no inverse. */
void ax_covariance_correct(const ax_dynamics *dynamics, double *covariance);

/* Finds the predicted covariance that those two leave as it is. Returns false if there is none. */
bool ax_solve_riccati(const ax_dynamics *dynamics, double *covariance);

#endif
