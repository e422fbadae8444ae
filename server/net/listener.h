/* One address on which the server accepts connections. */
#ifndef AX_NET_LISTENER_H
#define AX_NET_LISTENER_H

#include "link/url.h"
#include "net/lane.h"
#include "net/stream_link.h"

typedef struct {
    /* Set by the caller, who clears the rest. */
    ax_service *service;
    ax_links *links;
    ax_server_port port;
    const ax_front *const *fronts;
    ax_lane_places *lanes; /* NULL for an ordinary listener */

    ax_url url; /* with the port that was bound */

    /* An ordinary listener's. */
    nng_stream_listener *socket;
    nng_aio *accept;
    bool is_resting;

    /* A lane listener's. */
    int descriptor;
    pthread_t thread;
    bool has_thread;

    pthread_mutex_t mutex;
    ax_tls_context *tls;
    bool is_closed;
} ax_listener;

/* `address` is a URL, or HOST:PORT for the admin port. Call ax_listener_close whatever the result. */
AX_MUST_CHECK ax_status ax_listener_open(ax_listener *listener, const char *address, ax_error *error);

/* Reads the TLS files again, if it uses them. */
AX_MUST_CHECK ax_status ax_listener_reload(ax_listener *listener, ax_error *error);

void ax_listener_close(ax_listener *listener);

#endif
