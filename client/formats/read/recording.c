/* Finds a file's format, and does what is the same for all formats. */
#include "formats/read/format.h"

#include <ctype.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "formats/common/system.h"
#include "formats/read/lines.h"

enum {
    LEAST_MAGIC_BYTES = 16 /* a slow pipe is not waited on for more */
};

static const ax_format *const formats[] = {
    &ax_npy_format,  &ax_edf_format, &ax_brainvision_format, &ax_wav_format,
    &ax_wfdb_format, &ax_raw_format, &ax_table_format,
};

/* Files that people are likely to try, and what to do instead. */
static const struct {
    const char *magic, *advice;
} foreign_files[] = {
    {"PK\3\4", "is a zip archive, such as .npz or .xlsx; save the array as .npy, or the sheet as CSV"},
    {"\xD0\xCF\x11\xE0", "is an Office document; save the sheet as CSV"},
    {"\x1F\x8B", "is compressed; unpack it, or pipe it in: zcat FILE | axdsp run - ..."},
    {"\x89HDF", "is an HDF5 or NWB file, which axdsp does not read; save the array as .npy"},
    {"MATLAB ", "is a MATLAB file, which axdsp does not read; save the array as .npy or CSV"},
    {"XDF:", "is an XDF file, which axdsp does not read; save the stream as .npy or CSV"},
};

ax_status ax_recording_fail(ax_recording *reader, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    ax_error_vset(reader->error, AX_INVALID_ARGUMENT, "bad_file", format, arguments);
    va_end(arguments);
    return AX_INVALID_ARGUMENT;
}

void ax_recording_note(ax_recording *reader, const char *format, ...)
{
    char text[400];
    va_list arguments;
    va_start(arguments, format);
    ax_text_vformat(text, sizeof text, format, arguments);
    va_end(arguments);
    ax_error ignored;
    const char *note = ax_arena_text(&reader->arena, text, &ignored);
    if (note && reader->note_count < AX_MAX_READER_NOTES)
        reader->notes[reader->note_count++] = note;
}

ax_status ax_recording_truncated(ax_recording *reader, const char *format, ...)
{
    char text[200];
    va_list arguments;
    va_start(arguments, format);
    ax_text_vformat(text, sizeof text, format, arguments);
    va_end(arguments);
    if (!reader->options.allow_truncated)
        return ax_recording_fail(reader, "is truncated: %s; --allow-truncated reads what is there", text);
    ax_recording_note(reader, "is truncated: %s", text);
    return AX_OK;
}

void *ax_recording_alloc(ax_recording *reader, size_t count, size_t size)
{
    return ax_arena_zeroed(&reader->arena, count, size, reader->error);
}

void *ax_recording_room(ax_recording *reader, ax_room room, size_t rows, size_t row_bytes)
{
    size_t size = ax_size_max(ax_size_multiply(rows, row_bytes), 1);
    if (size > reader->room_sizes[room]) {
        ax_budget_free(reader->rooms[room]);
        reader->rooms[room] = ax_budget_alloc(&reader->budget, size, 1, reader->error);
        reader->room_sizes[room] = reader->rooms[room] ? size : 0;
    }
    return reader->rooms[room];
}

char *ax_recording_text(ax_recording *reader, const char *bytes, size_t size)
{
    return ax_clean_text(&reader->arena, bytes, size, reader->error);
}

const char *ax_recording_companion(ax_recording *reader, size_t slot, const char *name)
{
    /* Only the last part counts, since headers keep the paths of the machine that wrote them. */
    const char *backslash = strrchr(name, '\\');
    name = ax_path_name(backslash ? backslash + 1 : name);
    int folder = (int)(ax_path_name(reader->path) - reader->path);
    reader->companions[slot] = ax_arena_format(&reader->arena, reader->error, "%s%.*s%s", folder ? "" : "./",
                                               folder, reader->path, name);
    return reader->companions[slot];
}

ax_status ax_recording_switch_source(ax_recording *reader, const char *path)
{
    ax_source_close(&reader->source);
    if (ax_source_open(&reader->source, path, reader->error) != AX_OK)
        return ax_error_prefix(reader->error, "its data file %s: ", path);
    return AX_OK;
}

void ax_recording_anchor(ax_recording *reader, double time)
{
    reader->anchor_row = reader->rows_read;
    reader->anchor_time = time;
}

static ax_status find_named_format(ax_recording *reader, const char *name)
{
    for (size_t i = 0; i < AX_COUNT(formats); i++)
        if (strcmp(name, formats[i]->name) == 0 || ax_word_is_among(name, formats[i]->extensions))
            reader->format = formats[i];
    return reader->format ? AX_OK : ax_recording_fail(reader, "there is no format called \"%s\"", name);
}

/* A file's first bytes count for more than its name, which people change. */
static ax_status find_format(ax_recording *reader)
{
    const ax_read_options *options = &reader->options;
    if (options->format)
        return find_named_format(reader, options->format);
    AX_TRY(ax_source_fill(&reader->source, options->dtype ? 1 : LEAST_MAGIC_BYTES, 0, reader->error));
    if (reader->source.available == 0)
        return ax_recording_fail(reader, "is empty");
    uint8_t start[AX_MAGIC_BYTES] = {0};
    memcpy(start, reader->source.bytes, ax_size_min(sizeof start, reader->source.available));
    for (size_t i = 0; i < AX_COUNT(formats); i++)
        if (formats[i]->recognise && formats[i]->recognise(start))
            return find_named_format(reader, formats[i]->name);
    if (options->dtype)
        return find_named_format(reader, "raw");
    const char *extension = ax_path_extension(reader->path);
    if (ax_word_is_among(extension, "eeg vmrk"))
        return ax_recording_fail(reader, "is part of a BrainVision recording; name its .vhdr file instead");
    char header[PATH_MAX];
    ax_text_format(header, sizeof header, "%.*shea", (int)(extension - reader->path), reader->path);
    if (strcmp(extension, "dat") == 0 && access(header, F_OK) == 0)
        return ax_recording_fail(reader, "is part of a WFDB record; name its .hea file instead");
    for (size_t i = 0; i < AX_COUNT(foreign_files); i++)
        if (memcmp(start, foreign_files[i].magic, strlen(foreign_files[i].magic)) == 0)
            return ax_recording_fail(reader, "%s", foreign_files[i].advice);
    for (size_t i = 0; i < AX_COUNT(formats); i++)
        if (ax_word_is_among(extension, formats[i]->extensions))
            return find_named_format(reader, formats[i]->name);
    return find_named_format(reader, "text");
}

static ax_status open_reader(ax_recording *reader)
{
    const ax_read_options *options = &reader->options;
    AX_TRY(ax_source_open(&reader->source, reader->path, reader->error));
    AX_TRY(find_format(reader));
    if (options->dims && reader->format != &ax_npy_format && reader->format != &ax_raw_format)
        return ax_recording_fail(reader, "--dims is for .npy and raw files, and this one is %s",
                                 reader->format->name);
    AX_TRY(reader->format->open(reader));
    reader->dtype = reader->stored_dtype;
    if (options->precision && !ax_dtype_is_complex(reader->dtype))
        AX_TRY(ax_dtype_of_name(options->precision, &reader->dtype, reader->error));
    return AX_OK;
}

ax_status ax_recording_open(const char *path, const ax_read_options *options, ax_recording **opened,
                            ax_error *error)
{
    ax_recording *reader = calloc(1, sizeof *reader);
    if (!reader)
        return ax_error_no_memory(error);
    reader->path = path;
    reader->name = strcmp(path, "-") == 0 ? "standard input" : path;
    reader->options = *options;
    reader->budget.name = "a reader";
    reader->budget.limit = (size_t)1 << 30;
    reader->arena = (ax_arena){.budget = &reader->budget, .block_size = 64 << 10};
    reader->error = error;
    if (open_reader(reader) != AX_OK) {
        ax_error_prefix(error, "%s: ", reader->name);
        ax_recording_close(reader);
        return error->code;
    }
    *opened = reader;
    return AX_OK;
}

static ax_status read_block(ax_recording *reader, size_t rows, ax_sample_block *block)
{
    AX_TRY(reader->format->read(reader, rows, block));
    block->time = reader->anchor_time + (double)(reader->rows_read - reader->anchor_row) / reader->rate;
    reader->rows_read += block->rows;
    if (reader->dtype == reader->stored_dtype || block->rows == 0)
        return AX_OK;
    void *converted = ax_recording_room(reader, AX_ROOM_CONVERTED, block->rows,
                                        reader->width * ax_dtype_size(reader->dtype));
    if (!converted)
        return reader->error->code;
    ax_dtype_convert(reader->dtype, converted, reader->stored_dtype, block->data,
                     block->rows * reader->width);
    block->data = converted;
    return AX_OK;
}

ax_status ax_recording_read(ax_recording *reader, size_t rows, bool exact, ax_sample_block *block,
                            ax_error *error)
{
    reader->error = error;
    reader->take_what_is_ready = !exact && !reader->source.seekable;
    *block = (ax_sample_block){0};
    if (read_block(reader, rows, block) != AX_OK)
        return ax_error_prefix(error, "%s: ", reader->name);
    return AX_OK;
}

const char *ax_recording_format(const ax_recording *reader)
{
    return reader->format->name;
}

double ax_recording_progress(const ax_recording *reader)
{
    if (reader->total_rows > 0)
        return fmin((double)reader->rows_read / (double)reader->total_rows, 1);
    if (reader->source.size > 0)
        return fmin((double)reader->source.position / (double)reader->source.size, 1);
    return -1;
}

void ax_recording_close(ax_recording *reader)
{
    if (!reader)
        return;
    if (reader->state && reader->format->close)
        reader->format->close(reader);
    ax_source_close(&reader->source);
    for (size_t i = 0; i < AX_COUNT(reader->rooms); i++)
        ax_budget_free(reader->rooms[i]);
    ax_arena_free(&reader->arena);
    free(reader);
}

ax_status ax_dtype_of_name(const char *name, ax_dtype *dtype, ax_error *error)
{
    char names[200] = "";
    for (int candidate = AX_F32; candidate <= AX_BOOL; candidate++) {
        *dtype = (ax_dtype)candidate;
        if (strcmp(name, ax_dtype_name(*dtype)) == 0)
            return AX_OK;
        ax_text_append(names, sizeof names, "%s%s", *names ? ", " : "", ax_dtype_name(*dtype));
    }
    return ax_error_set(error, AX_INVALID_ARGUMENT, "usage", "there is no dtype \"%s\"; there are %s", name,
                        names);
}

const char **ax_split_list(ax_arena *arena, const char *list, size_t *count, ax_error *error)
{
    const char **parts = NULL;
    for (*count = 0;; list++) {
        size_t length = strcspn(list, ",");
        parts = ax_arena_grow(arena, parts, *count, sizeof *parts, error);
        if (!parts || !(parts[(*count)++] = ax_clean_text(arena, list, length, error)))
            return NULL;
        list += length;
        if (!*list)
            return parts;
    }
}
