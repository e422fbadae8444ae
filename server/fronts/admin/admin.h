/* The admin port: /healthz, /readyz, /metrics and the status page, on nng's HTTP server. */
#ifndef AX_FRONTS_ADMIN_ADMIN_H
#define AX_FRONTS_ADMIN_ADMIN_H

#include "service/service.h"

typedef struct ax_admin ax_admin;

/* Listens on config->admin. Returns NULL on failure. */
AX_MUST_CHECK ax_admin *ax_admin_start(const ax_config *config, ax_service *service, ax_error *error);

/* With the port that was bound. */
const char *ax_admin_url(const ax_admin *admin);

/* Once this returns, the service is not used again. Accepts NULL. */
void ax_admin_stop(ax_admin *admin);

#endif
