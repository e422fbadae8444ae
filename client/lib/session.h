/* A session, as its four files share it: session.c opens and ends it, stream.c sends and receives,
 * checkpoint.c keeps what a failover needs, and recovery.c uses that. */
#ifndef AX_CLIENT_SESSION_H
#define AX_CLIENT_SESSION_H

#include "client.h"
#include "request_log.h"
#include "snapshot.h"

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

struct axdsp_session {
    ax_channel channel;
    ax_result opened; /* the last OpenResponse, which gives the id and the epoch */
    axdsp_session_info info;
    axdsp_session_options options;

    uint64_t next_sequence;
    uint64_t acknowledged;
    ax_request_log pending; /* sent, or waiting for a connection; dropped ones come first */
    ax_request_log spare;   /* to be used again, so that a steady stream allocates nothing */
    ax_layout_table request_layouts, reply_layouts;
    ax_result result;  /* the caller's */
    ax_snapshot saved; /* the caller's too */

    ax_checkpoint checkpoint;
    uint64_t has_run_below; /* as a resume found: pending requests with lower numbers have taken effect */
    bool is_resuming;       /* the outcome of a resume with this open_id is not known */
    uint8_t resume_id[AX_OPEN_ID_BYTES];
    bool is_gone; /* it is on no server, and can only be restored */
};

static inline bool ax_session_has_failover(const axdsp_session *session)
{
    return session->channel.client->options.recovery == AXDSP_RECOVER_FAILOVER;
}

/* session.c */

ax_header ax_session_header(const axdsp_session *session);

/* Makes an OpenResponse the session's own. `opened` gets the former one, to be freed. */
void ax_session_adopt(axdsp_session *session, ax_result *opened);

/* Binds the layouts that an OpenResponse lists. */
AX_MUST_CHECK ax_status ax_bind_output_layouts(ax_result *opened, ax_layout_table *table, ax_error *error);

/* stream.c */

/* Fails unless there is a session, with no request pending. */
AX_MUST_CHECK ax_status ax_session_require_idle(const axdsp_session *session, ax_error *error);

/* checkpoint.c. These do nothing without failover. */

/* Takes over a request that has been answered. Without failover it becomes spare. */
void ax_checkpoint_record(axdsp_session *session, ax_packed_request *request);

/* Starts to fetch a snapshot if one is due. */
void ax_checkpoint_advance(axdsp_session *session);

/* Looks at a frame that answers no pending request, and consumes it. */
void ax_checkpoint_take_frame(axdsp_session *session, uint32_t id, ax_bytes body);

/* With no request pending, waits until a fetch has ended. */
AX_MUST_CHECK ax_status ax_checkpoint_settle(axdsp_session *session, double deadline, ax_error *error);

/* Gives up a fetch. */
void ax_checkpoint_interrupt(ax_checkpoint *checkpoint);

/* Takes a snapshot at once, and skips the replies to any pending requests. */
AX_MUST_CHECK ax_status ax_checkpoint_take(axdsp_session *session, ax_error *error);

/* Fails while the log is past its bound because snapshots fail. */
AX_MUST_CHECK ax_status ax_checkpoint_admit(axdsp_session *session, ax_error *error);

void ax_checkpoint_free(ax_checkpoint *checkpoint);

/* recovery.c */

/* Whether a recovery may cure this failure. */
bool ax_session_may_recover(const axdsp_session *session, const ax_error *error);

/* Runs `attempt` again after each failure that a recovery cures, until the recovery timeout. */
AX_MUST_CHECK ax_status ax_session_persist(axdsp_session *session, ax_attempt *attempt, void *context,
                                           ax_error *error);

#endif
