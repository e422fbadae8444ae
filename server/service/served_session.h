/* One session: an engine, and all that makes each request to it take effect once. */
#ifndef AX_SERVICE_SERVED_SESSION_H
#define AX_SERVICE_SERVED_SESSION_H

#include "host/host_session.h"
#include "platform/workers.h"
#include "service/activity.h"
#include "service/allowance.h"
#include "service/cost.h"
#include "service/directory.h"
#include "service/replies.h"
#include "service/subjects.h"

enum {
    AX_SESSION_ID_LENGTH = 32, /* hexadecimal digits */
    AX_RECENT_RESUMES = 8,
};

/* A digest of an open_id and its subject. All zeros for a request that has none. */
typedef struct {
    uint64_t words[2];
} ax_open_key;

static inline bool ax_open_key_is_set(ax_open_key key)
{
    return key.words[0] || key.words[1];
}

static inline bool ax_open_key_matches(ax_open_key a, ax_open_key b)
{
    return ax_open_key_is_set(a) && a.words[0] == b.words[0] && a.words[1] == b.words[1];
}

/* A snapshot that is too large for one reply, while its parts are fetched. */
typedef struct {
    uint8_t *bytes; /* from ax_budget_alloc, or NULL */
    size_t size;
    uint64_t id, next_sequence;
    bool is_fetched;
    bool is_final; /* taken while the server drains, so that the session changes no more */
} ax_held_snapshot;

typedef struct ax_served_session {
    /* Constant once it is in the table. */
    char id[AX_SESSION_ID_LENGTH + 1];
    uint64_t number;
    ax_subject *subject;
    ax_directory *directory;
    uint64_t idle_nanos;
    bool is_restored;
    ax_open_key open_key;
    ax_kept_reply opening;

    /* For any thread. */
    atomic_size_t references; /* the table's, and one for each pending request */
    _Atomic uint64_t last_active;
    const void *_Atomic connection; /* that last used it, as its callers name that */
    atomic_bool is_handed_over;     /* its snapshot has been fetched since the server began to drain */
    ax_budget budget;
    ax_queue queue;
    ax_activity activity;
    ax_audience audience;

    /* Under the table's lock. */
    struct ax_served_session *older, *newer, *next_by_id, *next_by_key;

    /* For whoever holds the queue. */
    bool is_closed;
    uint64_t epoch;
    ax_reply_cache replies;
    ax_host_session hosted;
    ax_open_key resume_keys[AX_RECENT_RESUMES]; /* that of epoch n lies at n % AX_RECENT_RESUMES */
    ax_reply *resume_reply;                     /* of the present epoch */
    ax_held_snapshot snapshot;
    ax_cost cost;
    ax_allowance allowance;
    uint64_t stage_started;
} ax_served_session;

/* A session with a random id and one reference, but no engine or reply cache yet. */
AX_MUST_CHECK ax_served_session *ax_session_new(const ax_host *host, ax_subject *subject, ax_error *error);

/* Accepts NULL. */
void ax_session_release(ax_served_session *session);

static inline ax_reply_keeper ax_session_keeper(ax_served_session *session)
{
    return (ax_reply_keeper){&session->budget, session->subject};
}

/* Makes a kept reply the session's: retains it, and charges its size in place of the one in `slot`. */
AX_MUST_CHECK ax_status ax_session_keep_reply(ax_served_session *session, ax_reply **slot, ax_reply *reply,
                                              ax_error *error);

void ax_session_drop_snapshot(ax_served_session *session);

#endif
