/* Made-up noise and order statistics, mostly for the demo and the benchmark. */
#ifndef AX_FORMATS_COMMON_MEASURE_H
#define AX_FORMATS_COMMON_MEASURE_H

#include <stddef.h>
#include <stdint.h>

/* The next of a repeatable series of roughly normal numbers, with mean 0 and deviation 1. */
double ax_next_noise(uint64_t *state);

typedef struct {
    double min, median, p99, p999, max;
} ax_percentiles;

/* By nearest rank. It sorts the values, of which there is at least one. */
ax_percentiles ax_find_percentiles(double *values, size_t count);

/* Sorts numbers, none of them NaN, in ascending order. */
void ax_sort_numbers(double *values, size_t count);

#endif
