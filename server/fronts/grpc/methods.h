/* The methods that the server offers over gRPC. */
#ifndef AX_FRONTS_GRPC_METHODS_H
#define AX_FRONTS_GRPC_METHODS_H

#include "net/conversation.h"

typedef struct {
    const char *path;
    enum {
        AX_METHOD_UNARY,
        AX_METHOD_STREAM, /* one reply for each request */
        AX_METHOD_WATCH,  /* one request, and replies until the caller leaves */
    } shape;
    ax_call unary;                   /* as in ax_server_request */
    ax_local_service *local_service; /* or this in its place */
} ax_method;

/* NULL if there is none. */
const ax_method *ax_method_find(const char *path);

#endif
