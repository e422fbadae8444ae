/* Keeps what a failover needs. Without failover, these do nothing. */
#ifndef AX_CLIENT_REMOTE_CHECKPOINT_H
#define AX_CLIENT_REMOTE_CHECKPOINT_H

#include "remote/session_state.h"

/* Takes over a request that has been answered. Without failover it becomes spare. */
void ax_checkpoint_record(ax_remote_session *session, ax_packed_request *request);

/* Starts to fetch a snapshot if one is due. */
void ax_checkpoint_advance(ax_remote_session *session);

/* Looks at a frame that answers no pending request, and consumes it. */
void ax_checkpoint_take_frame(ax_remote_session *session, uint32_t id, ax_bytes body);

/* With no request pending, waits until a fetch has ended. */
AX_MUST_CHECK ax_status ax_checkpoint_settle(ax_remote_session *session, double deadline, ax_error *error);

/* Gives up a fetch. */
void ax_checkpoint_interrupt(ax_checkpoint *checkpoint);

/* Takes a snapshot at once, and skips the replies to any pending requests. */
AX_MUST_CHECK ax_status ax_checkpoint_take(ax_remote_session *session, ax_error *error);

/* Fails while the log is past its bound because snapshots fail. */
AX_MUST_CHECK ax_status ax_checkpoint_admit(ax_remote_session *session, ax_error *error);

void ax_checkpoint_free(ax_checkpoint *checkpoint);

#endif
