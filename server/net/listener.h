/* One address on which the server accepts connections. */
#ifndef AX_NET_LISTENER_H
#define AX_NET_LISTENER_H

#include <pthread.h>

#include "net/connection.h"

enum {
    AX_MAX_URL = 320
};

/* Start cleared. */
typedef struct {
    char url[AX_MAX_URL]; /* with the port that was bound */
    bool is_ipc;
    ax_connections *connections;
    nng_stream_listener *socket;
    nng_aio *accept;

    pthread_mutex_t mutex;
    ax_tls_context *tls;
    bool is_resting, is_closed;
} ax_listener;

/* Splits HOST:PORT, whose host may be an IPv6 address in brackets, and gives the length of the host. */
AX_MUST_CHECK ax_status ax_address_split(const char *address, int *host_length, ax_error *error);

/* Call ax_listener_close whatever the result. */
AX_MUST_CHECK ax_status ax_listener_open(ax_listener *listener, const char *url, const ax_config *config,
                                         ax_connections *connections, ax_error *error);

/* Reads the TLS files again, if it uses them. */
AX_MUST_CHECK ax_status ax_listener_reload(ax_listener *listener, const ax_config *config, ax_error *error);

void ax_listener_close(ax_listener *listener);

#endif
