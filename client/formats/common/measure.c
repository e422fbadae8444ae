/* Made-up noise, and the statistics of round trips. */
#include "formats/common/measure.h"

#include <math.h>
#include <stdlib.h>

/* SplitMix64 gives four uniform numbers of 16 bits, whose sum is near enough to normal. */
double ax_next_noise(uint64_t *state)
{
    uint64_t bits = *state += 0x9E3779B97F4A7C15u;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9u;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBu;
    bits ^= bits >> 31;
    uint64_t sum = (bits & 0xFFFF) + (bits >> 16 & 0xFFFF) + (bits >> 32 & 0xFFFF) + (bits >> 48);
    return ((double)sum / 65535 - 2) * sqrt(3);
}

static int compare_numbers(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

void ax_sort_numbers(double *values, size_t count)
{
    qsort(values, count, sizeof *values, compare_numbers);
}

ax_percentiles ax_find_percentiles(double *values, size_t count)
{
    ax_sort_numbers(values, count);
    return (ax_percentiles){values[0], values[(count - 1) / 2], values[(count * 99 - 1) / 100],
                            values[(count * 999 - 1) / 1000], values[count - 1]};
}
