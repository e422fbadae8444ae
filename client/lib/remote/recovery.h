/* Carries a session over the loss of its connection or its server. */
#ifndef AX_CLIENT_REMOTE_RECOVERY_H
#define AX_CLIENT_REMOTE_RECOVERY_H

#include "remote/session_state.h"

/* Runs `attempt` again after each failure that a recovery cures, until the recovery timeout. */
AX_MUST_CHECK ax_status ax_session_persist(ax_remote_session *session, ax_attempt *attempt, void *context,
                                           ax_error *error);

#endif
