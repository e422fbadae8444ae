/* The window method, and Kaiser's empirical formulas for it. */
#include "numerics/design/fir_design.h"

#include <math.h>

#define KAISER_SLOPE 2.285
#define KAISER_INTERCEPT 7.95

/* The response of an ideal low-pass filter, `lag` samples from its centre. */
static double ideal_lowpass(double edge, double lag)
{
    return lag == 0 ? edge : sin(M_PI * edge * lag) / (M_PI * lag);
}

void ax_design_windowed(const ax_fir_bands *bands, double *taps, size_t count)
{
    for (size_t i = 0; 2 * i < count; i++) {
        double lag = (double)(count - 1 - 2 * i) / 2;
        double sum = ax_fir_passes_nyquist(bands) && lag == 0, sign = bands->pass_zero ? 1 : -1;
        for (size_t edge = 0; edge < bands->count; edge++) {
            sum += sign * ideal_lowpass(bands->edges[edge], lag);
            sign = -sign;
        }
        taps[i] = taps[count - 1 - i] = taps[i] * sum;
    }
}

void ax_scale_to_first_band(const ax_fir_bands *bands, double *taps, size_t count)
{
    double frequency = 0, gain = 0;
    if (!bands->pass_zero)
        frequency = bands->count == 1 ? 1 : (bands->edges[0] + bands->edges[1]) / 2;
    for (size_t i = 0; i < count; i++)
        gain += taps[i] * cos(M_PI * frequency * ((double)i - (double)(count - 1) / 2));
    for (size_t i = 0; i < count; i++)
        taps[i] /= gain;
}

double ax_kaiser_attenuation(size_t count, double width)
{
    return KAISER_SLOPE * (double)(count - 1) * M_PI * width + KAISER_INTERCEPT;
}

double ax_kaiser_length(double attenuation, double width)
{
    return ceil((attenuation - KAISER_INTERCEPT) / KAISER_SLOPE / (M_PI * width) + 1);
}

double ax_kaiser_beta(double attenuation)
{
    if (attenuation > 50)
        return 0.1102 * (attenuation - 8.7);
    return attenuation > 21 ? 0.5842 * pow(attenuation - 21, 0.4) + 0.07886 * (attenuation - 21) : 0;
}
