/* The services that all file formats use. */
#include "formats/read/format.h"

#include <math.h>
#include <string.h>

#include "base/text.h"
#include "formats/common/decoding.h"
#include "formats/common/system.h"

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

double ax_recording_time_of_row(const ax_recording *reader, double row)
{
    return reader->anchor_time + (row - (double)reader->anchor_row) / reader->rate;
}

const char *ax_recording_path(ax_recording *reader, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *path = ax_arena_vformat(&reader->arena, reader->error, format, arguments);
    va_end(arguments);
    for (size_t i = 0; path && i < AX_MAX_COMPANIONS; i++)
        if (!reader->companions[i] || strcmp(reader->companions[i], path) == 0)
            return reader->companions[i] = path;
    return path;
}

const char *ax_recording_companion(ax_recording *reader, const char *name)
{
    /* Only the last part counts, since headers keep the paths of the machine that wrote them. */
    const char *backslash = strrchr(name, '\\');
    name = ax_path_name(backslash ? backslash + 1 : name);
    int folder = (int)(ax_path_name(reader->path) - reader->path);
    return ax_recording_path(reader, "%s%.*s%s", folder ? "" : "./", folder, reader->path, name);
}

double *ax_recording_add_property(ax_recording *reader, const char *name)
{
    if (reader->property_count == AX_MAX_PROPERTIES) {
        ax_recording_fail(reader, "has more than %d columns in its channel map", AX_MAX_PROPERTIES);
        return NULL;
    }
    double *values = ax_recording_alloc(reader, reader->signal_count, sizeof *values);
    if (!values)
        return NULL;
    for (size_t i = 0; i < reader->signal_count; i++)
        values[i] = NAN;
    reader->properties[reader->property_count++] = (ax_signal_property){name, values};
    return values;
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
