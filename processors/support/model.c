/* The arrays of a model, and what every learner says about its fit. */
#include "support/model.h"

#include <string.h>

#include "array/matching.h"
#include "support/algebra.h"
#include "support/along.h"
#include "support/channel_list.h"

enum {
    MOST_MODEL_ROWS = 1 << 16
};

/* A matrix that was loaded the other way round has the right number of values. */
static void check_loaded_shape(ax_stage *stage, const char *name, size_t rows, size_t columns)
{
    const ax_stage_state *model = ax_model(stage);
    for (size_t i = 0; model && i < model->block_count && ax_status_of(stage) == AX_OK; i++) {
        const ax_tensor *given = &model->blocks[i].value;
        bool is_matrix = given->rank == 2 && given->shape[0] > 1 && given->shape[1] > 1;
        if (is_matrix && strcmp(model->blocks[i].name, name) == 0 && given->shape[0] != rows &&
            ax_tensor_count(given) == ax_size_multiply(rows, columns))
            (void)ax_fail_as(stage, AX_INVALID_ARGUMENT, "bad_state",
                             "the `%s` that was loaded is %zu x %zu, but must be %zu x %zu", name,
                             given->shape[0], given->shape[1], rows, columns);
    }
}

double *ax_model_array(ax_stage *stage, const char *name, size_t rows, size_t columns)
{
    check_loaded_shape(stage, name, rows, columns);
    ax_scope_state(stage, AX_KEEP_AS_CALIBRATION);
    return ax_state(stage, name, AX_F64, ax_size_multiply(rows, columns));
}

ax_history *ax_model_rows(ax_stage *stage, const char *name, size_t columns)
{
    ax_scope_state(stage, AX_KEEP_AS_CALIBRATION);
    return ax_queue_new(stage, name, AX_F64, columns, MOST_MODEL_ROWS);
}

size_t ax_model_values(const ax_stage *stage, const char *block)
{
    const ax_stage_state *model = ax_model(stage);
    for (size_t i = 0; model && i < model->block_count; i++) {
        if (strcmp(model->blocks[i].name, block) == 0)
            return ax_tensor_count(&model->blocks[i].value);
    }
    return 0;
}

ax_status ax_set_prediction_output(ax_stage *stage, const ax_layout *in, const char *dim, size_t length,
                                   ax_names labels)
{
    ax_layout out = *in;
    ax_dim added = {dim, length};
    for (int each = out.rank; each-- > 0;) {
        if (each != out.chunk_dim)
            ax_layout_remove_dim(&out, each);
    }
    if (labels.count && labels.count != length)
        return ax_fail_as(stage, AX_INVALID_ARGUMENT, "bad_state", "its model has %zu outputs, and %zu names",
                          length, labels.count);
    if (labels.count)
        added.axis = ax_coordinate_axis(
            ax_coords_list(ax_arena_of(stage), dim, "", AX_TEXT, labels.items, length, ax_error_of(stage)));
    AX_TRY(ax_status_of(stage));
    AX_TRY(ax_add_dim(stage, &out, out.rank, "the new dimension", added));
    ax_set_output(stage, 0, &out);
    return ax_status_of(stage);
}

ax_names ax_numbered_names(ax_stage *stage, const char *prefix, size_t count)
{
    const char **names = ax_scratch(stage, count, sizeof *names);
    for (size_t i = 0; i < count && ax_status_of(stage) == AX_OK; i++)
        names[i] = ax_arena_format(ax_arena_of(stage), ax_error_of(stage), "%s%zu", prefix, i);
    return (ax_names){count, names};
}

ax_status ax_judge_loaded_model(ax_stage *stage, ax_status status)
{
    ax_error *error = ax_error_of(stage);
    if (status != AX_FAILED_PRECONDITION)
        return status;
    const ax_error refusal = *error;
    return ax_error_set(error, AX_INVALID_ARGUMENT, "bad_state", "%s", refusal.message);
}

ax_status ax_write_model(ax_stage *stage, double *array, const double *values, size_t count)
{
    AX_TRY(ax_modify(stage, array, count * sizeof *array));
    memcpy(array, values, count * sizeof *array);
    return AX_OK;
}

ax_status ax_write_model_rows(ax_stage *stage, ax_history *array, const double *values, size_t rows)
{
    ax_history_drop(array, SIZE_MAX);
    return ax_history_push(stage, array, values, rows);
}

ax_status ax_require_model(ax_stage *stage, const double *weights, size_t count)
{
    AX_TRY(ax_status_of(stage));
    if (!ax_are_finite(weights, count))
        return ax_refuse_fit(stage, "no_model", "its rows give a model that is not finite");
    for (size_t i = 0; i < count; i++) {
        if (weights[i] != 0)
            return AX_OK;
    }
    return ax_refuse_fit(stage, "no_model",
                         "every weight would be 0; do its channels, and any targets, vary at all?");
}

ax_status ax_add_fit_fact(ax_stage *stage, ax_fit_result *result, const char *name, double number)
{
    ax_value value = {AX_VALUE_NUMBER, .number = number};
    if (number == floor(number) && fabs(number) < 0x1p53)
        value = (ax_value){AX_VALUE_INTEGER, .integer = (int64_t)number};
    AX_TRY(ax_status_of(stage));
    return ax_map_set(ax_arena_of(stage), &result->facts, name, value, ax_error_of(stage));
}

void ax_notice_constants(ax_stage *stage, const ax_layout *in, int dim, const bool *is_constant, size_t count)
{
    if (dim == AX_NO_DIM || ax_status_of(stage) != AX_OK || !memchr(is_constant, true, count))
        return;
    size_t channels = in->dims[dim].length, found = 0;
    size_t inner = count == channels ? 1 : ax_layout_split(in, dim).inner;
    const char *const *names = ax_channel_names(stage, &in->dims[dim], channels);
    ax_value *items = ax_scratch(stage, channels, sizeof *items);
    if (!items)
        return;
    for (size_t channel = 0; channel < channels; channel++) {
        bool has_constant = false;
        for (size_t at = channel * inner; at < count; at += channels * inner)
            has_constant |= memchr(is_constant + at, true, inner) != NULL;
        if (has_constant)
            items[found++] = (ax_value){AX_VALUE_TEXT, .text = names[channel]};
    }
    ax_value list = {AX_VALUE_LIST, .list = {found, items}};
    ax_notify(stage, "constant_channels", "%zu of %zu channels are constant, and get no weight: %s", found,
              channels, ax_value_summarise(&list).text);
    ax_notice_value(stage, "channels", list);
}

ax_status ax_centre_rows(ax_stage *stage, ax_features *rows, const double *mean, size_t width)
{
    double *centred = ax_scratch(stage, rows->count, width * sizeof *centred);
    for (size_t row = 0; centred && row < rows->count; row++) {
        memcpy(centred + row * width, rows->values + row * rows->step, width * sizeof *centred);
        ax_algebra_kernels(stage)->add_scaled(centred + row * width, -1, mean, width);
    }
    *rows = (ax_features){centred, rows->count, width};
    return ax_status_of(stage);
}

static double weigh_one_by_one(const double *weights, size_t step, const double *row, size_t width)
{
    double sum = 0;
    for (size_t i = 0; i < width; i++)
        sum += weights[i * step] == 0 ? 0 : weights[i * step] * row[i];
    return sum;
}

void ax_weigh_row(const ax_stage *stage, double *out, const double *weights, size_t outputs,
                  const double *row, size_t width)
{
    const ax_matrix_kernels *kernels = ax_algebra_kernels(stage);
    for (size_t i = 0; i < outputs; i++, weights += width) {
        double sum = kernels->dot(weights, row, width);
        out[i] = isnan(sum) ? weigh_one_by_one(weights, 1, row, width) : sum;
    }
}

ax_status ax_mix_rows(ax_stage *stage, double *out, const double *weights, size_t width, ax_features rows,
                      size_t first, size_t end)
{
    size_t size = end - first;
    AX_TRY(ax_spend(stage, (double)rows.count * (double)size * (double)size));
    weights += first * width + first;
    out += first;
    for (size_t row = 0; row < rows.count; row++)
        memset(out + row * width, 0, size * sizeof *out);
    ax_algebra_kernels(stage)->add_product(
        &(ax_product){out, width, ax_as_stored(rows.values + first, rows.step), ax_as_stored(weights, width),
                      rows.count, size, size});
    for (size_t row = 0; row < rows.count; row++, out += width) {
        if (isfinite(out[0]))
            continue;
        AX_TRY(ax_spend(stage, 8 * (double)size * (double)size));
        for (size_t i = 0; i < size; i++)
            out[i] = weigh_one_by_one(weights + i, width, rows.values + row * rows.step + first, size);
    }
    return AX_OK;
}
