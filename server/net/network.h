/* The data port and the admin port. Only the main thread calls these, in the order given. */
#ifndef AX_NET_NETWORK_H
#define AX_NET_NETWORK_H

#include "base/status.h"
#include "config.h"
#include "dispatch.h"

typedef struct ax_network ax_network;

/* Opens the admin port, if any, and every listener. Then prints "admin on URL" and, for each listener,
 * "listening on URL" to standard output. Both arguments outlive the network. It starts threads, so block
 * signals first. */
AX_MUST_CHECK ax_status ax_network_start(const ax_config *config, ax_dispatcher *dispatcher,
                                         ax_network **network, ax_error *error);

/* Reads the TLS files again, for later connections. After a failure the old ones stay in use. */
AX_MUST_CHECK ax_status ax_network_reload(ax_network *network, ax_error *error);

/* Tells those who watch gRPC's health service that the dispatcher has begun to drain. Connections are still
 * accepted and served, so that clients can fetch their snapshots. */
void ax_network_drain(ax_network *network);

/* Closes the listeners, gives connections a moment to take their last replies, closes them, waits for
 * the dispatcher to answer all that it was given, and frees the network. Stop the dispatcher afterwards.
 * Accepts NULL. */
void ax_network_stop(ax_network *network);

#endif
