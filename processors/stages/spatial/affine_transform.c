/* Multiplies the channels by a matrix, and adds a bias. */
#include <float.h>
#include <string.h>

#include "numerics/kernels/matrix.h"
#include "stages/spatial/channels.h"

typedef struct {
    ax_value weights;
    const char *axis;
    bool right_multiply;
    ax_value channel_groups;
} settings;

typedef struct {
    ax_along along;
    const ax_matrix *matrix;
} instance;

static const ax_setting table[] = {
    {AX_FIELD(settings, weights), .nullable = true, .live = true,
     .help =
         "A matrix with a row for each input channel, and optionally one more for a bias; or car (a common "
         "average), identity or passthrough."},
    AX_CHANNEL_AXIS_SETTING(settings),
    {AX_FIELD(settings, right_multiply), .preset = "true", .live = true,
     .help = "If false, the weights are given transposed, with a row for each output."},
    {AX_FIELD(settings, channel_groups), .preset = "none", .live = true,
     .help = "For car, the groups that are averaged apart, as in common_rereference."},
    {0},
};

static bool weights_are(const settings *options, const char *word)
{
    const char *text = ax_value_text(&options->weights);
    return text && strcmp(text, word) == 0;
}

static bool passes_through(const settings *options)
{
    return options->weights.kind == AX_VALUE_NONE || weights_are(options, "passthrough");
}

static ax_status check(ax_stage *stage, const void *values)
{
    const settings *options = values;
    AX_TRY(ax_check_channel_groups(stage, &options->channel_groups));
    if (passes_through(options) || weights_are(options, "car") || weights_are(options, "identity"))
        return AX_OK;
    ax_numbers numbers = {0};
    ax_value_kind kind = options->weights.kind;
    if ((kind == AX_VALUE_LIST || kind == AX_VALUE_TENSOR) &&
        ax_value_numbers(ax_arena_of(stage), &options->weights, &numbers, ax_error_of(stage)) != AX_OK)
        return ax_error_prefix(ax_error_of(stage), "weights: ");
    if (numbers.rank != 2)
        return ax_fail(stage,
                       "weights is %s, but must be a matrix, the name of one sent with the pipeline, car, "
                       "identity or passthrough; files are never opened",
                       ax_value_summarise(&options->weights).text);
    for (size_t i = 0; i < numbers.count; i++) {
        if (!isfinite(numbers.values[i]))
            return ax_fail(stage, "weights[%zu][%zu] is %g, but must be finite", i / numbers.shape[1],
                           i % numbers.shape[1], numbers.values[i]);
    }
    return AX_OK;
}

static void key(const void *values, unsigned port, const ax_layout *in, ax_state_key *state_key)
{
    (void)port;
    ax_along_key(in, ((const settings *)values)->axis, state_key);
}

static ax_status common_average_weights(ax_stage *stage, const settings *options, const ax_dim *dim,
                                        size_t channels, ax_weights *weights)
{
    ax_channel_groups groups;
    AX_TRY(ax_spend(stage, 16 * (double)channels * (double)channels));
    AX_TRY(ax_resolve_channel_groups(stage, &options->channel_groups, dim, channels, &groups));
    double *values = ax_derived(stage, ax_size_multiply(channels, channels), sizeof *values);
    AX_TRY(ax_status_of(stage));
    for (size_t row = 0; row < channels; row++) {
        size_t group = groups.group_of[row], members = 0;
        for (size_t i = 0; group != AX_NO_GROUP && i < channels; i++)
            members += groups.group_of[i] == group;
        for (size_t i = 0; members && i < channels; i++)
            values[row * channels + i] = groups.group_of[i] == group ? -1 / (double)members : 0;
        values[row * channels + row] += 1;
    }
    *weights = (ax_weights){values, channels, channels, channels, 1, NULL};
    return AX_OK;
}

static ax_status given_weights(ax_stage *stage, const settings *options, const ax_dim *dim, size_t channels,
                               ax_dtype dtype, ax_weights *weights)
{
    ax_numbers numbers;
    AX_TRY(ax_value_numbers(ax_derived_arena(stage), &options->weights, &numbers, ax_error_of(stage)));
    size_t rows = numbers.shape[0], columns = numbers.shape[1];
    *weights = options->right_multiply ? (ax_weights){numbers.values, rows, columns, columns, 1, NULL}
                                       : (ax_weights){numbers.values, columns, rows, 1, columns, NULL};
    if (weights->inputs != channels && weights->inputs != channels + 1)
        return ax_fail(
            stage,
            "weights is %zu x %zu, but \"%s\" has %zu channels, so it needs %zu %s, or %zu with a bias", rows,
            columns, dim->name, channels, channels, options->right_multiply ? "rows" : "columns",
            channels + 1);
    for (size_t i = 0; dtype == AX_F32 && i < numbers.count; i++) {
        if (fabs(numbers.values[i]) > FLT_MAX)
            return ax_fail(stage, "weights holds %g, which is too large for float32 data", numbers.values[i]);
    }
    if (weights->inputs > channels) {
        double *bias = ax_derived(stage, weights->outputs, sizeof *bias);
        for (size_t i = 0; bias && i < weights->outputs; i++)
            bias[i] = ax_weight(weights, channels, i);
        weights->bias = bias;
        weights->inputs = channels;
    }
    return ax_status_of(stage);
}

static ax_status configure(ax_stage *stage, const void *values, void *memory, const ax_layout *const in[])
{
    const settings *options = values;
    instance *self = memory;
    if (passes_through(options))
        return ax_pass_through(stage);
    AX_TRY(ax_along_resolve(stage, in[0], options->axis, &self->along));
    ax_layout out = *in[0];
    if (!weights_are(options, "identity")) {
        const ax_dim *dim = &in[0]->dims[self->along.dim];
        size_t channels = self->along.length;
        ax_dtype part = ax_dtype_of_part(out.dtype);
        ax_weights weights = {0};
        AX_TRY(weights_are(options, "car") ? common_average_weights(stage, options, dim, channels, &weights)
                                           : given_weights(stage, options, dim, channels, part, &weights));
        if (weights.bias && part != out.dtype)
            return ax_fail(stage, "weights has a row for a bias, which complex data cannot take");
        if (weights.outputs != channels && self->along.is_chunk_dim)
            return ax_fail(stage, "weights must be square, since axis is the chunk dimension");
        AX_TRY(ax_spend(stage, 50 * ((double)weights.inputs + 1) * (double)weights.outputs));
        self->matrix =
            ax_matrix_new(ax_derived_arena(stage), &weights, ax_simd_of(stage), part, ax_error_of(stage));
        if (weights.outputs != channels)
            ax_layout_replace_dim(&out, self->along.dim, weights.outputs, (ax_axis){0});
    }
    ax_set_output(stage, 0, &out);
    return ax_status_of(stage);
}

static ax_status multiply(ax_stage *stage, const void *memory, void *out, const void *in, size_t rows)
{
    const ax_matrix *matrix = ((const instance *)memory)->matrix;
    AX_TRY(ax_spend(stage, matrix->operations * (double)rows));
    void *scratch = ax_scratch(stage, 1, matrix->scratch_bytes);
    if (scratch)
        matrix->kernels->multiply(matrix, out, in, rows, scratch);
    return ax_status_of(stage);
}

static ax_status run(ax_stage *stage, const void *memory, unsigned port, const ax_chunk *in)
{
    (void)port;
    const instance *self = memory;
    if (!self->matrix)
        return ax_emit_view(stage, 0, in) ? AX_OK : ax_status_of(stage);
    ax_emission *out = ax_emit(stage, 0, in, in->rows);
    if (!out)
        return ax_status_of(stage);
    size_t outputs = self->matrix->weights.outputs;
    const char *changed = outputs == self->along.length ? "" : in->layout->dims[self->along.dim].name;
    AX_TRY(ax_keep_row_axes(stage, out, in, changed));
    return ax_map_channels(stage, &self->along, outputs, multiply, self, out->data, in);
}

AX_PROCESSOR(
    affine_transform, .summary = "Multiplies the channels by a matrix: y = x W + b.",
    .details = "Blocks of zeros in the weights cost nothing, and a NaN reaches only the outputs for which "
               "its weight is not zero. The axis is kept if the number of channels stays the same, and "
               "dropped otherwise. float32 data is summed in float32, once any level that the channels "
               "share has been taken out, or with up to 16 channels in float64.",
    .chunking = "if axis is the chunk dimension",
    .examples = AX_LIST(
        "affine_transform(weights=car)",
        "slicer(selection=\":3\") | affine_transform(weights=[[1, 0], [-1, 0.5], [0, 2], [10, 20]])",
        "affine_transform(weights=car, channel_groups=[[0, 2]])", "affine_transform(weights=identity)"),
    .settings = table, .settings_size = sizeof(settings), .instance_size = sizeof(instance),
    .takes = {AX_TAKES_COMPLEX}, .state_version = 1, .check = check, .key = key, .configure = configure,
    .run = run);
