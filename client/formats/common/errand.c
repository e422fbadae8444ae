/* Runs one function at a time on another thread. The thread is kept, because on a busy machine a sleeping
 * thread gets a CPU much sooner than a new one. */
#include "formats/common/errand.h"

#include <signal.h>

static void take(sem_t *semaphore)
{
    while (sem_wait(semaphore) != 0)
        continue; /* a signal came */
}

static void *run_errands(void *argument)
{
    ax_errand *errand = argument;
    for (take(&errand->started); errand->work; take(&errand->started)) {
        errand->work(errand->context);
        sem_post(&errand->done);
    }
    return NULL;
}

static bool start_thread(ax_errand *errand)
{
    sigset_t all, before;
    sigfillset(&all);
    sem_init(&errand->started, 0, 0);
    sem_init(&errand->done, 0, 0);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    errand->has_thread = pthread_create(&errand->thread, NULL, run_errands, errand) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return errand->has_thread;
}

void ax_errand_start(ax_errand *errand, void (*work)(void *context), void *context)
{
    if (!errand->has_thread && !start_thread(errand)) {
        work(context);
        return;
    }
    errand->work = work;
    errand->context = context;
    errand->is_running = true;
    sem_post(&errand->started);
}

void ax_errand_wait(ax_errand *errand)
{
    if (errand->is_running)
        take(&errand->done);
    errand->is_running = false;
}

void ax_errand_close(ax_errand *errand)
{
    if (!errand->has_thread)
        return;
    ax_errand_wait(errand);
    errand->work = NULL;
    sem_post(&errand->started);
    pthread_join(errand->thread, NULL);
    sem_destroy(&errand->started);
    sem_destroy(&errand->done);
    errand->has_thread = false;
}
