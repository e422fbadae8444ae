/* The table of gRPC methods. */
#include "grpc/methods.h"

#include <string.h>

#include "axdsp/v1/service.pb.h"
#include "grpc/health.h"
#include "grpc/reflection.h"

static const ax_method methods[] = {
    {"/" AX_SIGNAL_SERVICE "/Stream", AX_METHOD_STREAM, AX_JOB_STREAM},
    {"/" AX_SIGNAL_SERVICE "/Open", AX_METHOD_UNARY, axdsp_v1_StreamRequest_open_tag},
    {"/" AX_SIGNAL_SERVICE "/Process", AX_METHOD_UNARY, axdsp_v1_StreamRequest_process_tag},
    {"/" AX_SIGNAL_SERVICE "/Update", AX_METHOD_UNARY, axdsp_v1_StreamRequest_update_tag},
    {"/" AX_SIGNAL_SERVICE "/Reset", AX_METHOD_UNARY, axdsp_v1_StreamRequest_reset_tag},
    {"/" AX_SIGNAL_SERVICE "/Snapshot", AX_METHOD_UNARY, axdsp_v1_StreamRequest_snapshot_tag},
    {"/" AX_SIGNAL_SERVICE "/ReadState", AX_METHOD_UNARY, axdsp_v1_StreamRequest_read_state_tag},
    {"/" AX_SIGNAL_SERVICE "/LoadState", AX_METHOD_UNARY, axdsp_v1_StreamRequest_load_state_tag},
    {"/" AX_SIGNAL_SERVICE "/Ping", AX_METHOD_UNARY, axdsp_v1_StreamRequest_ping_tag},
    {"/" AX_SIGNAL_SERVICE "/CloseSession", AX_METHOD_UNARY, axdsp_v1_StreamRequest_close_tag},
    {"/" AX_SIGNAL_SERVICE "/Check", AX_METHOD_UNARY, axdsp_v1_StreamRequest_check_tag},
    {"/" AX_SIGNAL_SERVICE "/ListProcessors", AX_METHOD_UNARY, axdsp_v1_StreamRequest_list_processors_tag},
    {"/" AX_SIGNAL_SERVICE "/GetServerInfo", AX_METHOD_UNARY, axdsp_v1_StreamRequest_get_server_info_tag},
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
