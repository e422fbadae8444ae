/* Waiting until a time of ax_clock_seconds, where INFINITY is never. */
#ifndef AX_CLIENT_REMOTE_DEADLINE_H
#define AX_CLIENT_REMOTE_DEADLINE_H

#include "base/clock.h"

/* Waits for poll's `events` on a descriptor, or with -1 only for the deadline. Returns the events that came,
 * or 0 once the deadline has passed. It looks at least once, and goes on after a signal. */
int ax_wait_until(int descriptor, short events, double deadline);

#endif
