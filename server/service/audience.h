/* A session as its subscribers see it. Without any, it costs a request one load of a counter. */
#ifndef AX_SERVICE_AUDIENCE_H
#define AX_SERVICE_AUDIENCE_H

#include "service/activity.h"
#include "service/profile.h"
#include "service/publisher.h"
#include "service/subjects.h"

/* Start with {.lock = PTHREAD_MUTEX_INITIALIZER}. */
typedef struct ax_audience {
    /* Constant once the session is open. */
    const ax_subject *subject;
    ax_activity *activity;
    const _Atomic uint64_t *last_active;
    bool is_restored;
    ax_profile profile;

    /* Under the directory's lock. */
    char name[AX_MAX_SESSION_NAME + 1];
    struct ax_audience *next, **link; /* `link` is NULL while it is not in the directory */
    bool has_ended;

    pthread_mutex_t lock; /* of the publishers, and all that is in them */
    ax_publisher *publishers;
    atomic_uint count;
    _Atomic uint64_t next_sequence; /* a copy of the session's, which its queue keeps up */
} ax_audience;

/* These are for whoever holds the session's queue. */

/* Whether a recorder needs the state before this request, which takes a while. */
bool ax_audience_wants_state(ax_audience *audience, uint64_t next_sequence);

/* Before a request runs: gives recorders their state, and taps the signals that are read. Returns whether
 * there is a subscriber, who is to be told if the request takes effect. */
bool ax_audience_prepare(ax_audience *audience, const ax_host_session *session, uint64_t next_sequence,
                         ax_arena *arena);
void ax_audience_publish(ax_audience *audience, const ax_request *request, const ax_response *response);

/* These are for whoever holds the directory's lock. */

/* `signal` is NULL for a feed of requests. */
void ax_audience_add(ax_audience *audience, ax_publisher *publisher, const char *signal);
void ax_audience_remove(ax_audience *audience, ax_publisher *publisher, const char *ended);

#endif
