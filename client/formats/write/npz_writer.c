/* Writes .npz files: the data, each axis, and what ties them together. An array's header must give its
 * length, so the arrays wait in scratch files until the stream ends. */
#include <string.h>

#include "base/text.h"
#include "formats/common/epoch.h"
#include "formats/common/system.h"
#include "formats/write/archive.h"
#include "formats/write/encoder.h"

/* The file's scratch sinks. The first holds all arrays that are made at the end, one after another. */
enum {
    LATE_ARRAYS,
    DATA,
    TIMES,
    FIRST_FIELD,
};

typedef struct {
    ax_archive_member *members;
    size_t count;
    size_t longest_texts[AX_MOST_ROW_FIELDS];

    /* For each epoch of a sampler: its trigger, and where it starts in the data. */
    double *trigger_times;
    const char **trigger_values;
    int64_t *trigger_rows;
    size_t epoch_count;
} contents;

/* Leaves room for an array's header. Returns where the array starts. */
static uint64_t begin_array(ax_sink *scratch)
{
    uint64_t start = ax_sink_size(scratch);
    ax_sink_write(scratch, &(ax_npy_header){{0}}, sizeof(ax_npy_header));
    return start;
}

/* Takes NULL for a name that could not be made. */
static ax_status end_array(ax_encoding_file *file, const char *name, ax_sink *scratch, uint64_t start,
                           ax_npy_header header, ax_error *error)
{
    contents *zip = file->state;
    if (!name || !(name = ax_arena_format(&file->arena, error, "%.200s.npy", name)) ||
        !(zip->members = ax_arena_grow(&file->arena, zip->members, zip->count, sizeof *zip->members, error)))
        return error->code;
    ax_sink_patch(scratch, start, &header, sizeof header);
    zip->members[zip->count++] = (ax_archive_member){name, scratch, start, ax_sink_size(scratch) - start};
    return ax_sink_check(scratch, error);
}

/* The next character of valid UTF-8, or 0 at its end. */
static uint32_t next_character(const char **text)
{
    uint32_t code = (uint8_t) * *text;
    int more = (code >= 0xC0) + (code >= 0xE0) + (code >= 0xF0);
    *text += code != 0;
    for (code &= more ? 0x3Fu >> more : 0x7Fu; more > 0 && **text; more--)
        code = code << 6 | ((uint8_t) * (*text)++ & 0x3F);
    return code;
}

static size_t count_characters(const char *text)
{
    size_t length = 0;
    while (next_character(&text))
        length++;
    return length;
}

/* NumPy keeps text as UTF-32, padded to the longest. */
static void write_text(ax_sink *scratch, const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++)
        ax_sink_write(scratch, &(uint32_t){next_character(&text)}, sizeof(uint32_t));
}

static ax_npy_header make_header(axdsp_dtype dtype, size_t longest_text, size_t rank, const size_t *shape)
{
    char descriptor[32];
    ax_text_format(descriptor, sizeof descriptor, "<U%zu", longest_text);
    return ax_make_npy_header(dtype == AXDSP_TEXT ? descriptor : ax_npy_descriptor(dtype), rank, shape,
                              false);
}

static ax_status add_array(ax_encoding_file *file, const char *name, axdsp_dtype dtype, size_t rank,
                           const size_t *shape, const void *values, ax_error *error)
{
    ax_sink *scratch = file->scratch[LATE_ARRAYS];
    const char *const *texts = values;
    size_t count = 1, longest = 1;
    for (size_t dim = 0; dim < rank; dim++)
        count *= shape[dim];
    uint64_t start = begin_array(scratch);
    for (size_t i = 0; dtype == AXDSP_TEXT && i < count; i++)
        longest = ax_size_max(longest, count_characters(texts[i]));
    for (size_t i = 0; dtype == AXDSP_TEXT && i < count; i++)
        write_text(scratch, texts[i], longest);
    if (dtype != AXDSP_TEXT)
        ax_sink_write(scratch, values, count * axdsp_dtype_size(dtype));
    return end_array(file, name, scratch, start, make_header(dtype, longest, rank, shape), error);
}

static size_t length_of(const axdsp_layout_spec *spec, const char *name)
{
    for (size_t dim = 0; dim < spec->rank; dim++)
        if (strcmp(spec->dims[dim], name) == 0)
            return spec->shape[dim];
    return 1;
}

/* A name that is no path, and none of the archive's own; or NULL. */
static const char *member_name(ax_encoding_file *file, const char *axis, const char *column, ax_error *error)
{
    char *name = ax_arena_format(
        &file->arena, error, "%s%s%s%s",
        ax_word_is_among(axis, "data dims unit units rate trigger_time trigger_value trigger_row") ? "axis_"
                                                                                                   : "",
        axis, *column ? "." : "", column);
    for (char *slash = name; slash && (slash = strpbrk(slash, "/\\"));)
        *slash = '_';
    return name;
}

static ax_status add_axis(ax_encoding_file *file, const axdsp_axis *axis, ax_error *error)
{
    size_t shape[AXDSP_MAX_RANK] = {length_of(&file->view.spec, axis->name)};
    for (size_t dim = 0; dim < axis->rank; dim++)
        shape[dim] = length_of(&file->view.spec, axis->dims[dim]);
    for (const axdsp_column *column = axis->columns; column != axis->columns + axis->column_count; column++) {
        const char *name = member_name(file, axis->name, column->name, error);
        if (!name)
            return error->code;
        AX_TRY(add_array(file, name, column->dtype, axis->rank, shape, column->values, error));
    }
    return AX_OK;
}

static ax_status add_linear_axis(ax_encoding_file *file, const axdsp_axis *axis, ax_error *error)
{
    size_t length = length_of(&file->view.spec, axis->name);
    const char *name = member_name(file, axis->name, "", error);
    double *values = ax_arena_alloc(&file->arena, length, sizeof *values, error);
    if (!name || !values)
        return error->code;
    for (size_t i = 0; i < length; i++)
        ax_axis_number(axis, i, &values[i]);
    return add_array(file, name, AXDSP_FLOAT64, 1, &length, values, error);
}

/* The scratch holds each text with a character 0 after it, since their longest is known only now. */
static ax_status add_text_field(ax_encoding_file *file, const char *name, size_t index, ax_error *error)
{
    ax_sink *from = file->scratch[FIRST_FIELD + index], *to = file->scratch[LATE_ARRAYS];
    size_t longest = ax_size_max(((contents *)file->state)->longest_texts[index], 1), length = 0;
    uint64_t start = begin_array(to);
    uint32_t piece[4096];
    for (uint64_t done = AX_NPY_HEADER_BYTES, size = ax_sink_size(from); done < size; done += sizeof piece) {
        size_t bytes = ax_size_min(sizeof piece, size - done);
        ax_sink_read(from, done, piece, bytes);
        for (const uint32_t *code = piece; code < piece + bytes / sizeof *piece; code++) {
            ax_sink_write(to, code, *code ? sizeof *code : 0);
            write_text(to, "", *code ? 0 : longest - length);
            length = *code ? length + 1 : 0;
        }
    }
    AX_TRY(ax_sink_check(from, error));
    return end_array(file, name, to, start,
                     make_header(AXDSP_TEXT, longest, 1, &(size_t){file->view.rows_seen}), error);
}

static ax_status add_row_arrays(ax_encoding_file *file, ax_error *error)
{
    size_t rows = file->view.rows_seen;
    if (file->has_times)
        AX_TRY(end_array(file, member_name(file, ax_view_time_name(&file->view), "", error),
                         file->scratch[TIMES], 0, make_header(AXDSP_FLOAT64, 0, 1, &rows), error));
    for (size_t i = 0; i < file->field_count; i++) {
        const ax_row_field *field = &file->fields[i];
        const char *name = member_name(file, field->axis, field->column, error);
        AX_TRY(field->dtype == AXDSP_TEXT ? add_text_field(file, name, i, error)
                                          : end_array(file, name, file->scratch[FIRST_FIELD + i], 0,
                                                      make_header(field->dtype, 0, 1, &rows), error));
    }
    return AX_OK;
}

/* One text if all channels share it, or else one for each. Nothing if none is known. */
static ax_status add_unit(ax_encoding_file *file, ax_error *error)
{
    const ax_table_view *view = &file->view;
    size_t dim = ax_view_channel_dim(view), count = dim < view->spec.rank ? view->spec.shape[dim] : 1;
    const char **units = ax_arena_alloc(&file->arena, count, sizeof *units, error);
    bool is_known = false, is_shared = true;
    if (!units)
        return error->code;
    for (size_t i = 0; i < count; i++) {
        if (!(units[i] =
                  ax_arena_text(&file->arena, ax_channel_unit(&file->context->units, view, i).text, error)))
            return error->code;
        is_known |= *units[i] != '\0';
        is_shared &= ax_same_unit(units[i], units[0]);
    }
    return is_known ? add_array(file, "unit", AXDSP_TEXT, !is_shared, &count, units, error) : AX_OK;
}

static ax_status keep_epoch(ax_encoding_file *file, const ax_epoch *epoch, ax_error *error)
{
    contents *zip = file->state;
    ax_arena *arena = &file->arena;
    size_t count = zip->epoch_count;
    const char *value = ax_value_as_label(epoch->value, arena, error);
    zip->trigger_times = ax_arena_grow(arena, zip->trigger_times, count, sizeof(double), error);
    zip->trigger_values = ax_arena_grow(arena, zip->trigger_values, count, sizeof value, error);
    zip->trigger_rows = ax_arena_grow(arena, zip->trigger_rows, count, sizeof(int64_t), error);
    if (!value || !zip->trigger_times || !zip->trigger_values || !zip->trigger_rows)
        return error->code;
    zip->trigger_times[count] = epoch->time;
    zip->trigger_values[count] = value;
    zip->trigger_rows[count] = (int64_t)file->view.rows_seen;
    zip->epoch_count++;
    return AX_OK;
}

static ax_status add_epochs(ax_encoding_file *file, ax_error *error)
{
    const contents *zip = file->state;
    const size_t *shape = &zip->epoch_count;
    if (zip->epoch_count == 0)
        return AX_OK;
    AX_TRY(add_array(file, "trigger_time", AXDSP_FLOAT64, 1, shape, zip->trigger_times, error));
    AX_TRY(add_array(file, "trigger_value", AXDSP_TEXT, 1, shape, zip->trigger_values, error));
    return add_array(file, "trigger_row", AXDSP_INT64, 1, shape, zip->trigger_rows, error);
}

static ax_status begin(ax_encoding_file *file, ax_error *error)
{
    if (!(file->state = ax_arena_zeroed(&file->arena, 1, sizeof(contents), error)))
        return error->code;
    for (size_t i = 0; i < FIRST_FIELD + file->field_count; i++) {
        AX_TRY(ax_sink_open_scratch(file->sink, &file->scratch[i], error));
        begin_array(file->scratch[i]);
    }
    return AX_OK;
}

static void append_field(ax_encoding_file *file, size_t index, size_t rows)
{
    const ax_row_field *field = &file->fields[index];
    ax_sink *scratch = file->scratch[FIRST_FIELD + index];
    size_t *longest = &((contents *)file->state)->longest_texts[index];
    if (field->dtype != AXDSP_TEXT)
        ax_sink_write(scratch, field->values, rows * axdsp_dtype_size(field->dtype));
    for (size_t row = 0; field->dtype == AXDSP_TEXT && row < rows; row++) {
        const char *text = ((const char *const *)field->values)[row];
        size_t length = count_characters(text);
        *longest = ax_size_max(*longest, length);
        write_text(scratch, text, length + 1);
    }
}

static ax_status append(ax_encoding_file *file, const axdsp_chunk *chunk, ax_error *error)
{
    const void *data = ax_view_data(&file->view, chunk, error);
    if (!data)
        return error->code;
    size_t rows = ax_view_rows(&file->view, chunk);
    ax_epoch epoch;
    if (rows > 0 && ax_epoch_of_chunk(chunk, &epoch))
        AX_TRY(keep_epoch(file, &epoch, error));
    ax_sink_write(file->scratch[DATA], data, rows * file->view.width * file->view.element_bytes);
    for (size_t row = 0; row < rows; row++)
        ax_sink_write(file->scratch[TIMES], &(double){ax_view_time(&file->view, chunk, row)}, sizeof(double));
    for (size_t i = 0; i < file->field_count; i++)
        append_field(file, i, rows);
    return ax_sink_check(file->scratch[DATA], error);
}

static ax_status end(ax_encoding_file *file, ax_error *error)
{
    const ax_table_view *view = &file->view;
    const char *dims[AXDSP_MAX_RANK + 1] = {ax_view_time_name(view)},
                                      *units[AXDSP_MAX_RANK + 1] = {file->has_times ? view->time_unit : ""};
    size_t shape[AXDSP_MAX_RANK + 1] = {view->rows_seen}, rank = 1;
    for (size_t dim = 0; dim < view->spec.rank; dim++) {
        const axdsp_axis *axis = ax_find_axis(&view->spec, view->spec.dims[dim]);
        if (dim == view->chunk_dim)
            continue;
        dims[rank] = view->spec.dims[dim];
        units[rank] = axis ? axis->unit : "";
        shape[rank++] = view->spec.shape[dim];
    }
    AX_TRY(end_array(file, file->of_events ? "value" : "data", file->scratch[DATA], 0,
                     make_header(view->spec.dtype, 0, rank, shape), error));
    AX_TRY(add_row_arrays(file, error));
    for (const axdsp_axis *axis = view->spec.axes; axis < view->spec.axes + view->spec.axis_count; axis++)
        if (strcmp(axis->name, view->spec.chunk_dim) != 0)
            AX_TRY((axis->column_count ? add_axis : add_linear_axis)(file, axis, error));
    AX_TRY(add_array(file, "dims", AXDSP_TEXT, 1, &rank, dims, error));
    AX_TRY(add_array(file, "units", AXDSP_TEXT, 1, &rank, units, error));
    if (view->gain != 0)
        AX_TRY(add_array(file, "rate", AXDSP_FLOAT64, 0, NULL, &(double){1 / view->gain}, error));
    AX_TRY(add_epochs(file, error));
    AX_TRY(add_unit(file, error));
    const contents *zip = file->state;
    return ax_write_archive(file->sink, zip->members, zip->count, error);
}

const ax_file_encoder ax_npz_encoder = {"npz", "npz", true, true, begin, append, end};
