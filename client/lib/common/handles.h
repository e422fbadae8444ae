/* The public handles, and what stands behind them: a server, or the engine in this process. */
#ifndef AX_CLIENT_COMMON_HANDLES_H
#define AX_CLIENT_COMMON_HANDLES_H

#include <string.h>

#include "axdsp.h"
#include "codec/layout_table.h"

/* The public calls have checked their arguments and the order of calls before they come here. A request need
 * only last until the call returns. An `answer` is the public form that ax_result_export gives. */
typedef struct {
    /* Serves a call that needs no session. */
    ax_status (*ask)(axdsp_client *client, const ax_request *request, const void **answer, ax_error *error);
    ax_status (*set_token)(axdsp_client *client, const char *token, ax_error *error);
    /* Opens, resumes or restores. A restore's request holds the whole snapshot. */
    ax_status (*open)(axdsp_client *client, const ax_request *request, axdsp_session **session,
                      ax_error *error);
    void (*disconnect)(axdsp_client *client);
    bool has_threads; /* its sessions have `set_threads` */
} ax_client_calls;

typedef struct {
    /* A numbered request is pending from its send until a receive gives its reply or its refusal. */
    ax_status (*send)(axdsp_session *session, const ax_request *request, ax_error *error);
    ax_status (*receive)(axdsp_session *session, const axdsp_reply **reply, ax_error *error);
    bool (*wait)(axdsp_session *session, double seconds);
    size_t (*pending)(const axdsp_session *session);

    /* Serves a call without a number, while nothing is pending. */
    ax_status (*call)(axdsp_session *session, const ax_request *request, const void **answer,
                      ax_error *error);

    /* Closing ends the session itself. Detaching frees the handle, whether or not the session was closed. */
    ax_status (*close)(axdsp_session *session, ax_error *error);
    void (*detach)(axdsp_session *session);

    /* NULL for a session on a server. */
    ax_status (*set_threads)(axdsp_session *session, uint64_t threads, ax_error *error);
} ax_session_calls;

/* The remote and the embedded client and session each begin with one of these. */

struct axdsp_client {
    const ax_client_calls *calls;
};

struct axdsp_session {
    const ax_session_calls *calls;
    axdsp_session_info info;
    uint64_t sequence; /* of the last reply that the caller was given */

    /* These belong to the public calls. */
    ax_layout_table *replayed_layouts; /* the ids of a recording; NULL until the first replay */
    uint64_t *digest;                  /* if set, an embedded session stores that of each reply there */
    unsigned generation;               /* see ax_fork_generation */
    ax_arena arguments;                /* holds a request's plain form while it is sent */
};

static inline axdsp_error ax_error_export(const ax_error *error)
{
    axdsp_error exported = {(axdsp_status)error->code};
    _Static_assert(sizeof exported.reason == sizeof error->reason &&
                       sizeof exported.message == sizeof error->message,
                   "no text is cut");
    memcpy(exported.reason, error->reason, sizeof exported.reason);
    memcpy(exported.message, error->message, sizeof exported.message);
    return exported;
}

static inline ax_status ax_error_no_threads(ax_error *error)
{
    return ax_error_set(error, AX_INVALID_ARGUMENT, "bad_option",
                        "threads is for embedded sessions; a server gives each session one core");
}

/* What a receive gives for a request that was sent behind a refused one. */
static inline ax_status ax_error_earlier_refusal(ax_error *error)
{
    return ax_error_set(error, AX_ABORTED, "earlier_refusal",
                        "the request did not run, because one before it was refused");
}

#endif
