/* The plug-in's one stage, which runs a neural network on each row. */
#include <math.h>
#include <string.h>

#include "plugins/onnx/inference.h"

typedef struct {
    ax_onnx_network network;
    const axdsp_stage_layout *in;
    bool emits_singles;              /* otherwise doubles, which hold a class's number too */
    void *state[AX_ONNX_MOST_PORTS]; /* for each input but the first */
} onnx_instance;

static const axdsp_stage_setting settings[] = {
    {"model", AXDSP_STAGE_TEXT, .help = "The name of a file in the operator's folder, without its .onnx."},
    {"state", AXDSP_STAGE_VALUE, "none",
     .help = "Each input that is recurrent state, with the output that gives its next value: {h_in=h_out}."},
    {"output", AXDSP_STAGE_TEXT, "none",
     .help = "The output to emit; by default the first that is not state."},
    {"labels", AXDSP_STAGE_NAMES, "none", .help = "Labels for the result's last dimension."},
    {"dims", AXDSP_STAGE_NAMES, "none",
     .help = "Names for the result's dimensions, apart from those of length 1. By default the last is ch."},
    {0},
};

static void check(const axdsp_stage_api *api, axdsp_stage_call *call)
{
    ax_onnx_choose_ports(api, call, &(ax_onnx_network){0});
}

static const char *fingerprint(const axdsp_stage_api *api, axdsp_stage_call *call)
{
    const ax_onnx_model *model = ax_onnx_require_model(api, call);
    return model ? model->fingerprint : NULL;
}

static void set_output(const axdsp_stage_api *api, axdsp_stage_call *call, const onnx_instance *self)
{
    const ax_onnx_shape *shape = &self->network.outputs[self->network.result].shape;
    size_t lengths[AX_ONNX_MOST_RANK] = {1}, rank = 0, label_count, name_count;
    for (size_t dim = 0; dim < shape->rank; dim++) {
        if (shape->lengths[dim] != 1)
            lengths[rank++] = (size_t)shape->lengths[dim];
    }
    rank += rank == 0;
    const char *const *labels = api->names(call, "labels", &label_count);
    const char *const *names = api->names(call, "dims", &name_count);
    if (labels && label_count != lengths[rank - 1])
        api->fail(call, "labels has %zu names, and the model gives %zu values", label_count,
                  lengths[rank - 1]);
    if (names && name_count != rank)
        api->fail(call, "dims has %zu names, and the model's result has %zu dimensions", name_count, rank);
    for (size_t dim = 0; dim < self->in->rank; dim++)
        api->remove_dim(call, self->in->names[dim]);
    for (size_t dim = 0; dim < rank && !api->has_failed(call); dim++) {
        char numbered[16] = "";
        ax_onnx_append(numbered, sizeof numbered, "dim_%zu", dim);
        bool is_last = dim + 1 == rank;
        api->set_dim(call,
                     names     ? names[dim]
                     : is_last ? "ch"
                               : numbered,
                     lengths[dim], is_last ? labels : NULL);
    }
    api->set_dtype(call, self->emits_singles ? AXDSP_STAGE_FLOAT32 : AXDSP_STAGE_FLOAT64);
}

/* A model does not say what it costs. A dense one has a multiply-add for each weight of four bytes. */
static double cost_of_step(const ax_onnx_network *network)
{
    return 2e4 + (double)network->model->bytes / 4 + 100.0 * (double)network->inputs[0].count;
}

static void configure(const axdsp_stage_api *api, axdsp_stage_call *call, void *instance,
                      const axdsp_stage_layout *in)
{
    onnx_instance *self = instance;
    ax_onnx_network *network = &self->network;
    if (!ax_onnx_choose_ports(api, call, network) || !api->spend(call, cost_of_step(network)) ||
        !ax_onnx_fit_shapes(api, call, network, in))
        return;
    self->in = in;
    self->emits_singles = ax_onnx_dtype(network->outputs[network->result].port) == AXDSP_STAGE_FLOAT32;
    for (size_t i = 1; i < network->input_count; i++) {
        const ax_onnx_tensor *input = &network->inputs[i];
        self->state[i] = api->state(call, input->port->name, ax_onnx_dtype(input->port), input->count, 0);
    }
    for (size_t i = 0; i < network->input_count; i++)
        api->expect_scratch(call, network->inputs[i].bytes, 0);
    for (size_t i = 0; i < network->output_count; i++)
        api->expect_scratch(call, network->outputs[i].bytes, 0);
    api->expect_work(call, cost_of_step(network), 1);
    set_output(api, call, self);
}

static double read_element(const void *data, axdsp_stage_dtype dtype, size_t index)
{
    switch (dtype) {
    case AXDSP_STAGE_FLOAT32:
        return ((const float *)data)[index];
    case AXDSP_STAGE_FLOAT64:
        return ((const double *)data)[index];
    case AXDSP_STAGE_INT32:
        return ((const int32_t *)data)[index];
    case AXDSP_STAGE_INT64:
        return (double)((const int64_t *)data)[index];
    default:
        return ((const uint8_t *)data)[index];
    }
}

/* To float32 or float64. With NULL for `from`, it writes NaN. */
static void convert(void *to, bool to_singles, const void *from, axdsp_stage_dtype dtype, size_t count)
{
    if (from && dtype == (to_singles ? AXDSP_STAGE_FLOAT32 : AXDSP_STAGE_FLOAT64)) {
        memcpy(to, from, count * (to_singles ? sizeof(float) : sizeof(double)));
        return;
    }
    for (size_t i = 0; i < count; i++) {
        double element = from ? read_element(from, dtype, i) : NAN;
        if (to_singles)
            ((float *)to)[i] = (float)element;
        else
            ((double *)to)[i] = element;
    }
}

static bool is_finite(const ax_onnx_tensor *tensor, const void *data)
{
    axdsp_stage_dtype dtype = ax_onnx_dtype(tensor->port);
    int faults = 0;
    for (size_t i = 0; dtype == AXDSP_STAGE_FLOAT32 && i < tensor->count; i++)
        faults |= !isfinite(((const float *)data)[i]);
    for (size_t i = 0; dtype == AXDSP_STAGE_FLOAT64 && i < tensor->count; i++)
        faults |= !isfinite(((const double *)data)[i]);
    return !faults;
}

/* Gives the result, or NULL. A row that is not finite has none, since a network may turn NaN into a plausible
 * number. Such a row, or one that overflows, leaves the state as it was. */
static const void *run_row(const axdsp_stage_api *api, axdsp_stage_call *call, const onnx_instance *self,
                           ax_onnx_step *step, const void *row)
{
    const ax_onnx_network *network = &self->network;
    const ax_onnx_tensor *inputs = network->inputs;
    convert(step->input_data[0], ax_onnx_dtype(inputs[0].port) == AXDSP_STAGE_FLOAT32, row, self->in->dtype,
            self->in->width);
    for (size_t i = 1; i < network->input_count; i++)
        memcpy(step->input_data[i], self->state[i], inputs[i].bytes);
    if (!is_finite(&inputs[0], step->input_data[0]) || !ax_onnx_run_step(api, call, network, step))
        return NULL;
    bool is_sound = true;
    for (size_t i = 1; i < network->input_count; i++)
        is_sound &= is_finite(&inputs[i], step->output_data[i - 1]);
    for (size_t i = 1; is_sound && i < network->input_count; i++)
        memcpy(self->state[i], step->output_data[i - 1], inputs[i].bytes);
    return step->output_data[network->result];
}

/* One row at a time, as a batch's bits would depend on its size. */
static void run(const axdsp_stage_api *api, axdsp_stage_call *call, const void *instance,
                const axdsp_stage_rows *in)
{
    const onnx_instance *self = instance;
    const ax_onnx_network *network = &self->network;
    const ax_onnx_tensor *result = &network->outputs[network->result];
    size_t in_bytes =
        self->in->width * (self->in->dtype == AXDSP_STAGE_FLOAT32 ? sizeof(float) : sizeof(double));
    size_t out_bytes = result->count * (self->emits_singles ? sizeof(float) : sizeof(double));
    char *out = api->spend(call, (double)in->count * cost_of_step(network)) ? api->emit_like(call) : NULL;
    if (!out)
        return;
    ax_onnx_step step;
    bool has_begun = ax_onnx_begin_step(api, call, network, &step);
    for (size_t row = 0; has_begun && row < in->count && !api->has_failed(call); row++) {
        const void *given = run_row(api, call, self, &step, (const char *)in->data + row * in_bytes);
        convert(out + row * out_bytes, self->emits_singles, given, ax_onnx_dtype(result->port),
                result->count);
    }
    ax_onnx_end_step(network, &step);
}

static const axdsp_stage_type stage = {
    .name = "onnx",
    .summary = "Runs a neural network on each row, window or epoch.",
    .details =
        "A row's dimensions line up with the last ones of the model's input, and any others of those count "
        "as 1. State starts as zeros. A row that is not finite gives NaN, and leaves the state as it was.",
    .example = "onnx(model=cursor_gru, state={h_in=h_out}, labels=[vx, vy])",
    .settings = settings,
    .takes = AXDSP_STAGE_TAKES_REAL,
    .flags = AXDSP_STAGE_BINDS_CHANNELS,
    .state_version = 1,
    .instance_size = sizeof(onnx_instance),
    .check = check,
    .configure = configure,
    .run = run,
    .fingerprint = fingerprint,
};

const axdsp_plugin axdsp_plugin_entry = {AXDSP_STAGE_MAJOR, AXDSP_STAGE_MINOR, "onnx", AX_VERSION, &stage, 1,
                                         ax_onnx_load,      ax_onnx_unload};
