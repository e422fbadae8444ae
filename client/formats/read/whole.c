/* Reads small files whole: arrays for settings, pipeline text and snapshots. */
#include <string.h>

#include "formats/read/recording.h"

enum {
    LARGEST_ARRAY = 256 << 20
};

static ax_status read_rows(ax_recording *reader, ax_arena *arena, ax_tensor *array, ax_error *error)
{
    size_t row_bytes = reader->width * ax_dtype_size(reader->dtype), rows = 0;
    char *data = NULL;
    for (;; rows++) {
        ax_sample_block block;
        AX_TRY(ax_recording_read(reader, 1, true, &block, error));
        if (block.rows == 0)
            break;
        if (rows >= LARGEST_ARRAY / row_bytes)
            return ax_error_set(error, AX_RESOURCE_EXHAUSTED, "bad_file", "%s: is larger than %d MiB",
                                reader->name, LARGEST_ARRAY >> 20);
        if (!(data = ax_arena_grow(arena, data, rows, row_bytes, error)))
            return error->code;
        memcpy(data + rows * row_bytes, block.data, row_bytes);
    }
    *array = (ax_tensor){.dtype = reader->dtype, .rank = reader->rank, .data = data ? data : ""};
    memcpy(array->shape, reader->shape, sizeof array->shape);
    array->shape[0] = rows;
    if (reader->format == &ax_table_format && (rows == 1 || reader->width == 1)) {
        array->rank = 1;
        array->shape[0] = rows * reader->width;
    }
    return AX_OK;
}

ax_status ax_read_array(const char *path, ax_arena *arena, ax_tensor *array, ax_error *error)
{
    ax_recording *reader;
    AX_TRY(ax_recording_open(path, &(ax_read_options){.plain_array = true, .rate = 1}, &reader, error));
    ax_status status = read_rows(reader, arena, array, error);
    ax_recording_close(reader);
    return status;
}

static ax_status read_source(ax_source *source, size_t limit, ax_arena *arena, char **bytes, size_t *size,
                             ax_error *error)
{
    AX_TRY(ax_source_make_seekable(source, error));
    if (source->size > limit)
        return ax_error_set(error, AX_RESOURCE_EXHAUSTED, "bad_file", "is larger than %zu bytes", limit);
    *size = source->size;
    if (!(*bytes = ax_arena_alloc(arena, *size + 1, 1, error)))
        return error->code;
    (*bytes)[*size] = '\0';
    return ax_source_read_at(source, 0, *bytes, *size, error);
}

ax_status ax_read_bytes(const char *path, size_t limit, ax_arena *arena, char **bytes, size_t *size,
                        ax_error *error)
{
    ax_source source = {0};
    ax_status status = ax_source_open(&source, path, error);
    if (status == AX_OK)
        status = read_source(&source, limit, arena, bytes, size, error);
    ax_source_close(&source);
    return status == AX_OK ? AX_OK : ax_error_prefix(error, "%s: ", path);
}
