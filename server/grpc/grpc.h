/* The front end that speaks gRPC over HTTP/2. */
#ifndef AX_GRPC_GRPC_H
#define AX_GRPC_GRPC_H

#include "net/link.h"

extern const ax_front_end ax_grpc_front_end;

#endif
