/* Designs equiripple FIR filters of odd length, by the Remez exchange of Parks and McClellan. */
#ifndef AX_NUMERICS_DESIGN_REMEZ_H
#define AX_NUMERICS_DESIGN_REMEZ_H

#include <stdbool.h>
#include <stddef.h>

enum {
    AX_REMEZ_MAX_BANDS = 3,
    AX_REMEZ_MAX_ORDER = 8190,
};

typedef struct {
    double low, high; /* in cycles a sample, from 0 to 0.5 */
    double gain, weight;
} ax_remez_band;

typedef struct {
    size_t count;       /* of taps: odd, and at least 3 */
    bool antisymmetric; /* as a Hilbert transformer is */
    size_t band_count;
    ax_remez_band bands[AX_REMEZ_MAX_BANDS]; /* rising */
} ax_remez_spec;

/* The memory that a design needs, and about how many operations, as ax_spend counts them. */
size_t ax_remez_scratch_bytes(size_t count);
double ax_remez_operations(size_t count);

/* Minimises the largest weighted error on SciPy's grid of frequencies, and so gives SciPy's taps. Returns
 * that error, or NaN if no such filter was found. */
double ax_design_remez(const ax_remez_spec *spec, double *taps, void *scratch);

#endif
