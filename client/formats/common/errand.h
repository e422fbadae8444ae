/* Runs one function at a time on another thread, so that reading and writing overlap the caller's work. */
#ifndef AX_FORMATS_COMMON_ERRAND_H
#define AX_FORMATS_COMMON_ERRAND_H

#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>

/* Zeroed, it is idle, and has no thread yet. It must not move once it has one. */
typedef struct {
    bool has_thread, is_running;
    pthread_t thread;
    sem_t started, done;
    void (*work)(void *context); /* NULL ends the thread */
    void *context;
} ax_errand;

/* The errand is idle. Signals keep going to the caller. If no thread can be had, the work is done at once. */
void ax_errand_start(ax_errand *errand, void (*work)(void *context), void *context);

/* Returns once the errand is idle. */
void ax_errand_wait(ax_errand *errand);

/* Waits, and then ends the thread. */
void ax_errand_close(ax_errand *errand);

#endif
