/* The transport of --lane listeners: a socket with a thread of its own, which reads a request, runs it and
 * writes the reply with no hand-over. */
#ifndef AX_NET_LANE_H
#define AX_NET_LANE_H

#include "net/lane_places.h"
#include "net/lane_socket.h"
#include "net/links.h"

/* Serves a socket, and takes it over. Past --max-lanes, its first request is answered
 * with an error and it is closed. `link` has what the listener knows of it, and `tls` may be NULL. */
void ax_lane_adopt(ax_links *all, ax_lane_places *places, ax_link link, ax_lane_socket socket,
                   ax_tls_context *tls);

#endif
