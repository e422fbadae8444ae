/* The front of the admin port: /healthz, /readyz, /metrics and the status page, over HTTP/1.1. */
#ifndef AX_FRONTS_ADMIN_ADMIN_H
#define AX_FRONTS_ADMIN_ADMIN_H

#include "net/link.h"

extern const ax_front ax_admin_front;

#endif
