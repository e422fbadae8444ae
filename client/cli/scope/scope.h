/* The scope: a page on loopback that shows a named session, served by threads of its own. */
#ifndef AX_CLI_SCOPE_SCOPE_H
#define AX_CLI_SCOPE_SCOPE_H

#include <axdsp.h>

#include "base/status.h"

typedef struct ax_scope ax_scope;

/* Prints the page's address on standard output. The client and the name are the scope's until it is stopped.
 * A port of 0 means any that is free. */
AX_MUST_CHECK ax_status ax_scope_start(axdsp_client *client, const char *name, unsigned port,
                                       ax_scope **scope, ax_error *error);

/* Accepts NULL. */
void ax_scope_stop(ax_scope *scope);

#endif
