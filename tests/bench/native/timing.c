/* See timing.h. */
#include "timing.h"

#include <time.h>

double bench_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

void bench_time(void (*step)(void *context), void *context, double *seconds, size_t count)
{
    double before = bench_now();
    for (size_t i = 0; i < count; i++) {
        step(context);
        double after = bench_now();
        seconds[i] = after - before;
        before = after;
    }
}
