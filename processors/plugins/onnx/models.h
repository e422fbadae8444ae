/* ONNX Runtime, and the models in the operator's folder. All are loaded at the start and then never change,
 * so sessions share them with no lock, and no client can make the server open a file. */
#ifndef AX_PLUGINS_ONNX_MODELS_H
#define AX_PLUGINS_ONNX_MODELS_H

#include <onnxruntime_c_api.h>

#include "api/axdsp_stage.h"

enum {
    AX_ONNX_MOST_RANK = 8,
    AX_ONNX_MOST_PORTS = 64, /* inputs of a model, and outputs */
    AX_ONNX_FREE = -1,       /* a length that the model leaves open */
    AX_ONNX_BATCH = -2,      /* the same, where its name says that it counts a batch */
};

typedef struct {
    size_t rank;
    int64_t lengths[AX_ONNX_MOST_RANK];
} ax_onnx_shape;

/* An input or an output of a model. */
typedef struct {
    char *name;
    ONNXTensorElementDataType type; /* undefined for anything but a tensor */
    ax_onnx_shape shape;
} ax_onnx_port;

typedef struct {
    size_t count;
    ax_onnx_port items[AX_ONNX_MOST_PORTS];
} ax_onnx_ports;

typedef struct {
    char name[256];
    char fault[320]; /* why it cannot be used; "" if it can */
    char fingerprint[360];
    size_t bytes;
    OrtSession *session;
    ax_onnx_ports inputs, outputs;
} ax_onnx_model;

typedef struct {
    const OrtApi *ort;
    OrtEnv *environment;
    OrtAllocator *allocator;
    OrtMemoryInfo *memory;
    size_t model_count;
    ax_onnx_model *models;
} ax_onnx_store;

/* The plug-in's `load` and `unload`. Its context is an ax_onnx_store. */
void *ax_onnx_load(const axdsp_stage_api *api, axdsp_stage_call *call);
void ax_onnx_unload(void *context);

/* The model that the stage's settings name. Fails, returning NULL, if it is missing or damaged. */
const ax_onnx_model *ax_onnx_require_model(const axdsp_stage_api *api, axdsp_stage_call *call);

/* Adds to the string in `text`, as far as it fits. */
void ax_onnx_append(char *text, size_t size, const char *format, ...) AXDSP_STAGE_PRINTF(3);

#endif
