/* Writes one output of a pipeline, in as many parts as it has layouts. */
#include "formats/write/file_writer.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "formats/common/epoch.h"
#include "formats/common/system.h"

static ax_status find_encoder(ax_file_writer *writer, const char *format, ax_error *error)
{
    static const ax_file_encoder *const encoders[] = {&ax_npy_encoder, &ax_npz_encoder,
                                                      &ax_csv_encoder, &ax_tsv_encoder,
                                                      &ax_raw_encoder, &ax_brainvision_encoder};
    if (!format)
        format = strcmp(writer->path, "-") == 0 ? "csv"
                 : strncmp(writer->path, "/dev/", 5) == 0 && !*ax_path_extension(writer->path)
                     ? "csv"
                     : ax_path_extension(writer->path);
    for (size_t i = 0; i < AX_COUNT(encoders); i++) {
        writer->encoder = encoders[i];
        if (ax_word_is_among(format, encoders[i]->extensions))
            return AX_OK;
    }
    return ax_error_set(
        error, AX_INVALID_ARGUMENT, "usage",
        "%s: its name should end in .npy, .npz, .csv, .tsv, .vhdr or .raw; or give --output-format",
        writer->path);
}

/* Parts count from 1. Returns NULL with an error. */
static const char *part_path(const ax_file_writer *writer, size_t number, ax_error *error)
{
    char tag[32];
    snprintf(tag, sizeof tag, "part%zu", number);
    return number == 1 ? writer->path : ax_tag_path(writer->files->arena, writer->path, tag, error);
}

static ax_status add_part(ax_file_writer *writer, ax_error *error)
{
    ax_arena *arena = writer->files->arena;
    ax_written_part *parts = ax_arena_grow(arena, writer->parts, writer->part_count, sizeof *parts, error);
    if (!parts)
        return error->code;
    writer->parts = parts;
    writer->part_count++;
    if (!writer->path)
        return AX_OK;
    const char *path = part_path(writer, writer->part_count, error);
    if (!path)
        return error->code;
    AX_TRY(ax_files_create(writer->files, path, writer->encoder->rewrites, &writer->file.sink, error));
    parts[writer->part_count - 1].sink = writer->file.sink;
    return AX_OK;
}

ax_status ax_file_writer_open(ax_file_writer *writer, ax_file_set *files, const char *path,
                              const char *format, const ax_output_context *context, ax_error *error)
{
    if (path && strcmp(path, "/dev/null") == 0)
        path = NULL;
    *writer = (ax_file_writer){.files = files, .path = path, .context = context};
    if (path)
        AX_TRY(find_encoder(writer, format, error));
    writer->table.has_fields = !path || writer->encoder->holds_fields;
    return add_part(writer, error);
}

/* Every column of the axes that run along the rows alone, but for the one that gives their times. */
static ax_status list_fields(ax_encoding_file *file, const axdsp_chunk *chunk, ax_error *error)
{
    const axdsp_column *own = ax_row_column(chunk, file->view.spec.chunk_dim);
    file->has_times = !own || own->dtype != AXDSP_TEXT;
    for (size_t i = 0; i < chunk->row_axis_count; i++) {
        const axdsp_axis *axis = &chunk->row_axes[i];
        for (size_t j = 0; axis->rank == 1 && j < axis->column_count; j++) {
            const axdsp_column *column = &axis->columns[j];
            if ((own && column == own && file->has_times) || ax_dtype_is_complex((ax_dtype)column->dtype))
                continue;
            if (file->field_count == AX_MOST_ROW_FIELDS)
                return ax_error_set(error, AX_RESOURCE_EXHAUSTED, "bad_output",
                                    "a row has more than %d coordinates", AX_MOST_ROW_FIELDS);
            ax_row_field *field = &file->fields[file->field_count++];
            field->dtype = column->dtype;
            if (!(field->axis = ax_arena_text(&file->arena, axis->name, error)) ||
                !(field->column = ax_arena_text(&file->arena, column->name, error)))
                return error->code;
        }
    }
    return AX_OK;
}

static ax_status find_values(ax_row_field *field, const axdsp_chunk *chunk, ax_error *error)
{
    for (size_t i = 0; i < chunk->row_axis_count; i++) {
        const axdsp_axis *axis = &chunk->row_axes[i];
        for (size_t j = 0; axis->rank == 1 && strcmp(axis->name, field->axis) == 0 && j < axis->column_count;
             j++) {
            field->values = axis->columns[j].values;
            if (strcmp(axis->columns[j].name, field->column) == 0 && axis->columns[j].dtype == field->dtype)
                return AX_OK;
        }
    }
    return ax_error_set(error, AX_FAILED_PRECONDITION, "bad_output",
                        "the output's rows no longer have the coordinate %s", field->axis);
}

ax_status ax_file_writer_check(const ax_file_writer *writer, const axdsp_layout *layout, ax_error *error)
{
    if (writer->path && writer->encoder->check && writer->encoder->check(layout, error) != AX_OK)
        return ax_error_prefix(error, "%s: ", writer->path);
    return AX_OK;
}

static ax_status begin_part(ax_file_writer *writer, const axdsp_chunk *chunk, ax_error *error)
{
    ax_encoding_file *file = &writer->file;
    AX_TRY(ax_file_writer_check(writer, chunk->layout, error));
    writer->parts[writer->part_count - 1].layout = axdsp_layout_retain(chunk->layout);
    ax_view_set_layout(&file->view, chunk->layout);
    file->files = writer->files;
    file->context = writer->context;
    file->of_epochs = ax_epoch_of_chunk(chunk, &(ax_epoch){0});
    file->of_events = writer->table.source.layout && chunk->layout == writer->table.layout;
    AX_TRY(list_fields(file, chunk, error));
    return writer->path && writer->encoder->begin ? writer->encoder->begin(file, error) : AX_OK;
}

static void release_file(ax_encoding_file *file)
{
    for (size_t i = 0; i < AX_COUNT(file->scratch); i++)
        ax_sink_close(file->scratch[i]);
    ax_view_free(&file->view);
    ax_arena_free(&file->arena);
    *file = (ax_encoding_file){0};
}

static ax_status end_part(ax_file_writer *writer, ax_error *error)
{
    if (writer->path && writer->encoder->end)
        AX_TRY(writer->encoder->end(&writer->file, error));
    if (writer->path)
        AX_TRY(ax_files_finish(writer->files, writer->file.sink, error));
    release_file(&writer->file);
    return AX_OK;
}

static ax_status change_layout(ax_file_writer *writer, const axdsp_layout *layout, ax_error *error)
{
    if (writer->path && ax_sink_is_stream(writer->file.sink))
        return ax_error_set(error, AX_FAILED_PRECONDITION, "layout_changed",
                            "the output's layout changed, to %s, and a stream cannot begin a new part; write "
                            "to a file",
                            ax_describe_layout(layout).text);
    AX_TRY(end_part(writer, error));
    return add_part(writer, error);
}

/* Gives the chunk to write: `chunk`, or else its events in `rows`. Returns NULL with an error. */
static const axdsp_chunk *as_written(ax_file_writer *writer, const axdsp_chunk *chunk, axdsp_chunk *rows,
                                     ax_error *error)
{
    if (chunk->layout && !(writer->tabulates_sparse && ax_layout_is_sparse(chunk->layout)))
        return chunk;
    return ax_tabulate_events(&writer->table, chunk, rows, error) == AX_OK ? rows : NULL;
}

ax_status ax_file_writer_append(ax_file_writer *writer, const axdsp_chunk *chunk, ax_error *error)
{
    ax_table_view *view = &writer->file.view;
    axdsp_chunk rows;
    if (chunk->layout && chunk->rows == 0) {
        axdsp_layout_release(writer->rowless);
        writer->rowless = axdsp_layout_retain(chunk->layout);
        return AX_OK;
    }
    if (!(chunk = as_written(writer, chunk, &rows, error)))
        return error->code;
    if (view->layout && !axdsp_layout_equal(view->layout, chunk->layout))
        AX_TRY(change_layout(writer, chunk->layout, error));
    if (!view->layout)
        AX_TRY(begin_part(writer, chunk, error));
    ax_written_part *part = &writer->parts[writer->part_count - 1];
    if (part->rows == 0 && ax_view_rows(view, chunk) > 0)
        part->start = ax_view_time(view, chunk, 0);
    for (size_t i = 0; i < writer->file.field_count; i++)
        AX_TRY(find_values(&writer->file.fields[i], chunk, error));
    if (writer->path)
        AX_TRY(writer->encoder->append(&writer->file, chunk, error));
    part->rows = view->rows_seen += ax_view_rows(view, chunk);
    return writer->path ? ax_sink_check(writer->file.sink, error) : AX_OK;
}

ax_status ax_file_writer_flush(ax_file_writer *writer, ax_error *error)
{
    if (!writer->path || !ax_sink_is_stream(writer->file.sink))
        return AX_OK;
    ax_sink_flush(writer->file.sink);
    return ax_sink_check(writer->file.sink, error);
}

ax_status ax_file_writer_finish(ax_file_writer *writer, const axdsp_layout *expected, ax_error *error)
{
    expected = writer->rowless ? writer->rowless : expected;
    if (!writer->file.view.layout && expected) {
        axdsp_chunk empty = {.layout = ax_layout_is_of_triggers(expected) ? NULL : expected}, rows;
        const axdsp_chunk *chunk = as_written(writer, &empty, &rows, error);
        AX_TRY(chunk ? begin_part(writer, chunk, error) : error->code);
    }
    return writer->file.view.layout ? end_part(writer, error) : AX_OK;
}

ax_status ax_file_writer_find_old_part(const ax_file_writer *writer, const char **path, ax_error *error)
{
    *path = NULL;
    if (!writer->path || ax_sink_is_stream(writer->parts[0].sink))
        return AX_OK;
    const char *next = part_path(writer, writer->part_count + 1, error);
    if (!next)
        return error->code;
    *path = access(next, F_OK) == 0 ? next : NULL;
    return AX_OK;
}

void ax_file_writer_close(ax_file_writer *writer)
{
    release_file(&writer->file);
    ax_event_table_free(&writer->table);
    axdsp_layout_release(writer->rowless);
    for (size_t i = 0; i < writer->part_count; i++)
        axdsp_layout_release(writer->parts[i].layout);
    writer->part_count = 0;
}
