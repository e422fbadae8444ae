/* Runs one function on another thread, so that reading and writing overlap the caller's work. */
#ifndef AX_FORMATS_COMMON_ERRAND_H
#define AX_FORMATS_COMMON_ERRAND_H

#include <pthread.h>
#include <stdbool.h>

/* Zeroed, it is idle. A thread takes some 50 µs to start, so give each errand a millisecond of work. */
typedef struct {
    pthread_t thread;
    bool is_running;
} ax_errand;

/* Signals keep going to the caller. If no thread can be had, the work is done before this returns. */
void ax_errand_start(ax_errand *errand, void *(*work)(void *), void *context);

/* Returns once the errand is idle. */
void ax_errand_wait(ax_errand *errand);

#endif
