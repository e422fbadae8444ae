/* An embedded client's sessions, which outlive their handles so that they can be resumed by id. */
#ifndef AX_CLIENT_EMBEDDED_SESSION_STORE_H
#define AX_CLIENT_EMBEDDED_SESSION_STORE_H

#include <pthread.h>

#include "embedded/embedded_host.h"
#include "embedded/thread_pool.h"
#include "host/host_session.h"

enum {
    AX_STORED_ID_BYTES = 16
};

typedef struct ax_stored_session {
    char id[2 * AX_STORED_ID_BYTES + 1];
    ax_budget budget;

    /* A resume may come from another thread while the earlier holder is at work. */
    pthread_mutex_t mutex;
    ax_host_session host;
    ax_thread_pool pool;
    uint64_t epoch, next_sequence;

    /* These are under ax_fork_lock. */
    struct ax_stored_session *next, **link;
    size_t holders;
    double idle_timeout, expiry; /* it expires only while nobody holds it */
    atomic_bool is_closed;
} ax_stored_session;

/* Start with {.host = h}. Any thread may use it. */
typedef struct {
    ax_embedded_host *host;
    ax_stored_session *first;
    size_t count;
} ax_session_store;

/* Both give a session that the caller holds, or NULL. A new one has yet to be opened. */
AX_MUST_CHECK ax_stored_session *ax_session_store_add(ax_session_store *store, ax_error *error);
AX_MUST_CHECK ax_stored_session *ax_session_store_find(ax_session_store *store, const char *id,
                                                       ax_error *error);

/* Frees the session too if it is closed, or was never opened, and has no other holder. */
void ax_session_store_release(ax_session_store *store, ax_stored_session *session);

/* Frees all sessions. None may be held. */
void ax_session_store_clear(ax_session_store *store);

#endif
