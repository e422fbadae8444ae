/* The front that speaks gRPC over HTTP/2. */
#ifndef AX_FRONTS_GRPC_GRPC_H
#define AX_FRONTS_GRPC_GRPC_H

#include "net/link.h"

extern const ax_front ax_grpc_front;

#endif
