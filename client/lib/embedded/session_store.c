/* A list of sessions. With no thread to sweep it, expired ones go when a session is next started. */
#include "embedded/session_store.h"

#include <math.h>
#include <sodium.h>
#include <string.h>

#include "base/clock.h"
#include "common/forks.h"

static void unlink_session(ax_session_store *store, ax_stored_session *session)
{
    *session->link = session->next;
    if (session->next)
        session->next->link = session->link;
    store->count--;
}

static void free_session(ax_stored_session *session)
{
    ax_host_session_close(&session->host);
    ax_thread_pool_stop(&session->pool);
    pthread_mutex_destroy(&session->mutex);
    ax_budget_free(session);
}

/* Frees the sessions that nobody holds and whose time is up at `now`. */
static void sweep(ax_session_store *store, double now)
{
    ax_stored_session *expired = NULL;
    ax_fork_lock();
    for (ax_stored_session *each = store->first, *next; each; each = next) {
        next = each->next;
        if (each->holders || each->expiry > now)
            continue;
        unlink_session(store, each);
        each->next = expired;
        expired = each;
    }
    ax_fork_unlock();
    for (ax_stored_session *next; expired; expired = next) {
        next = expired->next;
        free_session(expired);
    }
}

static bool link_session(ax_session_store *store, ax_stored_session *session)
{
    ax_fork_lock();
    bool has_room = (double)store->count < store->host->limits.max_sessions;
    if (has_room) {
        session->next = store->first;
        session->link = &store->first;
        if (store->first)
            store->first->link = &session->next;
        store->first = session;
        store->count++;
    }
    ax_fork_unlock();
    return has_room;
}

ax_stored_session *ax_session_store_add(ax_session_store *store, ax_error *error)
{
    sweep(store, ax_clock_seconds());
    ax_stored_session *session = ax_budget_alloc(&store->host->budget, 1, sizeof *session, error);
    if (!session)
        return NULL;
    *session = (ax_stored_session){
        .budget = ax_embedded_host_budget(store->host), .mutex = PTHREAD_MUTEX_INITIALIZER, .holders = 1};
    ax_host_session_init(&session->host, &store->host->host, &session->budget);
    session->host.allowed.crew = &session->pool.crew;
    uint8_t id[AX_STORED_ID_BYTES];
    randombytes_buf(id, sizeof id);
    sodium_bin2hex(session->id, sizeof session->id, id, sizeof id);
    if (link_session(store, session))
        return session;
    free_session(session);
    ax_error_set(error, AX_RESOURCE_EXHAUSTED, "session_limit",
                 "the client has %.0f sessions already (--max-sessions)", store->host->limits.max_sessions);
    return NULL;
}

ax_stored_session *ax_session_store_find(ax_session_store *store, const char *id, ax_error *error)
{
    sweep(store, ax_clock_seconds());
    ax_fork_lock();
    ax_stored_session *session = store->first;
    while (session && (session->is_closed || strcmp(session->id, id) != 0))
        session = session->next;
    if (session)
        session->holders++;
    ax_fork_unlock();
    if (!session)
        ax_error_set(error, AX_NOT_FOUND, "unknown_session", "this embedded client has no such session");
    return session;
}

void ax_session_store_release(ax_session_store *store, ax_stored_session *session)
{
    ax_fork_lock();
    session->expiry = ax_clock_seconds() + session->idle_timeout;
    bool has_ended = --session->holders == 0 && (session->is_closed || !session->epoch);
    if (has_ended)
        unlink_session(store, session);
    ax_fork_unlock();
    if (has_ended)
        free_session(session);
}

void ax_session_store_clear(ax_session_store *store)
{
    sweep(store, INFINITY);
}
