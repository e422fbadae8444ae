/* Keeps a forked child from using, or holding on to, what belongs to its parent. */
#ifndef AX_CLIENT_COMMON_FORKS_H
#define AX_CLIENT_COMMON_FORKS_H

#include "base/status.h"

/* Call this before anything else here. Further calls do nothing. */
AX_MUST_CHECK ax_status ax_fork_watch(ax_error *error);

/* A number that differs in a child from that in its parent. Unlike getpid, it costs no system call. */
unsigned ax_fork_generation(void);

/* The one lock for what a client's threads share. A fork waits for it, so a child never finds it taken. Hold
 * it briefly. */
void ax_fork_lock(void);
void ax_fork_unlock(void);

/* A file descriptor that a fork closes in the child, where `number` becomes -1. It must not move. */
typedef struct ax_descriptor {
    int number;
    struct ax_descriptor *next, **link;
} ax_descriptor;

/* Takes over `number`. Hold the lock from before it is opened, so that no fork comes in between. */
void ax_descriptor_adopt(ax_descriptor *descriptor, int number);

/* Takes the lock itself. Does nothing to one that is zeroed or closed already. */
void ax_descriptor_close(ax_descriptor *descriptor);

#endif
