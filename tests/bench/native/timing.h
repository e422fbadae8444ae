/* The clock, and the loop that times every contender that is written in C. */
#ifndef BENCH_TIMING_H
#define BENCH_TIMING_H

#include <stddef.h>

/* For what native.py calls. */
#define BENCH_API __attribute__((visibility("default")))

/* In seconds, on the monotonic clock. */
double bench_now(void);

/* Calls `step` `count` times, and stores how long each call took. */
BENCH_API void bench_time(void (*step)(void *context), void *context, double *seconds, size_t count);

#endif
