/* A server's URL, and a socket to it. */
#ifndef AX_CLIENT_ADDRESS_H
#define AX_CLIENT_ADDRESS_H

#include <stdbool.h>

#include "base/arena.h"

typedef struct {
    const char *url;
    bool is_ipc, is_tls;
    const char *host; /* or the path */
    const char *port;
} ax_address;

/* The address's text lies in the arena. */
AX_MUST_CHECK ax_status ax_address_parse(const char *url, ax_arena *arena, ax_address *address,
                                         ax_error *error);

/* A connected socket that does not block, which the caller closes. Failure is UNAVAILABLE. */
AX_MUST_CHECK ax_status ax_address_dial(const ax_address *address, double deadline, int *descriptor,
                                        ax_error *error);

#endif
