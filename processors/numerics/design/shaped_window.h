/* Symmetric windows whose shape is set by one number. */
#ifndef AX_NUMERICS_DESIGN_SHAPED_WINDOW_H
#define AX_NUMERICS_DESIGN_SHAPED_WINDOW_H

#include <stddef.h>

/* Each is the window that scipy.signal.get_window gives for (name, number) with fftbins=False. */
typedef enum {
    AX_SHAPE_KAISER,          /* beta */
    AX_SHAPE_GAUSSIAN,        /* the standard deviation, in samples */
    AX_SHAPE_TUKEY,           /* the fraction that tapers */
    AX_SHAPE_GENERAL_HAMMING, /* the constant term */
    AX_SHAPE_CHEBWIN,         /* the side lobes' attenuation in dB; it takes length^2 / 4 cosines */
    AX_SHAPE_COUNT,
} ax_window_shape;

/* Their names, in that order and ended by NULL. */
extern const char *const ax_window_shape_names[AX_SHAPE_COUNT + 1];

void ax_window_fill_shaped(ax_window_shape shape, double number, double *values, size_t length);

#endif
