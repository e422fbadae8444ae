/* Designs FIR filters by the window method. Frequencies are fractions of the Nyquist frequency. */
#ifndef AX_NUMERICS_DESIGN_FIR_DESIGN_H
#define AX_NUMERICS_DESIGN_FIR_DESIGN_H

#include <stdbool.h>
#include <stddef.h>

/* Bands that pass and stop by turns. */
typedef struct {
    const double *edges; /* rising, and strictly between 0 and 1 */
    size_t count;
    bool pass_zero; /* whether the first band passes */
} ax_fir_bands;

static inline bool ax_fir_passes_nyquist(const ax_fir_bands *bands)
{
    return bands->pass_zero == (bands->count % 2 == 0);
}

/* Multiplies a window, in `taps`, by the ideal response. */
void ax_design_windowed(const ax_fir_bands *bands, double *taps, size_t count);

/* Scales the taps to a gain of 1 in the first pass band: at 0 or Nyquist if it reaches one, else at its
 * centre. */
void ax_scale_to_first_band(const ax_fir_bands *bands, double *taps, size_t count);

/* Kaiser's formulas, which relate an attenuation in dB, a transition's width, a length and a window's beta.
 */
double ax_kaiser_attenuation(size_t count, double width);
double ax_kaiser_length(double attenuation, double width);
double ax_kaiser_beta(double attenuation);

#endif
