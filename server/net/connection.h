/* The server's connections: links that run on nng streams, and the sweeper that holds them to their
 * deadlines. */
#ifndef AX_NET_CONNECTION_H
#define AX_NET_CONNECTION_H

#include <nng/nng.h>

#include "dispatch.h"
#include "link/tls.h"

typedef struct ax_connections ax_connections;

/* Starts the sweeper. Returns NULL on failure. */
AX_MUST_CHECK ax_connections *ax_connections_new(const ax_config *config, ax_dispatcher *dispatcher,
                                                 ax_error *error);

/* Serves a stream, or closes it if a limit forbids that. Takes the stream over. `tls` may be NULL. */
void ax_connections_adopt(ax_connections *all, nng_stream *stream, bool is_ipc, ax_tls_context *tls);

/* Runs the sweeper now, rather than at its next turn. */
void ax_connections_sweep(ax_connections *all);

/* Lets each connection finish, for a short while, then closes the rest and waits for their jobs. Nothing
 * may be adopted any more. Accepts NULL. */
void ax_connections_free(ax_connections *all);

#endif
