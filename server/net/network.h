/* The server's listeners. Only the main thread calls these, in the order given. */
#ifndef AX_NET_NETWORK_H
#define AX_NET_NETWORK_H

#include "net/link.h"

typedef struct ax_network ax_network;

/* What the clients of each port may speak. Each list ends with NULL. */
typedef struct {
    const ax_front *const *data, *const *admin;
} ax_fronts;

/* Opens every listener, and the admin port if there is one. Then prints "admin on URL" and, for each
 * listener, "listening on URL" to standard output. The service and the fronts outlive the network. It starts
 * threads, so block signals first. */
AX_MUST_CHECK ax_status ax_network_start(ax_service *service, ax_fronts fronts, ax_network **network,
                                         ax_error *error);

/* Reads the TLS files again, for later connections. After a failure the old ones stay in use. */
AX_MUST_CHECK ax_status ax_network_reload(ax_network *network, ax_error *error);

/* Tells those who watch gRPC's health service that the service has begun to drain. Connections are still
 * accepted and served, so that clients can fetch their snapshots. */
void ax_network_drain(ax_network *network);

/* Closes the listeners, gives connections a moment to take their last replies, closes them, waits for
 * the service to answer all that it was given, and frees the network. Stop the service afterwards.
 * Accepts NULL. */
void ax_network_stop(ax_network *network);

#endif
