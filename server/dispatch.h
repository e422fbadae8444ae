/* The dispatcher: takes a request's bytes from a front end, and gives back the reply's.
 *
 * A front end keeps a list of jobs for each nng connection or gRPC call. It dispatches them in the order
 * of arrival, and sends the replies in that order too, though jobs may finish in another. It bounds the
 * list by max_pending_requests and max_pending_bytes: while that is full, it stops reading. */
#ifndef AX_SERVER_DISPATCH_H
#define AX_SERVER_DISPATCH_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/budget.h"
#include "config.h"
#include "observe/summary.h"
#include "work/task.h"

typedef struct ax_dispatcher ax_dispatcher;

/* ---- For main ---- */

/* Reads the keys and starts the workers. `config` outlives the dispatcher. */
AX_MUST_CHECK ax_status ax_dispatcher_new(const ax_config *config, ax_dispatcher **dispatcher,
                                          ax_error *error);

/* Reads the key files again. After a failure, the old keys stay in force. */
AX_MUST_CHECK ax_status ax_dispatcher_reload(ax_dispatcher *dispatcher, ax_error *error);

/* Ends idle sessions and returns spare memory. Call it several times a second. */
void ax_dispatcher_sweep(ax_dispatcher *dispatcher);

/* From now on, changes are refused as UNAVAILABLE. */
void ax_dispatcher_drain(ax_dispatcher *dispatcher);

/* Every caller must have been freed. Accepts NULL. */
void ax_dispatcher_free(ax_dispatcher *dispatcher);

/* ---- For front ends ---- */

/* The memory of the whole server, for buffers and connections to be charged to. */
ax_budget *ax_dispatcher_budget(ax_dispatcher *dispatcher);

/* Who is calling on one nng connection or one gRPC call: it holds the token in force. For one thread at a
 * time. `connection` is any address that all the callers of one connection share and no others do, by
 * which a subject's connections are counted. */
typedef struct ax_caller ax_caller;
AX_MUST_CHECK ax_caller *ax_caller_new(ax_dispatcher *dispatcher, const void *connection, ax_error *error);

/* For gRPC's authorization metadata, without "Bearer ". A bad token is reported by the requests that
 * follow. A signature that the server has verified lately is not verified again. */
void ax_caller_set_token(ax_caller *caller, const char *token, size_t size);

/* Whether the token in force would be accepted now, for a call that the front end answers itself. */
AX_MUST_CHECK ax_status ax_caller_check(ax_caller *caller, ax_error *error);

/* None of its jobs may be unfinished, but this may be called from the last one's `done`. Accepts NULL. */
void ax_caller_free(ax_caller *caller);

enum {
    AX_JOB_STREAM = 0, /* the request is a StreamRequest, and the reply a StreamResponse */
    AX_MAX_ERROR_BYTES = 576,
};

/* One request and its reply, in the front end's memory. It needs no clearing, and may be used again. */
typedef struct ax_job ax_job;
struct ax_job {
    /* Set by the front end. */
    ax_caller *caller;
    int method; /* AX_JOB_STREAM, or for a unary call the number of its field in StreamRequest */
    const uint8_t *request;
    size_t request_size;
    bool request_is_lent;      /* it lasts only until ax_dispatch returns, and is copied if it must wait */
    bool needs_worker;         /* the front end's thread is wanted elsewhere, however cheap this is */
    uint64_t deadline;         /* by ax_clock_now, or 0; a job that starts later is refused */
    atomic_bool cancelled;     /* may be set at any time; a job that has not started is then refused */
    void (*done)(ax_job *job); /* called on a worker, with none of the dispatcher's locks held */
    void *context;

    /* The result. A reply is never empty on a stream. If a unary call is refused, `reply` is the Error
     * message for the trailer axdsp-error-bin. */
    ax_status status;
    ax_error error; /* if status is not AX_OK */
    uint8_t *reply; /* read-only, as the session may share it; valid until ax_job_release */
    size_t reply_size;

    /* The dispatcher's own. */
    struct {
        ax_task task;
        struct ax_subject *subject;
        struct ax_session *session;
        struct ax_reply *reply;
        void *copy;
        uint64_t arrived, sequence;
        bool is_refused;
        uint8_t refusal[AX_MAX_ERROR_BYTES];
    } own;
};

/* Every job gets a reply. Returns true if it has one already; `done` is then not called. Otherwise `done`
 * is called once, perhaps before this returns, but never on this thread, so the front end may hold a lock
 * that `done` takes. The request's bytes are not needed once the job has finished. */
AX_MUST_CHECK bool ax_dispatch(ax_job *job);

/* The same, for a request that the front end refuses with `error`, such as an oversize one. `request` may
 * be empty or only the start of the body: a header that is found there gives the error its numbers. */
AX_MUST_CHECK bool ax_dispatch_refusal(ax_job *job, const ax_error *error);

/* Lets go of a finished job's reply. Call it once for each dispatch, from any thread. */
void ax_job_release(ax_job *job);

/* ---- For the admin port and gRPC's health service ---- */

/* False once it drains. */
bool ax_dispatcher_is_ready(const ax_dispatcher *dispatcher);

/* Calls `visit` for each session, oldest first. */
void ax_dispatcher_visit_sessions(ax_dispatcher *dispatcher, ax_summary_visitor *visit, void *context);

#endif
