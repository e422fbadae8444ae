/* Multiplies the channels by a matrix, and adds a bias. */
#include <float.h>
#include <string.h>

#include "array/matching.h"
#include "numerics/kernels/matrix.h"
#include "stages/spatial/channels.h"
#include "support/binding.h"

enum {
    MOST_AVERAGED_BY_MATRIX = 1024 /* channels; the matrix of a common average grows with their square */
};

typedef struct {
    ax_value weights;
    const char *axis;
    bool right_multiply;
    ax_value channel_groups;
    ax_numbers bias;
    ax_names channels, labels;
    int on_missing;
} settings;

typedef struct {
    ax_along along;
    const ax_matrix *matrix;
    ax_channel_groups groups; /* of a common average that has no matrix */
    ax_dtype part;
} instance;

static const ax_setting table[] = {
    {AX_FIELD(settings, weights), .nullable = true, .live = true,
     .help = "A matrix with a row for each input channel, and, without `bias` and `channels`, optionally one "
             "more for a bias; or car (a common "
             "average), identity or passthrough."},
    AX_CHANNEL_AXIS_SETTING(settings),
    {AX_FIELD(settings, right_multiply), .preset = "true", .live = true,
     .help = "If false, the weights are given transposed, with a row for each output."},
    {AX_FIELD(settings, channel_groups), .preset = "none", .live = true,
     .help = "For car, the groups that are averaged apart, as in common_rereference."},
    {AX_FIELD(settings, bias), .preset = "none", .live = true,
     .help = "What is added: one number, or one for each output."},
    AX_CHANNELS_SETTING(settings),
    {AX_FIELD(settings, labels), .preset = "none", .live = true, .help = "The labels of the outputs."},
    AX_ON_MISSING_SETTING(settings),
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
        return options->bias.values ? ax_fail(stage, "bias needs a matrix for weights") : AX_OK;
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

/* AX_NO_DIM if there is none. */
static int dim_of_channels(const settings *options, const ax_layout *in)
{
    int last = in->rank - 1 - (in->chunk_dim == in->rank - 1);
    return options->axis ? ax_layout_find(in, options->axis) : last < 0 ? AX_NO_DIM : last;
}

static void key(const void *values, unsigned port, const ax_layout *in, ax_state_key *state_key)
{
    const settings *options = values;
    (void)port;
    ax_along_key(in, options->axis, state_key);
    if (passes_through(options))
        return;
    state_key->binding =
        (ax_binding){options->channels, dim_of_channels(options, in),
                     options->on_missing == AX_MISSING_IS_ZERO, weights_are(options, "identity")};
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

/* A matrix that has run on some number of channels must not take another as having a bias, or as having none.
 */
static ax_status check_inputs(ax_stage *stage, const settings *options, const ax_dim *dim, size_t channels,
                              const ax_numbers *matrix)
{
    const ax_layout *before = ax_layout_before(stage, "weights");
    int twin = before ? dim_of_channels(options, before) : AX_NO_DIM;
    size_t inputs = matrix->shape[!options->right_multiply];
    const char *lines = options->right_multiply ? "rows" : "columns";
    if (options->channels.count && inputs != channels)
        return ax_fail(
            stage,
            "weights is %zu x %zu, but channels has %zu labels, so it needs %zu %s; give any bias as `bias`",
            matrix->shape[0], matrix->shape[1], channels, channels, lines);
    if (!options->channels.count && twin != AX_NO_DIM && twin != before->chunk_dim &&
        before->dims[twin].length != channels)
        return ax_fail_to_fit(stage,
                              "weights was made for the %zu channels that \"%s\" had, and it now has %zu",
                              before->dims[twin].length, before->dims[twin].name, channels);
    if (inputs != channels && (inputs != channels + 1 || options->bias.values))
        return ax_fail_to_fit(stage,
                              "weights is %zu x %zu, but \"%s\" has %zu channels, so it needs %zu %s%s",
                              matrix->shape[0], matrix->shape[1], dim->name, channels, channels, lines,
                              options->bias.values ? "" : ", or one more with a bias");
    return AX_OK;
}

/* It is the setting, or else the row of weights that no channel takes. */
static ax_status take_bias(ax_stage *stage, const ax_numbers *given, size_t channels, ax_weights *weights)
{
    if (!given->values && weights->inputs == channels)
        return AX_OK;
    if (given->values && (given->rank > 1 || (given->count != 1 && given->count != weights->outputs)))
        return ax_fail(stage,
                       "bias has %zu values, but must be one number, or one for each of the %zu outputs",
                       given->count, weights->outputs);
    double *bias = ax_derived(stage, weights->outputs, sizeof *bias);
    for (size_t i = 0; bias && i < weights->outputs; i++)
        bias[i] = given->values ? given->values[i % given->count] : ax_weight(weights, channels, i);
    weights->bias = bias;
    weights->inputs = channels;
    return ax_status_of(stage);
}

static ax_status given_weights(ax_stage *stage, const settings *options, const ax_dim *dim, size_t channels,
                               ax_dtype dtype, ax_weights *weights)
{
    ax_numbers numbers;
    AX_TRY(ax_value_numbers(ax_derived_arena(stage), &options->weights, &numbers, ax_error_of(stage)));
    AX_TRY(check_inputs(stage, options, dim, channels, &numbers));
    size_t rows = numbers.shape[0], columns = numbers.shape[1];
    *weights = options->right_multiply ? (ax_weights){numbers.values, rows, columns, columns, 1, NULL}
                                       : (ax_weights){numbers.values, columns, rows, 1, columns, NULL};
    for (size_t i = 0; dtype == AX_F32 && i < numbers.count; i++) {
        if (fabs(numbers.values[i]) > FLT_MAX)
            return ax_fail(stage, "weights holds %g, which is too large for float32 data", numbers.values[i]);
    }
    return take_bias(stage, &options->bias, channels, weights);
}

/* The labels that ezmsg keeps when the number of channels changes: where each input that has a weight gives
 * one output that has, and only inputs or only outputs have none. An output with none is labelled "".
 * Otherwise NULL. */
static const ax_coords *surviving_labels(ax_stage *stage, const ax_dim *dim, const ax_weights *weights)
{
    const ax_coords *coords = ax_dim_coords(dim);
    ax_arena *arena = ax_arena_of(stage);
    size_t *used = ax_scratch(stage, weights->inputs, sizeof *used), used_count = 0, filled_count = 0;
    const char **labels = ax_scratch(stage, weights->outputs, sizeof *labels);
    bool *is_filled =
        labels ? ax_arena_zeroed(arena, weights->outputs, sizeof *is_filled, ax_error_of(stage)) : NULL;
    if (!coords || !is_filled)
        return NULL;
    for (size_t input = 0; input < weights->inputs; input++) {
        bool is_used = false;
        for (size_t output = 0; output < weights->outputs; output++) {
            is_used |= ax_weight(weights, input, output) != 0;
            is_filled[output] |= ax_weight(weights, input, output) != 0;
        }
        used[used_count] = input;
        used_count += is_used;
    }
    ax_names given;
    if (ax_dim_labels(dim, arena, &given, ax_error_of(stage)) != AX_OK)
        return NULL;
    for (size_t output = 0; output < weights->outputs; output++) {
        labels[output] = is_filled[output] && filled_count < given.count ? given.items[filled_count] : "";
        filled_count += is_filled[output];
    }
    if (filled_count == weights->outputs && used_count == weights->outputs)
        return ax_coords_take(arena, coords, dim->name, used, used_count, ax_error_of(stage));
    if (filled_count < weights->outputs && used_count == weights->inputs && filled_count <= given.count)
        return ax_coords_list(arena, dim->name, coords->unit, AX_TEXT, labels, weights->outputs,
                              ax_error_of(stage));
    return NULL;
}

static ax_status configure_matrix(ax_stage *stage, const settings *options, instance *self,
                                  const ax_layout *in, ax_layout *out)
{
    const ax_dim *dim = &in->dims[self->along.dim];
    size_t channels = self->along.length;
    ax_weights weights = {0};
    if (weights_are(options, "car")) {
        AX_TRY(common_average_weights(stage, options, dim, channels, &weights));
    } else {
        AX_TRY(given_weights(stage, options, dim, channels, self->part, &weights));
        ax_notice_positions(stage, "weights", in, self->along.dim);
    }
    if (weights.bias && self->part != in->dtype)
        return ax_fail(stage, "it has a bias, which complex data cannot take");
    if (weights.outputs != channels && self->along.is_chunk_dim)
        return ax_fail(stage, "weights must be square, since axis is the chunk dimension");
    AX_TRY(ax_spend(stage, 50 * ((double)weights.inputs + 1) * (double)weights.outputs));
    self->matrix =
        ax_matrix_new(ax_derived_arena(stage), &weights, ax_simd_of(stage), self->part, ax_error_of(stage));
    if (weights.outputs != channels) {
        bool has_bias_row = weights.bias && !options->bias.values;
        const ax_coords *labels = has_bias_row ? NULL : surviving_labels(stage, dim, &weights);
        ax_layout_replace_dim(out, self->along.dim, weights.outputs,
                              labels ? ax_coordinate_axis(labels) : (ax_axis){0});
    }
    return ax_status_of(stage);
}

static ax_status configure_average(ax_stage *stage, const settings *options, instance *self,
                                   const ax_dim *dim)
{
    AX_TRY(
        ax_resolve_channel_groups(stage, &options->channel_groups, dim, self->along.length, &self->groups));
    self->groups.group_of = ax_arena_copy(ax_derived_arena(stage), self->groups.group_of, self->along.length,
                                          sizeof(size_t), ax_error_of(stage));
    return ax_status_of(stage);
}

static ax_status name_outputs(ax_stage *stage, ax_names labels, const ax_along *along, ax_layout *out)
{
    const ax_dim *dim = &out->dims[along->dim];
    if (along->is_chunk_dim || labels.count != dim->length)
        return ax_fail(stage, "labels has %zu labels, but there are %zu output channels", labels.count,
                       dim->length);
    const ax_coords *coords = ax_coords_list(ax_arena_of(stage), dim->name, "", AX_TEXT, labels.items,
                                             labels.count, ax_error_of(stage));
    if (coords)
        ax_layout_replace_dim(out, along->dim, labels.count, ax_coordinate_axis(coords));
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
    self->part = ax_dtype_of_part(out.dtype);
    if (weights_are(options, "car") && self->along.length > MOST_AVERAGED_BY_MATRIX)
        AX_TRY(configure_average(stage, options, self, &in[0]->dims[self->along.dim]));
    else if (!weights_are(options, "identity"))
        AX_TRY(configure_matrix(stage, options, self, in[0], &out));
    double vectors = ax_along_vectors(&self->along, in[0]);
    if (self->matrix)
        ax_expect_work(stage, self->matrix->operations * vectors, 1);
    else if (self->groups.group_of)
        ax_spend_per_row(stage, 32 * (double)self->along.length * vectors);
    if (!weights_are(options, "identity"))
        ax_mark_mixing(stage);
    if (options->labels.count)
        AX_TRY(name_outputs(stage, options->labels, &self->along, &out));
    ax_set_output(stage, 0, &out);
    return ax_status_of(stage);
}

static ax_status subtract_averages(ax_stage *stage, const void *memory, void *out, const void *in,
                                   size_t rows)
{
    const instance *self = memory;
    const size_t *group_of = self->groups.group_of;
    size_t channels = self->along.length, groups = self->groups.count,
           row_bytes = channels * ax_dtype_size(self->part);
    double *values = ax_scratch(stage, channels + 2 * groups, sizeof *values);
    AX_TRY(ax_status_of(stage));
    double *sums = values + channels, *members = sums + groups;
    for (size_t row = 0; row < rows; row++) {
        ax_dtype_convert(AX_F64, values, self->part, (const char *)in + row * row_bytes, channels);
        memset(sums, 0, 2 * groups * sizeof *sums);
        for (size_t i = 0; i < channels; i++) {
            if (group_of[i] != AX_NO_GROUP) {
                sums[group_of[i]] += values[i];
                members[group_of[i]]++;
            }
        }
        for (size_t i = 0; i < channels; i++)
            values[i] -= group_of[i] == AX_NO_GROUP ? 0 : sums[group_of[i]] / members[group_of[i]];
        ax_dtype_convert(self->part, (char *)out + row * row_bytes, AX_F64, values, channels);
    }
    return AX_OK;
}

typedef struct {
    const instance *self;
    char *out;
    const char *in;
} multiplication;

static void multiply_part(const void *job, size_t first, size_t end, void *scratch)
{
    const multiplication *all = job;
    const ax_matrix *matrix = all->self->matrix;
    size_t size = ax_dtype_size(all->self->part);
    matrix->kernels->multiply(matrix, all->out + first * matrix->weights.outputs * size,
                              all->in + first * matrix->weights.inputs * size, end - first, scratch);
}

static ax_status multiply(ax_stage *stage, const void *memory, void *out, const void *in, size_t rows)
{
    const size_t tile_rows = 6; /* that the kernel multiplies at once */
    const instance *self = memory;
    return ax_share(stage, multiply_part, &(multiplication){self, out, in},
                    (ax_work){rows, self->matrix->operations * (double)rows, .step = tile_rows,
                              .ample = 2 * (size_t)AX_MATRIX_BATCH,
                              .scratch_bytes = self->matrix->scratch_bytes});
}

static ax_status run(ax_stage *stage, const void *memory, unsigned port, const ax_chunk *in)
{
    (void)port;
    const instance *self = memory;
    if (!self->matrix && !self->groups.group_of)
        return ax_emit_view(stage, 0, in) ? AX_OK : ax_status_of(stage);
    ax_emission *out = ax_emit(stage, 0, in, in->rows);
    if (!out)
        return ax_status_of(stage);
    size_t outputs = self->matrix ? self->matrix->weights.outputs : self->along.length;
    const char *changed = outputs == self->along.length ? "" : in->layout->dims[self->along.dim].name;
    AX_TRY(ax_keep_row_axes(stage, out, in, changed));
    return ax_map_channels(stage, &self->along, outputs, self->matrix ? multiply : subtract_averages, self,
                           out->data, in);
}

AX_PROCESSOR(
    affine_transform, .summary = "Multiplies the channels by a matrix: y = x W + b.",
    .details = "Blocks of zeros in the weights cost nothing, and a NaN reaches only the outputs for which "
               "its weight is not zero. With `channels`, one that is not listed gets no weight. Without "
               "`labels`, the "
               "outputs keep the input's labels if there are as many, or if the matrix only drops channels "
               "or adds empty ones. float32 data is summed in float32, once any level that the channels "
               "share has been taken out, or with up to 16 channels in float64.",
    .chunking = "if axis is the chunk dimension",
    .keywords = AX_LIST("matrix", "matmul", "spatialfilter", "weights"),
    .examples = AX_LIST(
        "affine_transform(weights=car)",
        "slicer(selection=\":3\") | affine_transform(weights=[[1, 0], [-1, 0.5], [0, 2], [10, 20]])",
        "affine_transform(weights=car, channel_groups=[[0, 2]])", "affine_transform(weights=identity)",
        "affine_transform(weights=[[1, 0], [-1, 2]], bias=[0, 5], channels=[c2, c0], labels=[vx, vy])"),
    .settings = table, .settings_size = sizeof(settings), .instance_size = sizeof(instance),
    .takes = {AX_TAKES_COMPLEX}, .state_version = 1, .check = check, .key = key, .configure = configure,
    .run = run);
