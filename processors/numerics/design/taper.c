/* Evaluates window functions from their closed forms. */
#include "numerics/design/taper.h"

#include <math.h>

const char *const ax_window_names[AX_WINDOW_COUNT + 1] = {
    "boxcar", "hamming",        "hann",    "bartlett", "blackman", "triang",  "flattop", "parzen",
    "bohman", "blackmanharris", "nuttall", "barthann", "cosine",   "lanczos", "tukey",   NULL,
};

enum {
    MAX_TERMS = 5
};

/* The windows that are a sum of a[k] cos(k pi x). */
static const double cosine_terms[AX_WINDOW_COUNT][MAX_TERMS] = {
    [AX_WINDOW_BOXCAR] = {1},
    [AX_WINDOW_HAMMING] = {0.54, 0.46},
    [AX_WINDOW_HANN] = {0.5, 0.5},
    [AX_WINDOW_BLACKMAN] = {0.42, 0.5, 0.08},
    [AX_WINDOW_FLATTOP] = {0.21557895, 0.41663158, 0.277263158, 0.083578947, 0.006947368},
    [AX_WINDOW_BLACKMANHARRIS] = {0.35875, 0.48829, 0.14128, 0.01168},
    [AX_WINDOW_NUTTALL] = {0.3635819, 0.4891775, 0.1365995, 0.0106411},
};

static double cosine_sum(const double terms[MAX_TERMS], double x)
{
    double sum = terms[0];
    for (int k = 1; k < MAX_TERMS && terms[k] != 0; k++)
        sum += terms[k] * cos(k * M_PI * x);
    return sum;
}

static double window_at(ax_window window, size_t index, size_t length)
{
    /* Both are distances from the centre. x is 1 at the first sample; inset is 1 half a sample before. */
    double half_steps = (double)(length - 1 - 2 * index);
    double x = half_steps / (double)(length - 1);
    double inset = half_steps / (double)length;
    switch (window) {
    case AX_WINDOW_BARTLETT:
        return 1 - x;
    case AX_WINDOW_TRIANG:
        return 1 - half_steps / (double)(length + length % 2);
    case AX_WINDOW_PARZEN:
        return inset <= 0.5 ? 1 - 6 * inset * inset * (1 - inset) : 2 * pow(1 - inset, 3);
    case AX_WINDOW_BOHMAN:
        return index == 0 ? 0 : (1 - x) * cos(M_PI * x) + sin(M_PI * x) / M_PI;
    case AX_WINDOW_BARTHANN:
        return 0.62 - 0.24 * x + 0.38 * cos(M_PI * x);
    case AX_WINDOW_COSINE:
        return cos(M_PI_2 * inset);
    case AX_WINDOW_LANCZOS:
        return x == 0 ? 1 : sin(M_PI * x) / (M_PI * x);
    case AX_WINDOW_TUKEY:
        return x <= 0.5 ? 1 : 0.5 - 0.5 * cos(2 * M_PI * x);
    default:
        return cosine_sum(cosine_terms[window], x);
    }
}

void ax_window_fill(ax_window window, double *values, size_t length)
{
    for (size_t i = 0; 2 * i < length; i++)
        values[i] = values[length - 1 - i] = length == 1 ? 1 : window_at(window, i, length);
}

/* exp(-x) I0(x), for x >= 0. The scaling keeps it finite for any beta. */
static double scaled_bessel(double x)
{
    const double series_limit = 30, negligible = 1e-17;
    double sum = 1, term = 1;
    if (x < series_limit) {
        for (int k = 1; term > negligible * sum; k++) {
            term *= x * x / (4.0 * k * k);
            sum += term;
        }
        return sum * exp(-x);
    }
    for (int k = 1; term > negligible; k++) {
        term *= (2.0 * k - 1) * (2.0 * k - 1) / (8 * k * x);
        sum += term;
    }
    return sum / sqrt(2 * M_PI * x);
}

void ax_window_fill_kaiser(double beta, double *values, size_t length)
{
    beta = fabs(beta);
    double peak = scaled_bessel(beta);
    for (size_t i = 0; 2 * i < length; i++) {
        double x = length == 1 ? 0 : (double)(length - 1 - 2 * i) / (double)(length - 1);
        double argument = beta * sqrt(1 - x * x);
        values[i] = values[length - 1 - i] = scaled_bessel(argument) / peak * exp(argument - beta);
    }
}
