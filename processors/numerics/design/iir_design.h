/* Designs recursive filters as second-order sections. Frequencies are fractions of the Nyquist frequency. */
#ifndef AX_NUMERICS_DESIGN_IIR_DESIGN_H
#define AX_NUMERICS_DESIGN_IIR_DESIGN_H

#include <stdbool.h>
#include <stddef.h>

#include "numerics/kernels/iir.h"

enum {
    AX_MAX_IIR_ORDER = 64, /* no design has more sections than its order */
};

typedef enum {
    AX_LOWPASS,
    AX_HIGHPASS,
    AX_BANDPASS,
    AX_BANDSTOP,
} ax_band_type;

typedef struct {
    ax_band_type type;
    double edges[2]; /* rising; a low-pass or high-pass has only the first */
} ax_band;

typedef enum {
    AX_BUTTERWORTH,
    AX_CHEBYSHEV_1,
    AX_CHEBYSHEV_2,
} ax_iir_family;

typedef struct {
    ax_iir_family family;
    size_t order;    /* from 1 to AX_MAX_IIR_ORDER */
    double decibels; /* the pass band's ripple for type 1, the stop band's attenuation for type 2 */
    ax_band band;    /* with edges strictly between 0 and 1 */
} ax_iir_spec;

/* Returns the number of sections. They are paired, ordered and scaled as SciPy's are, so that their memory
 * means the same when a cutoff changes in mid-stream. */
size_t ax_design_iir(const ax_iir_spec *spec, ax_section sections[AX_MAX_IIR_ORDER]);

/* The middle of the pass band, where the design behaves as its low-pass prototype does at 0. */
double ax_band_centre(const ax_band *band);

/* A notch, or else a peak, whose -3 dB bandwidth is frequency / quality. That must be under 1. */
ax_section ax_design_resonator(double frequency, double quality, bool notch);

/* A section, with its steady state. */
ax_section ax_section_of(const double b[3], double a1, double a2);

/* Whether its numbers are finite, and its poles inside the unit circle. */
bool ax_section_is_stable(const ax_section *section);

/* The same for a denominator of any order with a[0] = 1. `work` holds order + 1. */
bool ax_denominator_is_stable(const double *a, size_t order, long double *work);

/* The `order` values of a filter's memory under a constant input of 1. */
void ax_steady_state(const double *b, const double *a, size_t order, double *steady);

#endif
