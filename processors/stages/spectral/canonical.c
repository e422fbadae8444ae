/* Gram-Schmidt for the bases; then the largest eigenvalue of M M^T, where M holds their inner products. */
#include "stages/spectral/canonical.h"

#include <float.h>
#include <math.h>
#include <string.h>

static void remove_mean(double *signal, size_t length)
{
    double sum = 0;
    for (size_t i = 0; i < length; i++)
        sum += signal[i] - signal[0];
    double first = signal[0], mean = sum / (double)length;
    for (size_t i = 0; i < length; i++)
        signal[i] = signal[i] - first - mean;
}

bool ax_orthonormalise(const ax_matrix_kernels *kernels, ax_signals *signals, double tolerance)
{
    const double flat_variance = 1e-24;
    size_t length = signals->length, pitch = ax_signal_pitch(length), rank = 0;
    bool any_finite = signals->count == 0 || length == 0;
    for (size_t i = 0; length > 0 && i < signals->count; i++) {
        double *signal =
            memmove(signals->values + rank * pitch, signals->values + i * pitch, length * sizeof *signal);
        remove_mean(signal, length);
        double energy = kernels->dot(signal, signal, length), before = INFINITY, left = energy;
        any_finite = any_finite || isfinite(energy);
        if (!isfinite(energy) || energy <= flat_variance * (double)length)
            continue;
        /* A pass that cancels most of a signal leaves it less than orthogonal; a second one mends that. */
        for (int pass = 0; pass < 2 && left < before / 4; pass++) {
            for (const double *basis = signals->values; basis < signal; basis += pitch)
                kernels->add_scaled(signal, -kernels->dot(signal, basis, length), basis, length);
            before = left;
            left = kernels->dot(signal, signal, length);
        }
        if (left <= tolerance * tolerance * energy)
            continue;
        double scale = 1 / sqrt(left);
        for (size_t at = 0; at < length; at++)
            signal[at] *= scale;
        rank++;
    }
    signals->count = rank;
    return any_finite;
}

/* Reflects a symmetric matrix into a tridiagonal one with the same eigenvalues (Householder). Leaves its
 * diagonal in place, and the squares of the entries beside that in `beside`. `work` holds `size` values. */
static void tridiagonalise(const ax_matrix_kernels *kernels, double *matrix, size_t size, double *beside,
                           double *work)
{
    for (size_t k = 0; k + 1 < size; k++) {
        size_t rest = size - k - 1;
        double *v = matrix + k * size + k + 1, *corner = v + size, *p = work;
        beside[k] = kernels->dot(v, v, rest);
        if (beside[k] < DBL_EPSILON * DBL_EPSILON * DBL_EPSILON * DBL_EPSILON)
            continue;
        v[0] += copysign(sqrt(beside[k]), v[0]);
        double half_energy = kernels->dot(v, v, rest) / 2;
        for (size_t i = 0; i < rest; i++)
            p[i] = kernels->dot(corner + i * size, v, rest) / half_energy;
        kernels->add_scaled(p, -kernels->dot(p, v, rest) / (2 * half_energy), v, rest);
        for (size_t i = 0; i < rest; i++) {
            kernels->add_scaled(corner + i * size, -v[i], p, rest);
            kernels->add_scaled(corner + i * size, -p[i], v, rest);
        }
    }
}

/* Bisects [0, 1]: a bound is above every eigenvalue exactly when the leading minors of (bound - T) are all
 * positive, and so the pivots of its factorisation. */
static double largest_eigenvalue(const double *matrix, size_t size, const double *beside)
{
    double low = 0, high = 1;
    for (int step = 0; step < DBL_MANT_DIG; step++) {
        double bound = (low + high) / 2, pivot = bound - matrix[0];
        for (size_t i = 1; i < size && pivot > 0; i++)
            pivot = bound - matrix[i * size + i] - beside[i - 1] / pivot;
        *(pivot > 0 ? &high : &low) = bound;
    }
    return high;
}

double ax_squared_correlation(const ax_matrix_kernels *kernels, ax_signals a, ax_signals b, double *scratch)
{
    if (a.count < b.count)
        return ax_squared_correlation(kernels, b, a, scratch);
    size_t size = b.count, pitch = ax_signal_pitch(a.length);
    if (size == 0)
        return 0;
    double *products = scratch, *square = products + size * a.count, *beside = square + size * size;
    for (size_t i = 0; i < size; i++) {
        for (size_t j = 0; j < a.count; j++)
            products[i * a.count + j] = kernels->dot(b.values + i * pitch, a.values + j * pitch, a.length);
        for (size_t j = 0; j <= i; j++)
            square[i * size + j] = square[j * size + i] =
                kernels->dot(products + i * a.count, products + j * a.count, a.count);
    }
    tridiagonalise(kernels, square, size, beside, beside + size);
    return largest_eigenvalue(square, size, beside);
}
