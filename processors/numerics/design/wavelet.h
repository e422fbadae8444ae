/* Continuous wavelets, under PyWavelets' names and sampled as it samples them. */
#ifndef AX_NUMERICS_DESIGN_WAVELET_H
#define AX_NUMERICS_DESIGN_WAVELET_H

#include <stdbool.h>
#include <stddef.h>

#define AX_WAVELET_NAMES                                                                                     \
    "morl, mexh, gaus1 to gaus8, cgau1 to cgau8, \"cmorB-C\", \"shanB-C\" or \"fbspM-B-C\", for a "          \
    "bandwidth B, "                                                                                          \
    "a centre frequency C and an order M"

enum {
    AX_WAVELET_POINTS = 1024
};

typedef enum {
    AX_WAVELET_MORLET,
    AX_WAVELET_MEXICAN_HAT,
    AX_WAVELET_GAUSSIAN,
    AX_WAVELET_COMPLEX_GAUSSIAN,
    AX_WAVELET_COMPLEX_MORLET,
    AX_WAVELET_SHANNON,
    AX_WAVELET_SPLINE,
} ax_wavelet_family;

typedef struct {
    ax_wavelet_family family;
    bool is_complex;
    double reach; /* it is sampled from -reach to reach */
    double order, bandwidth, centre;
} ax_wavelet;

/* Returns false if `name` is none of AX_WAVELET_NAMES. */
bool ax_wavelet_parse(const char *name, ax_wavelet *wavelet);

typedef struct {
    double real[AX_WAVELET_POINTS], imaginary[AX_WAVELET_POINTS]; /* the running integral of its conjugate */
    double span, step;
    double frequency; /* of its spectrum's peak, in cycles a sample at scale 1 */
} ax_wavelet_table;

/* Takes about AX_WAVELET_POINTS^2 complex multiplications. */
void ax_wavelet_tabulate(const ax_wavelet *wavelet, ax_wavelet_table *table);

/* The most taps at a positive scale. */
double ax_wavelet_most_taps(const ax_wavelet_table *table, double scale);

/* Stretches one part of the table to a scale, reversed for convolution. Returns the number of taps. */
size_t ax_wavelet_stretch(const ax_wavelet_table *table, const double *part, double scale, double *taps);

#endif
