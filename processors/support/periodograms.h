/* Welch's periodograms as SciPy takes them: less their mean, under a periodic taper, in float64. */
#ifndef AX_SUPPORT_PERIODOGRAMS_H
#define AX_SUPPORT_PERIODOGRAMS_H

#include "api/processor.h"
#include "numerics/design/taper.h"
#include "numerics/kernels/power_sum.h"

typedef struct {
    const ax_power_sum_kernels *kernels;
    ax_power_job job;
    size_t length, bins;
    double scale;      /* from a squared size to a two-sided density */
    double operations; /* for one window */
} ax_periodograms;

/* For `configure`, with windows of `length` rows, from 2 to AX_FFT_MAX_LENGTH. */
AX_MUST_CHECK ax_status ax_periodograms_open(ax_stage *stage, ax_periodograms *self, const ax_layout *in,
                                             ax_window window, size_t length);

/* Adds `count` windows, which begin `step` rows apart, to sums of bins x width. */
AX_MUST_CHECK ax_status ax_periodograms_add(ax_stage *stage, const ax_periodograms *self, double *sums,
                                            const void *rows, size_t count, size_t step);

/* What turns one window's share of a bin into a one-sided density, in units squared for each hertz. */
double ax_periodograms_density(const ax_periodograms *self, size_t bin);

#endif
