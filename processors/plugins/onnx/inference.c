/* Matches settings and layouts to a model's inputs and outputs, and runs it. */
#include "plugins/onnx/inference.h"

#include <inttypes.h>
#include <string.h>

/* Some kernels round differently at another alignment, so every tensor has this one. */
enum {
    TENSOR_ALIGNMENT = 64
};

typedef struct {
    char text[160];
} short_text;

static const struct element_type {
    ONNXTensorElementDataType type;
    axdsp_stage_dtype dtype;
    size_t size;
} element_types[] = {
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT, AXDSP_STAGE_FLOAT32, 4},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_DOUBLE, AXDSP_STAGE_FLOAT64, 8},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_INT32, AXDSP_STAGE_INT32, 4},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64, AXDSP_STAGE_INT64, 8},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_BOOL, AXDSP_STAGE_BOOL, 1},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_UNDEFINED},
};

static const struct element_type *element_type_of(const ax_onnx_port *port)
{
    const struct element_type *row = element_types;
    while (row->size && row->type != port->type)
        row++;
    return row;
}

axdsp_stage_dtype ax_onnx_dtype(const ax_onnx_port *port)
{
    return element_type_of(port)->dtype;
}

/* ---- Ports ---- */

static short_text list_ports(const ax_onnx_ports *ports)
{
    short_text list = {""};
    for (size_t i = 0; i < ports->count; i++)
        ax_onnx_append(list.text, sizeof list.text, "%s%s", i ? ", " : "", ports->items[i].name);
    return list;
}

static const ax_onnx_port *require_port(const axdsp_stage_api *api, axdsp_stage_call *call,
                                        const ax_onnx_ports *ports, const char *kind, const char *name)
{
    for (size_t i = 0; i < ports->count; i++) {
        if (strcmp(ports->items[i].name, name) != 0)
            continue;
        if (!ax_onnx_dtype(&ports->items[i]))
            api->fail(call,
                      "the model's %s %s must be a tensor of float32, float64, int32, int64 or bool; its %ss "
                      "are %s",
                      kind, name, kind, list_ports(ports).text);
        return &ports->items[i];
    }
    api->fail(call, "the model has no %s called \"%.64s\"; it has %s", kind, name, list_ports(ports).text);
    return NULL;
}

/* The position of the tensor of that port, or `count`. */
static size_t position_of(const ax_onnx_tensor *tensors, size_t count, const ax_onnx_port *port)
{
    size_t position = 0;
    while (position < count && tensors[position].port != port)
        position++;
    return position;
}

/* The first port that no tensor has, or else the very first. */
static const char *first_unused(const ax_onnx_ports *ports, const ax_onnx_tensor *tensors, size_t count)
{
    for (size_t i = 0; i < ports->count; i++) {
        if (position_of(tensors, count, &ports->items[i]) == count)
            return ports->items[i].name;
    }
    return ports->count ? ports->items[0].name : "";
}

static bool choose_state(const axdsp_stage_api *api, axdsp_stage_call *call, ax_onnx_network *network)
{
    const axdsp_stage_value *pairs = api->value(call, "state"), *pair;
    const char *from;
    network->input_count = 1;
    for (size_t i = 0; (pair = api->value_item(pairs, i, &from)) && from && api->value_text(pair); i++) {
        const ax_onnx_port *input = require_port(api, call, &network->model->inputs, "input", from);
        const ax_onnx_port *output =
            require_port(api, call, &network->model->outputs, "output", api->value_text(pair));
        if (api->has_failed(call))
            return false;
        if (i + 1 == network->model->inputs.count || position_of(network->inputs, i + 1, input) <= i ||
            position_of(network->outputs, i, output) < i) {
            api->fail(call,
                      "state may name each input and output once, and must leave an input for the signal");
            return false;
        }
        network->inputs[network->input_count++].port = input;
        network->outputs[network->output_count++].port = output;
    }
    if (pairs && (pair || network->output_count == 0))
        api->fail(call, "state must pair the names of inputs with those of outputs, as in {h_in=h_out}");
    return !api->has_failed(call);
}

bool ax_onnx_choose_ports(const axdsp_stage_api *api, axdsp_stage_call *call, ax_onnx_network *network)
{
    network->store = api->context(call);
    const ax_onnx_model *model = network->model = ax_onnx_require_model(api, call);
    if (!model || !choose_state(api, call, network))
        return false;
    if (network->input_count != model->inputs.count) {
        api->fail(
            call,
            "the model has the inputs %s; pair all but the signal with outputs, as in state={h_in=h_out}",
            list_ports(&model->inputs).text);
        return false;
    }
    const char *signal = first_unused(&model->inputs, network->inputs, network->input_count);
    const ax_onnx_port *input = network->inputs[0].port =
        require_port(api, call, &model->inputs, "input", signal);
    if (input && ax_onnx_dtype(input) != AXDSP_STAGE_FLOAT32 && ax_onnx_dtype(input) != AXDSP_STAGE_FLOAT64)
        api->fail(call, "the model's input %s must be of float32 or float64", signal);
    const char *chosen = api->text(call, "output");
    const ax_onnx_port *output = require_port(
        api, call, &model->outputs, "output",
        chosen ? chosen : first_unused(&model->outputs, network->outputs, network->output_count));
    network->result = position_of(network->outputs, network->output_count, output);
    if (network->result == network->output_count)
        network->outputs[network->output_count++].port = output;
    return !api->has_failed(call);
}

/* ---- Steps ---- */

static bool succeeds(const axdsp_stage_api *api, axdsp_stage_call *call, const ax_onnx_network *network,
                     OrtStatus *status)
{
    if (!status)
        return true;
    api->fail(call, "the model %s does not run: %s", network->model->name,
              network->store->ort->GetErrorMessage(status));
    network->store->ort->ReleaseStatus(status);
    return false;
}

static bool view_tensor(const axdsp_stage_api *api, axdsp_stage_call *call, const ax_onnx_network *network,
                        const ax_onnx_tensor *tensor, void **data, OrtValue **value)
{
    char *memory = api->scratch(call, tensor->bytes / TENSOR_ALIGNMENT + 2, TENSOR_ALIGNMENT);
    if (!memory)
        return false;
    *data = memset(memory + -(uintptr_t)memory % TENSOR_ALIGNMENT, 0, tensor->bytes);
    return succeeds(api, call, network,
                    network->store->ort->CreateTensorWithDataAsOrtValue(
                        network->store->memory, *data, tensor->bytes, tensor->shape.lengths,
                        tensor->shape.rank, tensor->port->type, value));
}

bool ax_onnx_begin_step(const axdsp_stage_api *api, axdsp_stage_call *call, const ax_onnx_network *network,
                        ax_onnx_step *step)
{
    *step = (ax_onnx_step){0};
    for (size_t i = 0; i < network->input_count; i++) {
        step->input_names[i] = network->inputs[i].port->name;
        if (!view_tensor(api, call, network, &network->inputs[i], &step->input_data[i], &step->inputs[i]))
            return false;
    }
    /* While an output's shape is unknown, the runtime makes that output itself. */
    for (size_t i = 0; i < network->output_count; i++) {
        step->output_names[i] = network->outputs[i].port->name;
        if (network->outputs[i].bytes &&
            !view_tensor(api, call, network, &network->outputs[i], &step->output_data[i], &step->outputs[i]))
            return false;
    }
    return true;
}

bool ax_onnx_run_step(const axdsp_stage_api *api, axdsp_stage_call *call, const ax_onnx_network *network,
                      ax_onnx_step *step)
{
    return succeeds(api, call, network,
                    network->store->ort->Run(network->model->session, NULL, step->input_names,
                                             (const OrtValue *const *)step->inputs, network->input_count,
                                             step->output_names, network->output_count, step->outputs));
}

void ax_onnx_end_step(const ax_onnx_network *network, ax_onnx_step *step)
{
    for (size_t i = 0; i < network->input_count; i++)
        network->store->ort->ReleaseValue(step->inputs[i]);
    for (size_t i = 0; i < network->output_count; i++)
        network->store->ort->ReleaseValue(step->outputs[i]);
}

/* ---- Shapes ---- */

static short_text describe_shape(const ax_onnx_shape *shape)
{
    short_text words = {"("};
    for (size_t dim = 0; dim < shape->rank; dim++) {
        ax_onnx_append(words.text, sizeof words.text, "%s", dim ? ", " : "");
        if (shape->lengths[dim] < 0)
            ax_onnx_append(words.text, sizeof words.text, "%s",
                           shape->lengths[dim] == AX_ONNX_BATCH ? "batch" : "any");
        else
            ax_onnx_append(words.text, sizeof words.text, "%" PRId64, shape->lengths[dim]);
    }
    ax_onnx_append(words.text, sizeof words.text, ")");
    return words;
}

static short_text describe_row(const axdsp_stage_layout *in)
{
    short_text words = {"("};
    for (size_t dim = 0; dim < in->rank; dim++)
        ax_onnx_append(words.text, sizeof words.text, "%s%s %zu", dim ? ", " : "", in->names[dim],
                       in->lengths[dim]);
    ax_onnx_append(words.text, sizeof words.text, ")");
    return words;
}

/* Any length that is still open becomes 1. A size that overflows is one that no allocation grants. */
static void settle_shape(ax_onnx_tensor *tensor, ax_onnx_shape shape)
{
    bool overflows = false;
    tensor->count = 1;
    for (size_t dim = 0; dim < shape.rank; dim++) {
        shape.lengths[dim] = shape.lengths[dim] < 0 ? 1 : shape.lengths[dim];
        overflows |= __builtin_mul_overflow(tensor->count, shape.lengths[dim], &tensor->count);
    }
    if (__builtin_mul_overflow(tensor->count, element_type_of(tensor->port)->size, &tensor->bytes) ||
        overflows)
        tensor->bytes = SIZE_MAX;
    tensor->shape = shape;
}

/* Lines the dimensions up from the last, past those of length 1 on either side and the model's batch. */
static bool fit_row(ax_onnx_shape *shape, const axdsp_stage_layout *in)
{
    size_t left = in->rank;
    for (size_t dim = shape->rank; dim-- > 0;) {
        int64_t *length = &shape->lengths[dim];
        while (left > 0 && in->lengths[left - 1] == 1 && *length > 1)
            left--;
        if (left > 0 && (*length == AX_ONNX_FREE || *length == (int64_t)in->lengths[left - 1]))
            *length = (int64_t)in->lengths[--left];
        else if (*length > 1 || *length == 0)
            return false;
    }
    while (left > 0 && in->lengths[left - 1] == 1)
        left--;
    return left == 0 && in->width > 0;
}

static bool learn_shape(const axdsp_stage_api *api, axdsp_stage_call *call, const ax_onnx_network *network,
                        const OrtValue *value, ax_onnx_tensor *output)
{
    const OrtApi *ort = network->store->ort;
    OrtTensorTypeAndShapeInfo *facts = NULL;
    ax_onnx_shape shape = {0};
    bool is_known = succeeds(api, call, network, ort->GetTensorTypeAndShape(value, &facts)) &&
                    succeeds(api, call, network, ort->GetDimensionsCount(facts, &shape.rank)) &&
                    shape.rank <= AX_ONNX_MOST_RANK &&
                    succeeds(api, call, network, ort->GetDimensions(facts, shape.lengths, shape.rank));
    ort->ReleaseTensorTypeAndShapeInfo(facts);
    if (is_known)
        settle_shape(output, shape);
    if (output->count == 0)
        api->fail(call, "the model's output %s is empty, or has over %d dimensions", output->port->name,
                  AX_ONNX_MOST_RANK);
    return !api->has_failed(call);
}

bool ax_onnx_fit_shapes(const axdsp_stage_api *api, axdsp_stage_call *call, ax_onnx_network *network,
                        const axdsp_stage_layout *in)
{
    const ax_onnx_port *signal = network->inputs[0].port;
    ax_onnx_shape fitted = signal->shape;
    if (!fit_row(&fitted, in)) {
        api->fail(call, "the model %s takes %s of shape %s, and each row here is %s%s", network->model->name,
                  signal->name, describe_shape(&signal->shape).text, describe_row(in).text,
                  in->rank > 1 ? "; transpose or flatten may make them agree" : "");
        return false;
    }
    for (size_t i = 0; i < network->input_count; i++)
        settle_shape(&network->inputs[i], i ? network->inputs[i].port->shape : fitted);
    ax_onnx_step step;
    bool has_run =
        ax_onnx_begin_step(api, call, network, &step) && ax_onnx_run_step(api, call, network, &step);
    for (size_t i = 0; has_run && i < network->output_count; i++)
        has_run = learn_shape(api, call, network, step.outputs[i], &network->outputs[i]);
    ax_onnx_end_step(network, &step);
    for (size_t i = 1; has_run && i < network->input_count; i++) {
        const ax_onnx_tensor *from = &network->outputs[i - 1], *to = &network->inputs[i];
        if (from->count != to->count || from->port->type != to->port->type)
            api->fail(call,
                      "the output %s of shape %s cannot be the state %s of shape %s, as their sizes or types "
                      "differ",
                      from->port->name, describe_shape(&from->shape).text, to->port->name,
                      describe_shape(&to->shape).text);
    }
    return !api->has_failed(call);
}
