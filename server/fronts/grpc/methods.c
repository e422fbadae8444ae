/* The table of gRPC methods. */
#include "fronts/grpc/methods.h"

#include <string.h>

#include "fronts/grpc/grpc_health.h"
#include "fronts/grpc/reflection.h"

static const ax_method methods[] = {
    {"/" AX_SIGNAL_SERVICE "/Stream", AX_METHOD_STREAM, AX_CALL_NONE},
    {"/" AX_SIGNAL_SERVICE "/Open", AX_METHOD_UNARY, AX_CALL_OPEN},
    {"/" AX_SIGNAL_SERVICE "/Process", AX_METHOD_UNARY, AX_CALL_PROCESS},
    {"/" AX_SIGNAL_SERVICE "/Update", AX_METHOD_UNARY, AX_CALL_UPDATE},
    {"/" AX_SIGNAL_SERVICE "/Reset", AX_METHOD_UNARY, AX_CALL_RESET},
    {"/" AX_SIGNAL_SERVICE "/Snapshot", AX_METHOD_UNARY, AX_CALL_SNAPSHOT},
    {"/" AX_SIGNAL_SERVICE "/ReadState", AX_METHOD_UNARY, AX_CALL_READ_STATE},
    {"/" AX_SIGNAL_SERVICE "/LoadState", AX_METHOD_UNARY, AX_CALL_LOAD_STATE},
    {"/" AX_SIGNAL_SERVICE "/Finish", AX_METHOD_UNARY, AX_CALL_FINISH},
    {"/" AX_SIGNAL_SERVICE "/Fit", AX_METHOD_UNARY, AX_CALL_FIT},
    {"/" AX_SIGNAL_SERVICE "/ReadCalibration", AX_METHOD_UNARY, AX_CALL_READ_CALIBRATION},
    {"/" AX_SIGNAL_SERVICE "/LoadCalibration", AX_METHOD_UNARY, AX_CALL_LOAD_CALIBRATION},
    {"/" AX_SIGNAL_SERVICE "/Ping", AX_METHOD_UNARY, AX_CALL_PING},
    {"/" AX_SIGNAL_SERVICE "/CloseSession", AX_METHOD_UNARY, AX_CALL_CLOSE},
    {"/" AX_SIGNAL_SERVICE "/Check", AX_METHOD_UNARY, AX_CALL_CHECK},
    {"/" AX_SIGNAL_SERVICE "/ListProcessors", AX_METHOD_UNARY, AX_CALL_LIST_PROCESSORS},
    {"/" AX_SIGNAL_SERVICE "/GetServerInfo", AX_METHOD_UNARY, AX_CALL_GET_SERVER_INFO},
    {"/" AX_SIGNAL_SERVICE "/ListSessions", AX_METHOD_UNARY, AX_CALL_LIST_SESSIONS},
    {"/" AX_SIGNAL_SERVICE "/Subscribe", AX_METHOD_UNARY, AX_CALL_SUBSCRIBE},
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
