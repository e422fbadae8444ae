/* Runs one function on another thread. */
#include "formats/common/errand.h"

#include <signal.h>

void ax_errand_start(ax_errand *errand, void *(*work)(void *), void *context)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    errand->is_running = pthread_create(&errand->thread, NULL, work, context) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!errand->is_running)
        work(context);
}

void ax_errand_wait(ax_errand *errand)
{
    if (errand->is_running)
        pthread_join(errand->thread, NULL);
    errand->is_running = false;
}
