/* The one clock, for deadlines and timings. Nothing that changes a session's output may read it. */
#ifndef AX_BASE_CLOCK_H
#define AX_BASE_CLOCK_H

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

/* Nanoseconds on CLOCK_MONOTONIC. It costs no system call. */
static inline uint64_t ax_clock_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

/* The same in seconds. */
static inline double ax_clock_seconds(void)
{
    return (double)ax_clock_now() * 1e-9;
}

/* A time or a duration in nanoseconds, as the system's calls take it. */
static inline struct timespec ax_clock_timespec(uint64_t nanos)
{
    return (struct timespec){(time_t)(nanos / 1000000000), (long)(nanos % 1000000000)};
}

/* Whether `seconds` have passed since a time, where a time of 0 means never. */
static inline bool ax_has_elapsed(uint64_t since, double seconds, uint64_t now)
{
    return since != 0 && now > since && (double)(now - since) >= seconds * 1e9;
}

#endif
