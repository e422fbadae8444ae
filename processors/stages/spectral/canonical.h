/* Canonical correlation: how near two spaces of signals come to each other. */
#ifndef AX_STAGES_SPECTRAL_CANONICAL_H
#define AX_STAGES_SPECTRAL_CANONICAL_H

#include "numerics/kernels/matrix.h"

/* Signals of one length, each contiguous, whose starts lie ax_signal_pitch(length) apart. */
typedef struct {
    double *values;
    size_t count, length;
} ax_signals;

/* Whole cache lines, since a vector that straddles two takes twice as long. */
static inline size_t ax_signal_pitch(size_t length)
{
    return (length + 7) / 8 * 8;
}

/* Replaces signals with an orthonormal basis of what they span once their means are removed. It leaves out
 * those that are flat or not finite, and those that lie within `tolerance`, relatively, of the span of the
 * ones before. Returns whether any was finite. Takes about 4 count^2 length operations. */
bool ax_orthonormalise(const ax_matrix_kernels *kernels, ax_signals *signals, double tolerance);

/* The square of the largest canonical correlation of two bases, or 0 if either is empty. `scratch` holds
 * b.count * (a.count + b.count + 2) values. */
double ax_squared_correlation(const ax_matrix_kernels *kernels, ax_signals a, ax_signals b, double *scratch);

#endif
