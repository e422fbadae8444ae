/* A socket to a server, and whether its host is still there. */
#ifndef AX_CLIENT_REMOTE_DIAL_H
#define AX_CLIENT_REMOTE_DIAL_H

#include "common/forks.h"
#include "link/url.h"

typedef struct {
    const char *text; /* as the caller wrote it */
    ax_url url;
} ax_address;

#define AX_RECEIVE_SECONDS 0.05

/* Gives a connected socket, within `seconds` of finding the host's addresses. It blocks unless a call says
 * MSG_DONTWAIT, and a receive does so for about AX_RECEIVE_SECONDS at most. Failure is UNAVAILABLE. */
AX_MUST_CHECK ax_status ax_dial(const ax_address *address, double seconds, ax_descriptor *descriptor,
                                ax_error *error);

/* Makes the system probe a quiet TCP connection every second. The peer's system answers, however busy or
 * frozen its program is, so a slow request is never taken for a lost host. */
void ax_socket_watch_host(int descriptor);

/* Whether the host of a watched socket has acknowledged nothing for about two seconds, though it was asked
 * to. */
bool ax_socket_host_is_silent(int descriptor);

#endif
