/* The function that serves each call. Each encodes the request's reply, or fails. */
#ifndef AX_SERVICE_SERVE_H
#define AX_SERVICE_SERVE_H

#include "service/server_request.h"

typedef ax_status ax_serve(ax_server_request *request);

ax_serve ax_serve_open;
ax_serve ax_serve_change; /* the numbered calls */
ax_serve ax_serve_snapshot, ax_serve_read, ax_serve_ping, ax_serve_close;
ax_serve ax_serve_question; /* the calls that need no session */
ax_serve ax_serve_list_sessions;
ax_serve ax_serve_subscribe; /* it may set the request's `holder` instead */

#endif
