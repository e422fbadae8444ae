/* The methods that the server offers over gRPC. */
#ifndef AX_GRPC_METHODS_H
#define AX_GRPC_METHODS_H

#include "net/conversation.h"

#define AX_SIGNAL_SERVICE "axdsp.v1.SignalService"

typedef struct {
    const char *path;
    enum {
        AX_METHOD_UNARY,
        AX_METHOD_STREAM, /* one reply for each request */
        AX_METHOD_WATCH,  /* one request, and replies until the caller leaves */
    } shape;
    int field;                       /* for the dispatcher, as in ax_job */
    ax_local_service *local_service; /* or this in its place */
} ax_method;

/* NULL if there is none. */
const ax_method *ax_method_find(const char *path);

#endif
