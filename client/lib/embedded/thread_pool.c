/* The caller invites helpers, and starts on the parts at once. Whoever accepts takes parts too. When none is
 * left, the caller withdraws the other invitations, so it never waits for a helper that has not begun, and
 * the work gets done even if no thread could be started. */
#include "embedded/thread_pool.h"

#include <inttypes.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>

#include "base/clock.h"
#include "common/forks.h"

/* Some 15 microseconds, which is a few times what it costs to hand work over. */
#define LEAST_SHARED_OPERATIONS 5e5

enum {
    /* Waking an idle CPU takes tens of microseconds, so a thread polls across the gaps between one chunk's
     * kernels before it sleeps. */
    POLL_NANOSECONDS = 100000
};

/* Each seat has a run of adjacent parts. A thread thus meets the same samples in one kernel after another,
 * while they are in its cache. Only when it is done with its own does it take parts from the others. */
typedef struct {
    _Alignas(AX_ALIGNMENT) atomic_size_t next_part;
    size_t end;
    pthread_t thread; /* which may take any seat */
} helper_seat;

typedef struct ax_helpers {
    sem_t invitations, departures;

    /* Written only while no invitation is out. Without a task, an invitation is to end. */
    ax_crew_task *task;
    const void *context;
    size_t seats;
    atomic_size_t next_seat;

    unsigned generation;
    size_t count;
    helper_seat members[];
} ax_helpers;

static void await_post(sem_t *semaphore)
{
    for (uint64_t end = ax_clock_now() + POLL_NANOSECONDS; ax_clock_now() < end;) {
        if (sem_trywait(semaphore) == 0)
            return;
    }
    while (sem_wait(semaphore) != 0)
        continue; /* a signal has interrupted it */
}

static void take_parts(ax_helpers *self, size_t seat)
{
    for (size_t i = 0; i < self->seats; i++) {
        helper_seat *run = &self->members[(seat + i) % self->seats];
        for (size_t part; run->next_part < run->end && (part = run->next_part++) < run->end;)
            self->task(self->context, part, seat);
    }
}

/* It inherits the floating-point environment that the engine runs in. */
static void *help(void *helpers)
{
    ax_helpers *self = helpers;
    for (await_post(&self->invitations); self->task; await_post(&self->invitations)) {
        take_parts(self, self->next_seat++);
        sem_post(&self->departures);
    }
    return NULL;
}

static ax_helpers *new_helpers(size_t most)
{
    ax_error unused;
    ax_helpers *self = ax_budget_alloc(NULL, 1, sizeof *self + most * sizeof(helper_seat), &unused);
    if (self) {
        *self = (ax_helpers){.generation = ax_fork_generation()};
        sem_init(&self->invitations, 0, 0);
        sem_init(&self->departures, 0, 0);
    }
    return self;
}

/* The program's signals stay with its own threads. A fault cannot wait, so those are not blocked. */
static void start_helpers(ax_helpers *self, size_t wanted)
{
    static const int faults[] = {SIGBUS, SIGFPE, SIGILL, SIGSEGV};
    sigset_t blocked, callers;
    sigfillset(&blocked);
    for (size_t i = 0; i < AX_COUNT(faults); i++)
        sigdelset(&blocked, faults[i]);
    pthread_sigmask(SIG_SETMASK, &blocked, &callers);
    while (self->count < wanted && pthread_create(&self->members[self->count].thread, NULL, help, self) == 0)
        pthread_setname_np(self->members[self->count++].thread, "axdsp-helper");
    pthread_sigmask(SIG_SETMASK, &callers, NULL);
}

static void run_parts(ax_crew *crew, ax_crew_task *task, const void *context, size_t parts, size_t threads)
{
    ax_thread_pool *pool = (ax_thread_pool *)crew;
    if (!pool->helpers && !(pool->helpers = new_helpers(crew->threads))) {
        for (size_t part = 0; part < parts; part++)
            task(context, part, 0);
        return;
    }
    ax_helpers *self = pool->helpers;
    if (self->count < threads - 1)
        start_helpers(self, threads - 1);
    self->task = task;
    self->context = context;
    self->seats = threads;
    self->next_seat = 1;
    for (size_t seat = 0; seat < threads; seat++) {
        self->members[seat].next_part = seat * parts / threads;
        self->members[seat].end = (seat + 1) * parts / threads;
    }
    size_t invited = ax_size_min(self->count, threads - 1);
    for (size_t i = 0; i < invited; i++)
        sem_post(&self->invitations);
    take_parts(self, 0);
    while (invited > 0 && sem_trywait(&self->invitations) == 0)
        invited--;
    for (; invited > 0; invited--)
        await_post(&self->departures);
}

ax_status ax_thread_pool_resize(ax_thread_pool *pool, uint64_t threads, ax_error *error)
{
    if (threads > AX_MOST_THREADS)
        return ax_error_set(error, AX_INVALID_ARGUMENT, "bad_option",
                            "threads is %" PRIu64 ", but must be from 1 to %d", threads, AX_MOST_THREADS);
    if (threads > 1)
        AX_TRY(ax_fork_watch(error));
    ax_thread_pool_stop(pool);
    pool->crew = (ax_crew){ax_size_max((size_t)threads, 1), LEAST_SHARED_OPERATIONS, run_parts};
    return AX_OK;
}

void ax_thread_pool_stop(ax_thread_pool *pool)
{
    ax_helpers *self = pool->helpers;
    if (self && self->generation == ax_fork_generation()) {
        self->task = NULL;
        for (size_t i = 0; i < self->count; i++)
            sem_post(&self->invitations);
        for (size_t i = 0; i < self->count; i++)
            pthread_join(self->members[i].thread, NULL);
        sem_destroy(&self->invitations);
        sem_destroy(&self->departures);
    }
    ax_budget_free(self);
    pool->helpers = NULL;
}
