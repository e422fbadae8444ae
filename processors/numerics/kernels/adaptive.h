/* The loops of the filters that tune themselves to an interfering tone. Their state is float64. */
#ifndef AX_NUMERICS_KERNELS_ADAPTIVE_H
#define AX_NUMERICS_KERNELS_ADAPTIVE_H

#include <stddef.h>

#include "array/simd.h"

/* The rows of a lattice notch's state, each of one value a channel. */
enum {
    AX_LATTICE_REFLECTION, /* k = -cos(2 pi frequency / rate) */
    AX_LATTICE_CORRELATION,
    AX_LATTICE_POWER,
    AX_LATTICE_LAST, /* the resonator's output */
    AX_LATTICE_BEFORE_LAST,
    AX_LATTICE_MEMORY_0, /* the resonator in transposed form, while it adapts by chunks */
    AX_LATTICE_MEMORY_1,
    AX_LATTICE_ROWS,
};

typedef struct {
    double gamma, mu, eta;
    double first_reflection; /* where a channel starts again if its state is not finite */
    double hertz_a_radian;
    double *state; /* AX_LATTICE_ROWS x width */
    size_t width;
} ax_lattice;

/* Both give a frequency for each sample. A sample that is not finite gives NaN, and is otherwise skipped. */
typedef void ax_lattice_loop(const ax_lattice *lattice, void *out, void *frequencies, const void *in,
                             size_t rows);

typedef struct {
    ax_lattice_loop *lattice_by_sample, *lattice_by_chunk;

    /* Adds to sums, which are count x width, each row of in - minus times each of `count` waves. `minus` may
     * be NULL. `waves` is rows x count, and `count` is even. */
    void (*correlate)(double *sums, const void *in, const void *minus, const double *waves, size_t count,
                      size_t rows, size_t width);

    /* Takes from each row `count` waves, each times a channel's amplitude. `amplitudes` is count x width. */
    void (*subtract)(void *out, const void *in, const double *amplitudes, const double *waves, size_t count,
                     size_t rows, size_t width);
} ax_adaptive_kernels;

AX_DECLARE_KERNELS(adaptive);

#endif
