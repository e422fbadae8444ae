/* The standard service grpc.health.v1.Health, which needs no token. */
#ifndef AX_GRPC_HEALTH_H
#define AX_GRPC_HEALTH_H

#include "grpc/call.h"

ax_local_service ax_health_check, ax_health_watch;

/* Whether this is a Watch call that is owed another reply. */
bool ax_health_has_changed(const ax_grpc_call *call);

#endif
