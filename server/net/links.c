/* A list under a mutex, which is taken before a link's and never after. */
#include "net/links.h"

#include <stdlib.h>

#include "platform/event_log.h"

static const uint64_t sweep_nanos = 25000000;
static const double grace_seconds = 2;

struct ax_links {
    const ax_config *config;
    pthread_t sweeper;

    pthread_mutex_t mutex;
    pthread_cond_t changed;
    ax_link *first;
    size_t count;            /* of those not yet freed, which may have left the list */
    uint64_t stopping_since; /* or 0 */
};

ax_status ax_links_take_place(ax_links *all, ax_error *error)
{
    pthread_mutex_lock(&all->mutex);
    bool has_room = all->count < all->config->max_connections;
    if (has_room) {
        all->count++;
        ax_metrics_add(AX_METRIC_CONNECTIONS, 1);
    }
    pthread_mutex_unlock(&all->mutex);
    return has_room ? AX_OK
                    : ax_error_set(error, AX_RESOURCE_EXHAUSTED, "connection_limit",
                                   "the server has its --max-connections, %zu", all->config->max_connections);
}

void ax_links_release_place(ax_links *all)
{
    pthread_mutex_lock(&all->mutex);
    ax_metrics_add(AX_METRIC_CONNECTIONS, -1);
    if (--all->count == 0 && all->stopping_since)
        pthread_cond_signal(&all->changed);
    pthread_mutex_unlock(&all->mutex);
}

void ax_links_add(ax_links *all, ax_link *link)
{
    ax_log(AX_LOG_DEBUG, "connection_opened", "%s", link->peer);
    pthread_mutex_lock(&all->mutex);
    link->next = all->first;
    if (link->next)
        link->next->previous = link;
    all->first = link;
    pthread_mutex_lock(&link->mutex);
    pthread_mutex_unlock(&all->mutex);
}

void ax_links_remove(ax_links *all, ax_link *link)
{
    pthread_mutex_lock(&all->mutex);
    *(link->previous ? &link->previous->next : &all->first) = link->next;
    if (link->next)
        link->next->previous = link->previous;
    pthread_mutex_unlock(&all->mutex);
    ax_log(AX_LOG_DEBUG, "connection_closed", "%s", link->peer);
}

/* What a link awaits cannot end while its mutex is held, so this never has to free one. */
static void sweep(ax_links *all)
{
    uint64_t now = ax_clock_now();
    for (ax_link *link = all->first; link; link = link->next) {
        pthread_mutex_lock(&link->mutex);
        if (ax_has_elapsed(all->stopping_since, grace_seconds, now))
            ax_link_close(link);
        else if (all->stopping_since)
            ax_link_finish(link);
        if (link->phase != AX_LINK_CLOSED) {
            ax_link_check_deadlines(link, now);
            ax_link_advance(link);
        }
        pthread_mutex_unlock(&link->mutex);
    }
}

static void *run_sweeper(void *argument)
{
    ax_links *all = argument;
    pthread_mutex_lock(&all->mutex);
    while (!all->stopping_since || all->count > 0) {
        sweep(all);
        /* With many connections it sweeps less often, so that its cost stays level. */
        uint64_t next = ax_clock_now() + sweep_nanos * (1 + all->count / 256);
        struct timespec until = ax_clock_timespec(next);
        pthread_cond_timedwait(&all->changed, &all->mutex, &until);
    }
    pthread_mutex_unlock(&all->mutex);
    return NULL;
}

static void destroy(ax_links *all)
{
    pthread_cond_destroy(&all->changed);
    pthread_mutex_destroy(&all->mutex);
    free(all);
}

ax_links *ax_links_new(ax_service *service, ax_error *error)
{
    ax_links *all = calloc(1, sizeof *all);
    if (!all) {
        ax_error_no_memory(error);
        return NULL;
    }
    all->config = service->config;
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&all->changed, &monotonic);
    pthread_condattr_destroy(&monotonic);
    pthread_mutex_init(&all->mutex, NULL);
    if (pthread_create(&all->sweeper, NULL, run_sweeper, all) == 0)
        return all;
    destroy(all);
    ax_error_set(error, AX_RESOURCE_EXHAUSTED, "no_thread", "cannot start the sweeper's thread");
    return NULL;
}

void ax_links_sweep(ax_links *all)
{
    pthread_cond_signal(&all->changed);
}

void ax_links_free(ax_links *all)
{
    if (!all)
        return;
    pthread_mutex_lock(&all->mutex);
    all->stopping_since = ax_clock_now();
    pthread_cond_signal(&all->changed);
    pthread_mutex_unlock(&all->mutex);
    pthread_join(all->sweeper, NULL);
    destroy(all);
}
