/* Evaluates continuous wavelets from their closed forms. */
#include "numerics/design/wavelet.h"

#include <complex.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    PREFIX_LENGTH = 4,
    MOST_DERIVATIVES = 8,
};

/* What each prefix means when no numbers follow it. */
static const struct {
    const char *prefix;
    ax_wavelet wavelet;
} families[] = {
    {"morl", {AX_WAVELET_MORLET, false, 8}},
    {"mexh", {AX_WAVELET_MEXICAN_HAT, false, 8}},
    {"gaus", {AX_WAVELET_GAUSSIAN, false, 5}},
    {"cgau", {AX_WAVELET_COMPLEX_GAUSSIAN, true, 5}},
    {"cmor", {AX_WAVELET_COMPLEX_MORLET, true, 8, .bandwidth = 1, .centre = 0.5}},
    {"shan", {AX_WAVELET_SHANNON, true, 20, .order = 1, .bandwidth = 0.5, .centre = 1}},
    {"fbsp", {AX_WAVELET_SPLINE, true, 20, .order = 2, .bandwidth = 1, .centre = 0.5}},
};

/* Reads a positive decimal that `follower` follows, and moves past both. PyWavelets keeps it in float32. */
static bool read_number(const char **text, char follower, double *number)
{
    char *end;
    const char *digits_end = *text + strspn(*text, "0123456789.");
    double value = strtod(*text, &end);
    if (end != digits_end || *end != follower || !(value >= 1e-6 && value <= 1e6))
        return false;
    *number = (float)value;
    *text = end + 1;
    return true;
}

static bool read_parameters(const char *text, ax_wavelet *wavelet)
{
    if (wavelet->family == AX_WAVELET_GAUSSIAN || wavelet->family == AX_WAVELET_COMPLEX_GAUSSIAN) {
        wavelet->order = text[0] - '0';
        return wavelet->order >= 1 && wavelet->order <= MOST_DERIVATIVES && text[1] == '\0';
    }
    if (text[0] == '\0' || !wavelet->is_complex)
        return text[0] == '\0';
    if (wavelet->family == AX_WAVELET_SPLINE &&
        !(read_number(&text, '-', &wavelet->order) && wavelet->order == floor(wavelet->order)))
        return false;
    return read_number(&text, '-', &wavelet->bandwidth) && read_number(&text, '\0', &wavelet->centre);
}

bool ax_wavelet_parse(const char *name, ax_wavelet *wavelet)
{
    for (size_t i = 0; i < sizeof families / sizeof *families; i++) {
        if (strncmp(name, families[i].prefix, PREFIX_LENGTH) == 0) {
            *wavelet = families[i].wavelet;
            return read_parameters(name + PREFIX_LENGTH, wavelet);
        }
    }
    return false;
}

/* A derivative of exp(-x^2 - i turn x), with unit energy. `turn` is 0 or 1. */
static double complex gaussian_derivative(int order, double turn, double x)
{
    double complex slope = -2 * x - turn * I, value = cexp(-x * x - turn * x * I), before = 0;
    for (int n = 0; n < order; n++) {
        double complex next = slope * value - 2 * n * before;
        before = value;
        value = next;
    }
    /* Its energy is sqrt(pi / 2) times moment 2 * order of a unit normal variable whose mean is `turn`. */
    double moment = 1, lower_moment = 0;
    for (int n = 0; n < 2 * order; n++) {
        double next = turn * moment + n * lower_moment;
        lower_moment = moment;
        moment = next;
    }
    return value / sqrt(moment * sqrt(M_PI_2));
}

static double complex wavelet_at(const ax_wavelet *wavelet, double x)
{
    double complex carrier = cexp(2 * M_PI * wavelet->centre * x * I);
    int order = (int)wavelet->order;
    switch (wavelet->family) {
    case AX_WAVELET_MORLET:
        return cos(5 * x) * exp(-x * x / 2);
    case AX_WAVELET_MEXICAN_HAT:
        return 2 / sqrt(3 * sqrt(M_PI)) * (1 - x * x) * exp(-x * x / 2);
    case AX_WAVELET_GAUSSIAN:
        return (order / 2 % 2 ? -1 : 1) * gaussian_derivative(order, 0, x);
    case AX_WAVELET_COMPLEX_GAUSSIAN:
        return gaussian_derivative(order, 1, x);
    case AX_WAVELET_COMPLEX_MORLET:
        return carrier * exp(-x * x / wavelet->bandwidth) / sqrt(M_PI * wavelet->bandwidth);
    default: {
        /* An even number of points leaves none at x = 0. */
        double angle = M_PI * wavelet->bandwidth * x / order;
        return carrier * sqrt(wavelet->bandwidth) * pow(sin(angle) / angle, order);
    }
    }
}

/* The strongest bin but 0, counting negative frequencies as positive. Of equals, the first. */
static size_t strongest_bin(const ax_wavelet_table *samples)
{
    size_t best = 0;
    double strongest = -1;
    for (size_t bin = 1; bin < AX_WAVELET_POINTS; bin++) {
        double complex turn = cexp(2 * M_PI * (double)bin / AX_WAVELET_POINTS * I), sum = 0;
        for (size_t i = AX_WAVELET_POINTS; i-- > 0;)
            sum = sum * turn + (samples->real[i] + samples->imaginary[i] * I);
        if (cabs(sum) > strongest * (1 + 1e-12)) {
            strongest = cabs(sum);
            best = bin;
        }
    }
    return 2 * best < AX_WAVELET_POINTS ? best : AX_WAVELET_POINTS - best;
}

void ax_wavelet_tabulate(const ax_wavelet *wavelet, ax_wavelet_table *table)
{
    table->span = 2 * wavelet->reach;
    double spacing = table->span / (AX_WAVELET_POINTS - 1);
    /* The step is measured between two rounded points, as PyWavelets measures it: its last bit decides which
     * point a tap gets. */
    table->step = (spacing - wavelet->reach) + wavelet->reach;
    for (size_t i = 0; i < AX_WAVELET_POINTS; i++) {
        double complex value = wavelet_at(wavelet, (double)i * spacing - wavelet->reach);
        table->real[i] = creal(value);
        table->imaginary[i] = -cimag(value);
    }
    table->frequency = 1 / (table->span / (double)strongest_bin(table));
    double real = 0, imaginary = 0;
    for (size_t i = 0; i < AX_WAVELET_POINTS; i++) {
        real += table->real[i];
        imaginary += table->imaginary[i];
        table->real[i] = real * table->step;
        table->imaginary[i] = imaginary * table->step;
    }
}

double ax_wavelet_most_taps(const ax_wavelet_table *table, double scale)
{
    return ceil(scale * table->span + 1);
}

size_t ax_wavelet_stretch(const ax_wavelet_table *table, const double *part, double scale, double *taps)
{
    double taps_a_point = scale * table->step;
    size_t count = (size_t)ax_wavelet_most_taps(table, scale);
    while (count > 1 && (double)(count - 1) / taps_a_point >= AX_WAVELET_POINTS)
        count--;
    taps[count - 1] = part[0];
    for (size_t i = 1; i < count; i++)
        taps[count - 1 - i] = part[(size_t)((double)i / taps_a_point)];
    return count;
}
