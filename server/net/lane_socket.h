/* The listening socket of a --lane. nng keeps its descriptors to itself, and a lane needs its own. */
#ifndef AX_NET_LANE_SOCKET_H
#define AX_NET_LANE_SOCKET_H

#include <stddef.h>

#include "link/url.h"

/* Stores the port that was bound in `url`. */
AX_MUST_CHECK ax_status ax_lane_socket_listen(ax_url *url, int *listening, ax_error *error);

typedef struct {
    int descriptor;
    int alarm; /* an eventfd, by which other threads wake the lane */
} ax_lane_socket;

/* Waits for a connection, and names its peer. Returns 0 or an errno. */
AX_MUST_CHECK int ax_lane_socket_accept(int listening, ax_lane_socket *accepted, char *peer,
                                        size_t peer_size);

/* Makes ax_lane_socket_accept fail from now on, on any thread, and removes an ipc socket's file. */
void ax_lane_socket_stop(const ax_url *url, int listening);

#endif
