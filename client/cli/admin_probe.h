/* Asks a server's admin port whether it is ready, which needs neither TLS nor a token. */
#ifndef AX_CLI_ADMIN_PROBE_H
#define AX_CLI_ADMIN_PROBE_H

#include "base/status.h"

/* `address` is HOST:PORT, as for the server's --admin. */
AX_MUST_CHECK ax_status ax_probe_admin(const char *address, double timeout_seconds, ax_error *error);

#endif
