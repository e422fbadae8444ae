/* The URLs that servers listen on and clients dial: tcp://HOST:PORT, tls+tcp://HOST:PORT and ipc://PATH. */
#ifndef AX_LINK_URL_H
#define AX_LINK_URL_H

#include <stdbool.h>
#include <stdint.h>

#include "base/status.h"

typedef struct {
    bool is_ipc, is_tls;
    char host[256]; /* an IPv6 address has no brackets here; for ipc, the path */
    uint16_t port;
} ax_url;

typedef enum {
    AX_URL_TO_DIAL,
    AX_URL_TO_LISTEN, /* the port may be 0, which picks a free one */
} ax_url_use;

/* A failure is INVALID_ARGUMENT, and quotes the text. */
AX_MUST_CHECK ax_status ax_url_parse(const char *text, ax_url_use use, ax_url *url, ax_error *error);

/* The same for a bare HOST:PORT. */
AX_MUST_CHECK ax_status ax_url_parse_host_and_port(const char *text, ax_url_use use, ax_url *url,
                                                   ax_error *error);

/* Whether only this machine can reach it. No name but localhost counts: what others resolve to can change. */
bool ax_url_is_local(const ax_url *url);

typedef struct {
    char text[288];
} ax_url_text;

/* The URL in full. `scheme`, such as "http", takes the place of its own unless it is NULL. */
ax_url_text ax_url_format(const ax_url *url, const char *scheme);

#endif
