/* Turns a linear-phase FIR filter into a minimum-phase one of half the length, as SciPy does. */
#ifndef AX_NUMERICS_DESIGN_MINIMUM_PHASE_H
#define AX_NUMERICS_DESIGN_MINIMUM_PHASE_H

#include "base/arena.h"

enum {
    AX_MINIMUM_PHASE_LEAST_TAPS = 3,
    AX_MINIMUM_PHASE_MOST_TAPS = 20000,
};

typedef enum {
    AX_PHASE_UNCHANGED,
    AX_PHASE_HILBERT, /* for equiripple filters whose bands have gains of 0 and 1 */
    AX_PHASE_HOMOMORPHIC,
} ax_phase_method;

/* About how many operations it takes, as ax_spend counts them. */
double ax_minimum_phase_operations(size_t count);

/* Writes (count + 1) / 2 taps, whose gain is near the square root of the original's. They are not finite if
 * the method does not suit the filter. Working memory is charged to `budget`, and freed. */
AX_MUST_CHECK ax_status ax_design_minimum_phase(ax_phase_method method, const double *taps, size_t count,
                                                double *result, ax_budget *budget, ax_error *error);

#endif
