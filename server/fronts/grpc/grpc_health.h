/* The standard service grpc.health.v1.Health, which needs no token. */
#ifndef AX_FRONTS_GRPC_GRPC_HEALTH_H
#define AX_FRONTS_GRPC_GRPC_HEALTH_H

#include "net/conversation.h"

#define AX_SIGNAL_SERVICE "axdsp.v1.SignalService"

ax_local_service ax_health_check, ax_health_watch;

/* Whether this is a Watch call that is owed another reply. */
bool ax_health_has_changed(const ax_conversation *conversation);

#endif
