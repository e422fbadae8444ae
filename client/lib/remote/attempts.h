/* Tries something on one replica after another. */
#ifndef AX_CLIENT_REMOTE_ATTEMPTS_H
#define AX_CLIENT_REMOTE_ATTEMPTS_H

#include "remote/channel.h"

/* Whether another attempt, here or on another replica, may succeed. */
bool ax_failure_may_pass(const ax_error *error);

/* Connects the channel to each replica in turn, from position `first`, and calls `attempt` there, until that
 * succeeds or fails for good. Replicas that have lately not answered come last. It goes round again, with
 * back-off, until `deadline`, which may have passed already. `attempt` may be NULL. */
typedef ax_status ax_attempt(void *context, ax_error *error);
AX_MUST_CHECK ax_status ax_try_replicas(ax_channel *channel, size_t first, double deadline,
                                        ax_attempt *attempt, void *context, ax_error *error);

#endif
