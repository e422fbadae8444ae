/* A session on a server, as the files that work on it share it. */
#ifndef AX_CLIENT_REMOTE_SESSION_STATE_H
#define AX_CLIENT_REMOTE_SESSION_STATE_H

#include "common/handles.h"
#include "remote/abilities.h"
#include "remote/attempts.h"
#include "remote/request_log.h"
#include "remote/snapshot_transfer.h"

/* With failover: a snapshot, and the answered requests since. */
typedef struct {
    ax_snapshot snapshot;
    ax_request_log answered;
    double due; /* when the next snapshot is taken, whatever the size of the log */

    /* The next snapshot is fetched alongside the stream, so that no request waits for it. */
    bool is_fetching;
    ax_snapshot fetched;
    ax_packed_request *request; /* for its next part */
    ax_result part;

    size_t failures; /* fetches in a row, the last for this reason: */
    ax_error failure;
    size_t bytes_at_failure;
} ax_checkpoint;

typedef struct {
    axdsp_session handle; /* its `sequence` is what requests acknowledge */
    ax_channel channel;
    ax_result opened;           /* the last OpenResponse, which gives the id and the epoch */
    ax_abilities offered, used; /* by its present server, and by any request so far */

    uint64_t next_sequence;
    ax_request_log pending; /* sent, or waiting for a connection; dropped ones come first */
    ax_request_log spare;   /* to be used again, so that a steady stream allocates nothing */
    ax_layout_table request_layouts, reply_layouts;
    ax_layout_cache output_layouts;
    ax_result result;  /* the caller's */
    ax_snapshot saved; /* the caller's too */

    ax_checkpoint checkpoint;
    uint64_t has_run_below; /* as a resume found: pending requests with lower numbers have taken effect */
    bool is_resuming;       /* the outcome of a resume with this open_id is not known */
    uint8_t resume_id[AX_OPEN_ID_BYTES];
    bool is_gone; /* it is on no server, and can only be restored */
} ax_remote_session;

static inline bool ax_session_has_failover(const ax_remote_session *session)
{
    return session->channel.replicas->options.recovery == AXDSP_RECOVER_FAILOVER;
}

ax_header ax_session_header(const ax_remote_session *session);

/* Checks an OpenResponse, gives it its public form, and binds the layouts that it lists, unless `table` is
 * NULL. */
AX_MUST_CHECK ax_status ax_session_examine(ax_result *opened, ax_layout_table *table, ax_error *error);

/* Makes an OpenResponse that has been examined the session's own. `opened` gets the former one, to be freed.
 */
void ax_session_adopt(ax_remote_session *session, ax_result *opened);

/* Whether the server no longer has the session. One that somebody has closed does not count: it is meant to
 * stay so. */
bool ax_session_is_lost(const ax_error *error);

/* Whether a recovery may cure this failure. */
bool ax_session_may_recover(const ax_remote_session *session, const ax_error *error);

#endif
