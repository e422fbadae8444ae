/* The frequency response of a filter. Frequencies are fractions of the Nyquist frequency. */
#ifndef AX_NUMERICS_DESIGN_FREQUENCY_RESPONSE_H
#define AX_NUMERICS_DESIGN_FREQUENCY_RESPONSE_H

#include <stddef.h>

#include "numerics/kernels/iir.h"

typedef struct {
    double gain;
    double delay; /* the group delay, in samples */
} ax_frequency_response;

ax_frequency_response ax_taps_response(const double *taps, size_t count, double frequency);
ax_frequency_response ax_ratio_response(const double *b, const double *a, size_t count, double frequency);
ax_frequency_response ax_sections_response(const ax_section *sections, size_t count, double frequency);

/* The centre of the taps' energy, in samples. With linear phase this is the delay at every frequency. */
double ax_taps_delay(const double *taps, size_t count);

#endif
