/* The standard service ServerReflection, whose versions v1 and v1alpha have the same messages. */
#ifndef AX_FRONTS_GRPC_REFLECTION_H
#define AX_FRONTS_GRPC_REFLECTION_H

#include "net/conversation.h"

ax_local_service ax_reflection_answer;

#endif
