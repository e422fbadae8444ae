/* Evaluates the windows that take a number. */
#include "numerics/design/shaped_window.h"

#include <math.h>

#include "numerics/design/taper.h"

const char *const ax_window_shape_names[AX_SHAPE_COUNT + 1] = {
    "kaiser", "gaussian", "tukey", "general_hamming", "chebwin", NULL,
};

/* The Dolph-Chebyshev window is the inverse transform of a Chebyshev polynomial. */
static void fill_chebyshev(double decibels, double *values, size_t length)
{
    double degree = (double)(length - 1), peak = 0;
    double reach = cosh(acosh(pow(10, fabs(decibels) / 20)) / degree);
    for (size_t i = 0; i < length; i++)
        values[i] = 0;
    for (size_t bin = 0; 2 * bin < length; bin++) {
        double angle = M_PI * (double)bin / (double)length, x = reach * cos(angle);
        double level = (bin == 0 ? 1 : 2) * (x > 1 ? cosh(degree * acosh(x)) : cos(degree * acos(x)));
        for (size_t i = 0; 2 * i < length; i++)
            values[i] += level * cos(angle * (double)(length - 1 - 2 * i));
    }
    for (size_t i = 0; 2 * i < length; i++)
        peak = fmax(peak, values[i]);
    for (size_t i = 0; 2 * i < length; i++)
        values[i] = values[length - 1 - i] = values[i] / peak;
}

static double shaped_at(ax_window_shape shape, double number, size_t index, size_t length)
{
    double lag = (double)(length - 1 - 2 * index) / 2, from_end = (double)(2 * index) / (double)(length - 1);
    if (shape == AX_SHAPE_GAUSSIAN)
        return lag == 0 ? 1 : exp(-lag * lag / (2 * number * number));
    if (shape == AX_SHAPE_TUKEY)
        return from_end >= fmin(number, 1) ? 1 : 0.5 - 0.5 * cos(M_PI * from_end / fmin(number, 1));
    return number - (1 - number) * cos(M_PI * from_end);
}

void ax_window_fill_shaped(ax_window_shape shape, double number, double *values, size_t length)
{
    if (length == 1)
        values[0] = 1;
    else if (shape == AX_SHAPE_KAISER)
        ax_window_fill_kaiser(number, values, length);
    else if (shape == AX_SHAPE_CHEBWIN)
        fill_chebyshev(number, values, length);
    else
        for (size_t i = 0; 2 * i < length; i++)
            values[i] = values[length - 1 - i] = shaped_at(shape, number, i, length);
}
