/* Writes CSV and TSV: a header, then a time and the values on each line, in digits that read back exactly. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "formats/common/epoch.h"
#include "formats/write/encoder.h"

enum {
    NUMBER_BYTES = 40
};

/* A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first. */
static void write_name(ax_sink *sink, const char *name, const char *suffix)
{
    const char *start = name + strspn(name, " \t\r\n");
    bool guarded = *start && strchr("=+-@", *start);
    bool quoted = guarded || strpbrk(name, ",;\t\r\n\"");
    ax_sink_print(sink, "%s%s", quoted ? "\"" : "", guarded ? "'" : "");
    for (; *name; name++)
        ax_sink_write(sink,
                      *name == '"'                 ? "\"\""
                      : (unsigned char)*name < ' ' ? " "
                                                   : name,
                      *name == '"' ? 2 : 1);
    ax_sink_print(sink, "%s%s", suffix, quoted ? "\"" : "");
}

/* Labelled rows, as of epochs or averages, whose next dimension is a time or a frequency take a line for each
 * of its elements, so that the columns are the channels. Returns that dimension's axis, or NULL. */
static const axdsp_axis *find_unfolded_axis(const ax_encoding_file *file)
{
    const ax_table_view *view = &file->view;
    if (file->field_count == 0 || view->spec.rank != 3 || view->chunk_dim != 0 || view->width == 0)
        return NULL;
    const axdsp_axis *axis = ax_find_axis(&view->spec, view->spec.dims[1]);
    return ax_axis_number(axis, 0, &(double){0}) ? axis : NULL;
}

/* Counts the cells of a line, and parts each from the one before it. */
typedef struct {
    ax_sink *sink;
    char separator;
    size_t cells;
} line;

static ax_sink *next_cell(line *out)
{
    ax_sink_write(out->sink, &out->separator, out->cells++ > 0);
    return out->sink;
}

static void write_header(ax_encoding_file *file, char separator)
{
    const ax_table_view *view = &file->view;
    const axdsp_axis *unfolded = find_unfolded_axis(file);
    bool is_complex = ax_dtype_is_complex((ax_dtype)view->spec.dtype);
    line out = {file->sink, separator};
    if (file->has_times)
        write_name(next_cell(&out), ax_view_time_name(view), "");
    for (const ax_row_field *field = file->fields; field < file->fields + file->field_count; field++)
        write_name(next_cell(&out), *field->column ? field->column : field->axis, "");
    if (unfolded)
        write_name(next_cell(&out), unfolded->name, "");
    for (size_t column = 0; column < (unfolded ? view->spec.shape[2] : view->width); column++) {
        ax_label label =
            unfolded ? ax_view_element_label(view, 2, column) : ax_view_column_label(view, column);
        for (int part = 0; part <= is_complex; part++)
            write_name(next_cell(&out), label.text, !is_complex ? "" : part ? " imag" : " real");
    }
    if (file->of_epochs)
        ax_sink_print(file->sink, "%ctrigger_time%ctrigger_value", separator, separator);
    ax_sink_write(file->sink, "\n", 1);
}

static int format_real(char *out, double value, bool is_single)
{
    if (isnan(value))
        return snprintf(out, NUMBER_BYTES, "nan");
    int length = snprintf(out, NUMBER_BYTES, "%.*g", is_single ? 7 : 15, value);
    if (is_single ? strtof(out, NULL) == (float)value : strtod(out, NULL) == value)
        return length;
    return snprintf(out, NUMBER_BYTES, "%.*g", is_single ? 9 : 17, value);
}

/* To the nanosecond, or as near as a double holds, so that 0.1 + 0.2 is 0.3 however the chunks were cut. */
static int format_time(char *out, double time, double gain)
{
    if (!(fabs(time) < 1e15) || (gain != 0 && gain < 1e-6))
        return format_real(out, time, false);
    int length = snprintf(out, NUMBER_BYTES, "%.*f", fabs(time) < 1e6 ? 9 : 6, fabs(time) < 5e-10 ? 0 : time);
    while (out[length - 1] == '0' && out[length - 2] != '.')
        length--;
    return length;
}

static int format_element(char *out, ax_dtype dtype, const void *data, size_t index)
{
    if (ax_dtype_is_real(dtype))
        return format_real(out, ax_dtype_read(dtype, data, index), dtype == AX_F32);
    if (dtype == AX_U64)
        return snprintf(out, NUMBER_BYTES, "%" PRIu64, ((const uint64_t *)data)[index]);
    return snprintf(out, NUMBER_BYTES, "%" PRId64,
                    dtype == AX_I64 ? ((const int64_t *)data)[index]
                                    : (int64_t)ax_dtype_read(dtype, data, index));
}

/* The cells are empty for a chunk that is no epoch, whose `value` is NULL. */
static void write_trigger(ax_sink *sink, double time, const char *value, char separator)
{
    char text[NUMBER_BYTES] = "";
    int length = value ? format_time(text, time, 0) : 0;
    ax_sink_print(sink, "%c%.*s%c", separator, length, text, separator);
    write_name(sink, value ? value : "", "");
}

static void write_time(line *out, double time, double gain)
{
    char text[NUMBER_BYTES];
    ax_sink_write(next_cell(out), text, (size_t)format_time(text, time, gain));
}

static void write_element(line *out, axdsp_dtype dtype, const void *values, size_t index)
{
    char text[NUMBER_BYTES];
    if (dtype == AXDSP_TEXT)
        write_name(next_cell(out), ((const char *const *)values)[index], "");
    else
        ax_sink_write(next_cell(out), text, (size_t)format_element(text, (ax_dtype)dtype, values, index));
}

static ax_status write_rows(ax_encoding_file *file, const axdsp_chunk *chunk, char separator, ax_error *error)
{
    ax_table_view *view = &file->view;
    const void *data = ax_view_data(view, chunk, error);
    if (!data)
        return error->code;
    ax_epoch epoch = {0};
    const char *value = NULL;
    if (file->of_epochs && ax_epoch_of_chunk(chunk, &epoch) &&
        !(value = ax_value_as_label(epoch.value, &file->arena, error)))
        return error->code;
    const axdsp_axis *unfolded = find_unfolded_axis(file);
    axdsp_dtype dtype = (axdsp_dtype)ax_dtype_of_part((ax_dtype)view->spec.dtype);
    size_t lines_a_row = unfolded ? view->spec.shape[1] : 1;
    size_t cells = view->width / lines_a_row * (ax_dtype_is_complex((ax_dtype)view->spec.dtype) ? 2 : 1);
    for (size_t index = 0; index < ax_view_rows(view, chunk) * lines_a_row; index++) {
        line out = {file->sink, separator};
        double coordinate;
        if (file->has_times)
            write_time(&out, ax_view_time(view, chunk, index / lines_a_row), view->gain);
        for (const ax_row_field *field = file->fields; field < file->fields + file->field_count; field++)
            write_element(&out, field->dtype, field->values, index / lines_a_row);
        if (unfolded && ax_axis_number(unfolded, index % lines_a_row, &coordinate))
            write_time(&out, coordinate, unfolded->gain);
        for (size_t i = 0; i < cells; i++)
            write_element(&out, dtype, data, index * cells + i);
        if (file->of_epochs)
            write_trigger(file->sink, epoch.time, value, separator);
        ax_sink_write(file->sink, "\n", 1);
    }
    return AX_OK;
}

static ax_status begin_csv(ax_encoding_file *file, ax_error *error)
{
    write_header(file, ',');
    return ax_sink_check(file->sink, error);
}

static ax_status append_csv(ax_encoding_file *file, const axdsp_chunk *chunk, ax_error *error)
{
    return write_rows(file, chunk, ',', error);
}

static ax_status begin_tsv(ax_encoding_file *file, ax_error *error)
{
    write_header(file, '\t');
    return ax_sink_check(file->sink, error);
}

static ax_status append_tsv(ax_encoding_file *file, const axdsp_chunk *chunk, ax_error *error)
{
    return write_rows(file, chunk, '\t', error);
}

const ax_file_encoder ax_csv_encoder = {"csv", "csv", false, true, begin_csv, append_csv, NULL};
const ax_file_encoder ax_tsv_encoder = {"tsv", "tsv txt", false, true, begin_tsv, append_tsv, NULL};
