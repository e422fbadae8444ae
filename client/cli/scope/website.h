/* Serves the scope's page and its WebSocket on loopback, to whoever knows the secret in their address. */
#ifndef AX_CLI_SCOPE_WEBSITE_H
#define AX_CLI_SCOPE_WEBSITE_H

#include <nng/nng.h>
/* This one needs nng.h before it. */
#include <nng/supplemental/http/http.h>

#include "base/status.h"

/* Start with a zeroed one. */
typedef struct {
    nng_http_server *server;
    nng_stream_listener *sockets; /* accept from it, and then ask ax_website_admits */
    char address[80];             /* of the page */
} ax_website;

/* A port of 0 means any that is free. Close the website after a failure too. */
AX_MUST_CHECK ax_status ax_website_open(ax_website *website, unsigned port, ax_error *error);
void ax_website_close(ax_website *website);

/* Whether a WebSocket was opened by the page itself. */
bool ax_website_admits(nng_stream *socket);

#endif
