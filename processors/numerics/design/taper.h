/* Symmetric window functions, for FIR design and for spectra. */
#ifndef AX_NUMERICS_DESIGN_TAPER_H
#define AX_NUMERICS_DESIGN_TAPER_H

#include <stddef.h>

/* Each is the window that scipy.signal.get_window gives for its name with fftbins=False. */
typedef enum {
    AX_WINDOW_BOXCAR,
    AX_WINDOW_HAMMING,
    AX_WINDOW_HANN,
    AX_WINDOW_BARTLETT,
    AX_WINDOW_BLACKMAN,
    AX_WINDOW_TRIANG,
    AX_WINDOW_FLATTOP,
    AX_WINDOW_PARZEN,
    AX_WINDOW_BOHMAN,
    AX_WINDOW_BLACKMANHARRIS,
    AX_WINDOW_NUTTALL,
    AX_WINDOW_BARTHANN,
    AX_WINDOW_COSINE,
    AX_WINDOW_LANCZOS,
    AX_WINDOW_TUKEY, /* half of it tapered */
    AX_WINDOW_COUNT,
} ax_window;

/* Their names, in that order and ended by NULL, as a setting's choices. */
extern const char *const ax_window_names[AX_WINDOW_COUNT + 1];

/* Both write `length` values that are exactly symmetric. A window of length 1 is 1. */
void ax_window_fill(ax_window window, double *values, size_t length);
void ax_window_fill_kaiser(double beta, double *values, size_t length);

#endif
