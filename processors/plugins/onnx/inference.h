/* A model as one stage uses it: which of its inputs and outputs are the signal and the state, and their
 * shapes for one row. */
#ifndef AX_PLUGINS_ONNX_INFERENCE_H
#define AX_PLUGINS_ONNX_INFERENCE_H

#include "plugins/onnx/models.h"

typedef struct {
    const ax_onnx_port *port;
    ax_onnx_shape shape; /* with every length known */
    size_t count, bytes;
} ax_onnx_tensor;

/* The first input is the signal, and the others are state. Output i - 1 gives the next value of input i. */
typedef struct {
    const ax_onnx_store *store;
    const ax_onnx_model *model;
    size_t input_count, output_count;
    ax_onnx_tensor inputs[AX_ONNX_MOST_PORTS], outputs[AX_ONNX_MOST_PORTS];
    size_t result; /* the output that is emitted, which may be state too */
} ax_onnx_network;

/* The runtime's views of a network's tensors, and their memory, for one callback. */
typedef struct {
    const char *input_names[AX_ONNX_MOST_PORTS], *output_names[AX_ONNX_MOST_PORTS];
    void *input_data[AX_ONNX_MOST_PORTS], *output_data[AX_ONNX_MOST_PORTS];
    OrtValue *inputs[AX_ONNX_MOST_PORTS], *outputs[AX_ONNX_MOST_PORTS];
} ax_onnx_step;

/* Each of these gives false if the stage has failed. */

/* Fills a zeroed network from the settings, all but its shapes. */
bool ax_onnx_choose_ports(const axdsp_stage_api *api, axdsp_stage_call *call, ax_onnx_network *network);

/* Fits rows of this layout to the model's input, and runs it once to learn the shapes of its outputs. */
bool ax_onnx_fit_shapes(const axdsp_stage_api *api, axdsp_stage_call *call, ax_onnx_network *network,
                        const axdsp_stage_layout *in);

/* Prepares a step, with zeros for its inputs. End it whatever the result. */
bool ax_onnx_begin_step(const axdsp_stage_api *api, axdsp_stage_call *call, const ax_onnx_network *network,
                        ax_onnx_step *step);
bool ax_onnx_run_step(const axdsp_stage_api *api, axdsp_stage_call *call, const ax_onnx_network *network,
                      ax_onnx_step *step);
void ax_onnx_end_step(const ax_onnx_network *network, ax_onnx_step *step);

/* Gives 0 for a type that a stage cannot hold. */
axdsp_stage_dtype ax_onnx_dtype(const ax_onnx_port *port);

#endif
