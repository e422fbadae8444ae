/* Writes one output of a pipeline, in as many parts as it has layouts. */
#include "formats/write/file_writer.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "formats/common/epoch.h"
#include "formats/common/system.h"

static ax_status find_encoder(ax_file_writer *writer, const char *format, ax_error *error)
{
    static const ax_file_encoder *const encoders[] = {&ax_npy_encoder, &ax_npz_encoder, &ax_csv_encoder,
                                                      &ax_tsv_encoder, &ax_raw_encoder};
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
    return ax_error_set(error, AX_INVALID_ARGUMENT, "usage",
                        "%s: its name should end in .npy, .npz, .csv, .tsv or .raw; or give --output-format",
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
    ax_part *parts = ax_arena_grow(arena, writer->parts, writer->part_count, sizeof *parts, error);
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
                              const char *format, ax_error *error)
{
    if (path && strcmp(path, "/dev/null") == 0)
        path = NULL;
    *writer = (ax_file_writer){.files = files, .path = path};
    if (path)
        AX_TRY(find_encoder(writer, format, error));
    return add_part(writer, error);
}

static ax_status begin_part(ax_file_writer *writer, const axdsp_layout *layout, ax_error *error)
{
    writer->parts[writer->part_count - 1].layout = axdsp_layout_retain(layout);
    ax_view_set_layout(&writer->file.view, layout);
    return writer->path && writer->encoder->begin ? writer->encoder->begin(&writer->file, error) : AX_OK;
}

static void release_file(ax_encoding_file *file)
{
    ax_sink_close(file->scratch);
    ax_view_free(&file->view);
    ax_arena_free(&file->arena);
    *file = (ax_encoding_file){0};
}

static ax_status end_part(ax_file_writer *writer, ax_error *error)
{
    if (writer->path && writer->encoder->end)
        AX_TRY(writer->encoder->end(&writer->file, error));
    if (writer->path)
        AX_TRY(ax_sink_finish(writer->file.sink, error));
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

ax_status ax_file_writer_append(ax_file_writer *writer, const axdsp_chunk *chunk, ax_error *error)
{
    ax_table_view *view = &writer->file.view;
    if (view->layout && !axdsp_layout_equal(view->layout, chunk->layout))
        AX_TRY(change_layout(writer, chunk->layout, error));
    if (!view->layout) {
        writer->file.of_epochs = ax_epoch_of_chunk(chunk, &(ax_epoch){0});
        AX_TRY(begin_part(writer, chunk->layout, error));
    }
    ax_part *part = &writer->parts[writer->part_count - 1];
    if (part->rows == 0 && ax_view_rows(view, chunk) > 0)
        part->start = ax_view_time(view, chunk, 0);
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
    if (!writer->file.view.layout && expected)
        AX_TRY(begin_part(writer, expected, error));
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
    for (size_t i = 0; i < writer->part_count; i++)
        axdsp_layout_release(writer->parts[i].layout);
    writer->part_count = 0;
}
