/* The table of gRPC methods. */
#include "grpc/methods.h"

#include <string.h>

#include "grpc/health.h"
#include "grpc/reflection.h"

/* The numbers are the fields of StreamRequest. */
static const ax_method methods[] = {
    {"/" AX_SIGNAL_SERVICE "/Stream", AX_METHOD_STREAM, AX_JOB_STREAM},
    {"/" AX_SIGNAL_SERVICE "/Open", AX_METHOD_UNARY, 1},
    {"/" AX_SIGNAL_SERVICE "/Process", AX_METHOD_UNARY, 2},
    {"/" AX_SIGNAL_SERVICE "/Update", AX_METHOD_UNARY, 3},
    {"/" AX_SIGNAL_SERVICE "/Reset", AX_METHOD_UNARY, 4},
    {"/" AX_SIGNAL_SERVICE "/Snapshot", AX_METHOD_UNARY, 5},
    {"/" AX_SIGNAL_SERVICE "/ReadState", AX_METHOD_UNARY, 6},
    {"/" AX_SIGNAL_SERVICE "/LoadState", AX_METHOD_UNARY, 7},
    {"/" AX_SIGNAL_SERVICE "/Ping", AX_METHOD_UNARY, 8},
    {"/" AX_SIGNAL_SERVICE "/CloseSession", AX_METHOD_UNARY, 9},
    {"/" AX_SIGNAL_SERVICE "/Check", AX_METHOD_UNARY, 10},
    {"/" AX_SIGNAL_SERVICE "/ListProcessors", AX_METHOD_UNARY, 11},
    {"/" AX_SIGNAL_SERVICE "/GetServerInfo", AX_METHOD_UNARY, 12},
    {"/grpc.health.v1.Health/Check", AX_METHOD_UNARY, .local_service = ax_health_check},
    {"/grpc.health.v1.Health/Watch", AX_METHOD_WATCH, .local_service = ax_health_watch},
    {"/grpc.reflection.v1.ServerReflection/ServerReflectionInfo", AX_METHOD_STREAM,
     .local_service = ax_reflection_answer},
    {"/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo", AX_METHOD_STREAM,
     .local_service = ax_reflection_answer},
};

const ax_method *ax_method_find(const char *path)
{
    for (size_t i = 0; i < AX_COUNT(methods); i++) {
        if (strcmp(path, methods[i].path) == 0)
            return &methods[i];
    }
    return NULL;
}
