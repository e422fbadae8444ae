/* Sees chunks of any layout as a table. */
#include "formats/common/table_view.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "array/chunk.h"
#include "base/text.h"

_Static_assert((int)AXDSP_FLOAT32 == AX_F32 && (int)AXDSP_BOOL == AX_BOOL, "both follow the schema");

ax_status ax_adopt(axdsp_status status, const axdsp_error *failure, ax_error *error)
{
    if (status == AXDSP_OK)
        return AX_OK;
    return ax_error_set(error, (ax_status)status, failure->reason, "%s", failure->message);
}

const axdsp_axis *ax_find_axis(const axdsp_layout_spec *spec, const char *name)
{
    for (size_t i = 0; i < spec->axis_count; i++)
        if (strcmp(spec->axes[i].name, name) == 0)
            return &spec->axes[i];
    return NULL;
}

static bool is_list(const axdsp_axis *axis)
{
    return axis && axis->column_count > 0 && axis->rank == 1 && strcmp(axis->dims[0], axis->name) == 0;
}

bool ax_axis_number(const axdsp_axis *axis, size_t index, double *number)
{
    if (!axis)
        return false;
    if (axis->column_count == 0)
        *number = axis->offset + (double)index * axis->gain;
    else if (is_list(axis) && axis->column_count == 1 && axis->columns[0].dtype != AXDSP_TEXT)
        *number = ax_dtype_read((ax_dtype)axis->columns[0].dtype, axis->columns[0].values, index);
    else
        return false;
    return true;
}

static size_t find_chunk_dim(const axdsp_layout_spec *spec)
{
    size_t dim = 0;
    while (dim < spec->rank && strcmp(spec->dims[dim], spec->chunk_dim) != 0)
        dim++;
    return dim;
}

void ax_view_set_layout(ax_table_view *view, const axdsp_layout *layout)
{
    axdsp_layout_retain(layout);
    axdsp_layout_release(view->layout);
    view->layout = layout;
    axdsp_layout_describe(layout, &view->spec);
    view->chunk_dim = find_chunk_dim(&view->spec);
    view->width = axdsp_layout_width(layout);
    view->element_bytes = axdsp_dtype_size(view->spec.dtype);
    const axdsp_axis *axis = ax_find_axis(&view->spec, view->spec.chunk_dim);
    view->timed = view->chunk_dim < view->spec.rank;
    view->gain = axis ? axis->gain : 0;
    view->time_unit = axis ? axis->unit : view->timed ? "s" : "";
}

void ax_view_free(ax_table_view *view)
{
    axdsp_layout_release(view->layout);
    free(view->buffer);
    *view = (ax_table_view){0};
}

size_t ax_view_rows(const ax_table_view *view, const axdsp_chunk *chunk)
{
    return view->timed ? chunk->rows : 1;
}

const void *ax_view_data(ax_table_view *view, const axdsp_chunk *chunk, ax_error *error)
{
    size_t outer = 1, bytes = chunk->rows * view->width * view->element_bytes;
    for (size_t dim = 0; view->timed && dim < view->chunk_dim; dim++)
        outer *= view->spec.shape[dim];
    if (outer <= 1 || bytes == 0)
        return chunk->data ? chunk->data : "";
    if (bytes > view->buffer_bytes) {
        free(view->buffer);
        view->buffer = malloc(bytes);
        view->buffer_bytes = view->buffer ? bytes : 0;
    }
    if (view->buffer)
        ax_transpose(view->buffer, chunk->data, outer, chunk->rows,
                     view->width / outer * view->element_bytes);
    else
        ax_error_no_memory(error);
    return view->buffer;
}

void ax_view_magnitudes(const ax_table_view *view, const void *data, size_t rows, double *out)
{
    ax_dtype dtype = (ax_dtype)view->spec.dtype;
    bool is_complex = ax_dtype_is_complex(dtype);
    ax_dtype_convert(is_complex ? AX_C128 : AX_F64, out, dtype, data, rows * view->width);
    for (size_t i = 0; is_complex && i < rows * view->width; i++)
        out[i] = hypot(out[2 * i], out[2 * i + 1]);
}

double ax_view_time(const ax_table_view *view, const axdsp_chunk *chunk, size_t row)
{
    if (view->gain != 0)
        return chunk->offset + (double)row * view->gain;
    double time = (double)(view->rows_seen + row);
    for (size_t i = 0; i < chunk->row_axis_count; i++)
        if (strcmp(chunk->row_axes[i].name, view->spec.chunk_dim) == 0)
            ax_axis_number(&chunk->row_axes[i], row, &time);
    return time;
}

const char *ax_view_time_name(const ax_table_view *view)
{
    return view->timed ? view->spec.chunk_dim : "chunk";
}

static void append_position(ax_label *label, const axdsp_layout_spec *spec, size_t dim, size_t index)
{
    const axdsp_axis *axis = ax_find_axis(spec, spec->dims[dim]);
    const axdsp_column *names = NULL;
    for (size_t i = 0; is_list(axis) && i < axis->column_count; i++)
        if (axis->columns[i].dtype == AXDSP_TEXT && (!names || strcmp(axis->columns[i].name, "label") == 0))
            names = &axis->columns[i];
    double number;
    if (names)
        ax_text_append(label->text, sizeof label->text, "%s", ((const char *const *)names->values)[index]);
    else if (ax_axis_number(axis, index, &number))
        ax_text_append(label->text, sizeof label->text, "%.10g %s", number,
                       *axis->unit ? axis->unit : spec->dims[dim]);
    else
        ax_text_append(label->text, sizeof label->text, "%s%zu", spec->dims[dim], index);
}

ax_label ax_view_column_label(const ax_table_view *view, size_t column)
{
    ax_label label = {""};
    size_t stride = view->width, parts = 0;
    for (size_t dim = 0; dim < view->spec.rank && stride > 0; dim++) {
        if (dim == view->chunk_dim)
            continue;
        stride /= view->spec.shape[dim];
        ax_text_append(label.text, sizeof label.text, "%s", parts++ ? "/" : "");
        append_position(&label, &view->spec, dim, column / stride);
        column %= stride;
    }
    return parts ? label : (ax_label){"value"};
}

ax_label ax_view_element_label(const ax_table_view *view, size_t dim, size_t index)
{
    ax_label label = {""};
    append_position(&label, &view->spec, dim, index);
    return label;
}

size_t ax_view_channel_dim(const ax_table_view *view)
{
    size_t found = view->spec.rank;
    for (size_t dim = 0; dim < view->spec.rank; dim++)
        if (dim != view->chunk_dim && (found == view->spec.rank || strcmp(view->spec.dims[found], "ch") != 0))
            found = dim;
    return found;
}

size_t ax_view_numeric_dim(const ax_table_view *view)
{
    size_t best = view->spec.rank, longest = 5;
    for (size_t dim = 0; dim < view->spec.rank; dim++) {
        double number;
        if (dim != view->chunk_dim && view->spec.shape[dim] > longest &&
            ax_axis_number(ax_find_axis(&view->spec, view->spec.dims[dim]), 0, &number)) {
            best = dim;
            longest = view->spec.shape[dim];
        }
    }
    return best;
}

const axdsp_column *ax_row_column(const axdsp_chunk *chunk, const char *name)
{
    for (size_t i = 0; i < chunk->row_axis_count; i++) {
        const axdsp_axis *axis = &chunk->row_axes[i];
        if (strcmp(axis->name, name) == 0 && axis->rank == 1 && axis->column_count == 1)
            return axis->columns;
    }
    return NULL;
}

bool ax_layout_is_sparse(const axdsp_layout *layout)
{
    axdsp_layout_spec spec;
    axdsp_layout_describe(layout, &spec);
    return spec.sparse;
}

bool ax_layout_is_of_triggers(const axdsp_layout *layout)
{
    axdsp_layout_spec spec;
    axdsp_layout_describe(layout, &spec);
    return spec.dtype == AXDSP_TEXT;
}

ax_label ax_describe_layout(const axdsp_layout *layout)
{
    ax_label label;
    axdsp_layout_spec spec;
    axdsp_layout_describe(layout, &spec);
    if (spec.dtype == AXDSP_TEXT)
        return (ax_label){"triggers"};
    ax_text_format(label.text, sizeof label.text, "%s (", axdsp_dtype_name(spec.dtype));
    for (size_t dim = 0; dim < spec.rank; dim++) {
        ax_text_append(label.text, sizeof label.text, "%s%s", dim ? ", " : "", spec.dims[dim]);
        if (dim != find_chunk_dim(&spec))
            ax_text_append(label.text, sizeof label.text, " %zu", spec.shape[dim]);
    }
    ax_text_append(label.text, sizeof label.text, ")");
    const axdsp_axis *axis = ax_find_axis(&spec, spec.chunk_dim);
    if (axis && axis->gain != 0)
        ax_text_append(label.text, sizeof label.text, " at %.9g Hz", 1 / axis->gain);
    return label;
}

ax_status ax_make_layout(axdsp_layout_spec spec, double rate, size_t label_dim, const char *const *labels,
                         const axdsp_layout **layout, ax_error *error)
{
    axdsp_column column = {.dtype = AXDSP_TEXT, .values = labels};
    spec.chunk_dim = "time";
    spec.axes[spec.axis_count++] = (axdsp_axis){.name = "time", .unit = "s", .gain = 1 / rate};
    if (labels && label_dim < spec.rank)
        spec.axes[spec.axis_count++] =
            (axdsp_axis){.name = spec.dims[label_dim], .column_count = 1, .columns = &column};
    axdsp_error failure;
    return ax_adopt(axdsp_layout_new(&spec, layout, &failure), &failure, error);
}
