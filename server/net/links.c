/* A list under a mutex, which is taken before a link's and never after. */
#include "net/links.h"

#include <stdlib.h>

#include "platform/event_log.h"

enum {
    SWEEP_NANOS = 25000000,
    MOST_ADMIN_LINKS = 256,
};

struct ax_links {
    const ax_config *config;
    pthread_t sweeper;

    pthread_mutex_t mutex;
    pthread_cond_t changed;
    ax_link *first;
    size_t counts[AX_PORT_COUNT]; /* of those not yet freed, which may have left the list */
    uint64_t stopping_since;      /* or 0 */
};

static bool take_place(ax_links *all, ax_server_port port, size_t most)
{
    pthread_mutex_lock(&all->mutex);
    bool has_room = all->counts[port] < most;
    all->counts[port] += has_room;
    if (port == AX_PORT_DATA) {
        ax_metrics_add(AX_METRIC_CONNECTIONS_ACCEPTED, 1);
        ax_metrics_add(AX_METRIC_CONNECTIONS, has_room);
    }
    pthread_mutex_unlock(&all->mutex);
    return has_room;
}

void ax_links_release_place(ax_links *all, ax_server_port port)
{
    pthread_mutex_lock(&all->mutex);
    if (port == AX_PORT_DATA)
        ax_metrics_add(AX_METRIC_CONNECTIONS, -1);
    if (--all->counts[port] == 0 && all->stopping_since)
        pthread_cond_signal(&all->changed);
    pthread_mutex_unlock(&all->mutex);
}

void *ax_links_new_link(ax_links *all, const ax_link *link, size_t size, ax_error *error)
{
    size_t most = link->port == AX_PORT_DATA ? all->config->max_connections : MOST_ADMIN_LINKS;
    if (!take_place(all, link->port, most)) {
        ax_error_set(error, AX_RESOURCE_EXHAUSTED, "connection_limit",
                     link->port == AX_PORT_DATA ? "the server has its --max-connections, %zu"
                                                : "the admin port has %zu connections already",
                     most);
        return NULL;
    }
    void *memory = ax_budget_alloc(link->budget, 1, size, error);
    if (!memory)
        ax_links_release_place(all, link->port);
    return memory;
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

/* It never waits for a link: whoever holds one does the check when it next advances it. What a link awaits
 * cannot end while its mutex is held, so this never has to free one. */
static void sweep(ax_links *all)
{
    for (ax_link *link = all->first; link; link = link->next) {
        link->stopping_since = all->stopping_since;
        link->is_check_due = true;
        if (pthread_mutex_trylock(&link->mutex) != 0)
            continue;
        if (link->phase != AX_LINK_CLOSED)
            ax_link_advance(link);
        pthread_mutex_unlock(&link->mutex);
    }
}

static void *run_sweeper(void *argument)
{
    ax_links *all = argument;
    pthread_mutex_lock(&all->mutex);
    while (!all->stopping_since || all->counts[AX_PORT_DATA] + all->counts[AX_PORT_ADMIN] > 0) {
        sweep(all);
        /* With many connections it sweeps less often, so that its cost stays level. */
        uint64_t next = ax_clock_now() + (uint64_t)SWEEP_NANOS * (1 + all->counts[AX_PORT_DATA] / 256);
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
