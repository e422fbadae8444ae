/* A queue with work waits in one line for a thread, runs one item, and goes to the back of the line, so a
 * busy session cannot starve a quiet one. No two locks are held at once. */
#include "platform/workers.h"

#include <stdlib.h>
#include <string.h>

#include "platform/metrics.h"
#include "platform/priority.h"

struct ax_workers {
    pthread_mutex_t lock;
    pthread_cond_t has_work;
    ax_queue *first, *last;
    bool is_stopping;
    size_t count;
    pthread_t threads[];
};

static void join_line(ax_workers *workers, ax_queue *queue)
{
    queue->next = NULL;
    *(workers->first ? &workers->last->next : &workers->first) = queue;
    workers->last = queue;
}

static void schedule(ax_workers *workers, ax_queue *queue)
{
    pthread_mutex_lock(&workers->lock);
    join_line(workers, queue);
    pthread_mutex_unlock(&workers->lock);
    pthread_cond_signal(&workers->has_work);
}

/* Trades the queue just served, if it has more work, for the first in line. NULL means stop. */
static ax_queue *next_queue(ax_workers *workers, ax_queue *served)
{
    pthread_mutex_lock(&workers->lock);
    if (served)
        join_line(workers, served);
    while (!workers->first && !workers->is_stopping)
        pthread_cond_wait(&workers->has_work, &workers->lock);
    ax_queue *queue = workers->first;
    if (queue)
        workers->first = queue->next;
    pthread_mutex_unlock(&workers->lock);
    return queue;
}

static ax_queue_item *pop(ax_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    ax_queue_item *item = queue->first;
    queue->first = item->next;
    queue->length--;
    pthread_mutex_unlock(&queue->lock);
    ax_metrics_add(AX_METRIC_QUEUE_DEPTH, -1);
    return item;
}

/* Lets the queue go, unless it has more work. */
static bool keep_holding(ax_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    bool has_more = queue->is_held = queue->first != NULL;
    pthread_mutex_unlock(&queue->lock);
    return has_more;
}

static void *work(void *argument)
{
    pthread_setname_np(pthread_self(), "axdsp-worker");
    ax_priority_of_worker();
    for (ax_queue *queue = NULL; (queue = next_queue(argument, queue));) {
        ax_queue_item *item = pop(queue);
        item->run(item);
        /* Before the reply leaves, so that the client's next request finds the queue idle. */
        if (!keep_holding(queue))
            queue = NULL;
        item->finish(item);
    }
    return NULL;
}

ax_status ax_workers_start(size_t count, ax_workers **started, ax_error *error)
{
    ax_workers *workers = malloc(sizeof *workers + count * sizeof(pthread_t));
    if (!workers)
        return ax_error_no_memory(error);
    *workers = (ax_workers){.lock = PTHREAD_MUTEX_INITIALIZER, .has_work = PTHREAD_COND_INITIALIZER};
    for (; workers->count < count; workers->count++) {
        int failure = pthread_create(&workers->threads[workers->count], NULL, work, workers);
        if (failure) {
            ax_workers_stop(workers);
            return ax_error_set(error, AX_RESOURCE_EXHAUSTED, "no_thread", "cannot start %zu workers: %s",
                                count, strerror(failure));
        }
    }
    *started = workers;
    return AX_OK;
}

void ax_workers_stop(ax_workers *workers)
{
    if (!workers)
        return;
    pthread_mutex_lock(&workers->lock);
    workers->is_stopping = true;
    pthread_mutex_unlock(&workers->lock);
    pthread_cond_broadcast(&workers->has_work);
    for (size_t index = 0; index < workers->count; index++)
        pthread_join(workers->threads[index], NULL);
    free(workers);
}

void ax_queue_push(ax_queue *queue, ax_workers *workers, ax_queue_item *item)
{
    ax_metrics_add(AX_METRIC_QUEUE_DEPTH, 1);
    item->next = NULL;
    pthread_mutex_lock(&queue->lock);
    *(queue->first ? &queue->last->next : &queue->first) = item;
    queue->last = item;
    queue->length++;
    bool was_idle = !queue->is_held;
    queue->is_held = true;
    pthread_mutex_unlock(&queue->lock);
    if (was_idle)
        schedule(workers, queue);
}

bool ax_queue_try_enter(ax_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    bool was_idle = !queue->is_held;
    queue->is_held = true;
    pthread_mutex_unlock(&queue->lock);
    return was_idle;
}

void ax_queue_leave(ax_queue *queue, ax_workers *workers, ax_queue_item *unfinished)
{
    if (unfinished) {
        ax_metrics_add(AX_METRIC_QUEUE_DEPTH, 1);
        pthread_mutex_lock(&queue->lock);
        if (!queue->first)
            queue->last = unfinished;
        unfinished->next = queue->first;
        queue->first = unfinished;
        queue->length++;
        pthread_mutex_unlock(&queue->lock);
    }
    if (keep_holding(queue))
        schedule(workers, queue);
}

size_t ax_queue_length(ax_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    size_t length = queue->length;
    pthread_mutex_unlock(&queue->lock);
    return length;
}
