/* A fixed pool of threads that serves any number of serial queues in turn. */
#ifndef AX_PLATFORM_WORKERS_H
#define AX_PLATFORM_WORKERS_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

#include "base/status.h"

/* A piece of work that waits in a queue. */
typedef struct ax_queue_item ax_queue_item;
struct ax_queue_item {
    void (*run)(ax_queue_item *item);    /* while no other item of its queue runs */
    void (*finish)(ax_queue_item *item); /* once the queue has moved on; it may free the queue and the item */
    ax_queue_item *next;
};

/* Its items run one at a time, in order. It may be freed once all have reached `finish`. */
typedef struct ax_queue {
    pthread_mutex_t lock;
    ax_queue_item *first, *last;
    size_t length;
    bool is_held;          /* by a thread, or by the pool's line of ready queues */
    struct ax_queue *next; /* in that line, under the pool's lock */
} ax_queue;

#define AX_EMPTY_QUEUE ((ax_queue){.lock = PTHREAD_MUTEX_INITIALIZER})

typedef struct ax_workers ax_workers;

AX_MUST_CHECK ax_status ax_workers_start(size_t count, ax_workers **workers, ax_error *error);

/* Runs what is queued, then joins and frees. Accepts NULL. */
void ax_workers_stop(ax_workers *workers);

void ax_queue_push(ax_queue *queue, ax_workers *workers, ax_queue_item *item);

/* If the queue is idle, holds it for the calling thread, until ax_queue_leave. */
AX_MUST_CHECK bool ax_queue_try_enter(ax_queue *queue);

/* `unfinished`, unless NULL, goes to a worker ahead of all that was pushed meanwhile. */
void ax_queue_leave(ax_queue *queue, ax_workers *workers, ax_queue_item *unfinished);

/* The items that have not started. */
size_t ax_queue_length(ax_queue *queue);

#endif
