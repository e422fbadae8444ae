/* The settings of window-method designs, as fir_filter, kaiser_filter and filterbank_design read them. */
#ifndef AX_STAGES_FILTER_WINDOWED_H
#define AX_STAGES_FILTER_WINDOWED_H

#include "numerics/design/fir_design.h"
#include "stages/filter/convolver.h"

/* clang-format off */
#define AX_BAND_SETTINGS(settings)                                                                     \
    {AX_FIELD(settings, cutoff), .preset = "none", .unit = "Hz", .live = true,                         \
     .help = "The edge, where the gain is one half, or a rising list of edges between bands."},        \
    {AX_FIELD(settings, pass_zero), .preset = "true", .live = true,                                    \
     .help = "Whether the band at 0 Hz passes: true or false, or lowpass, highpass, bandpass or bandstop."}
/* clang-format on */

/* Refuses a `pass_zero` that is unknown or does not suit the number of edges, and edges that do not rise. */
AX_MUST_CHECK ax_status ax_check_bands(ax_stage *stage, const ax_numbers *cutoff, const ax_value *pass_zero);

/* Checks them against the rate too. The edges last until the request ends. */
AX_MUST_CHECK ax_status ax_read_bands(ax_stage *stage, const ax_numbers *cutoff, const ax_value *pass_zero,
                                      bool in_hertz, double rate, ax_fir_bands *bands);

typedef struct {
    ax_numbers cutoff;
    double ripple, width;
    ax_value pass_zero;
    bool wn_hz;
    int coef_type;
    const char *axis;
} ax_kaiser_settings;

/* Without all three of cutoff, ripple and width there is no filter. */
bool ax_kaiser_is_complete(const ax_kaiser_settings *given);

/* Designs complete settings, into derived memory. */
AX_MUST_CHECK ax_status ax_kaiser_taps(ax_stage *stage, const ax_kaiser_settings *given, double rate,
                                       ax_taps *taps);

#endif
