/* Joins libzip to sinks: one that takes the archive, and those that hold its members. */
#include "formats/write/archive.h"

#include <stdlib.h>
#include <string.h>
#include <zip.h>

#include "base/budget.h"

enum {
    READ_AHEAD_BYTES = 256 << 10, /* libzip asks for 8 KiB at a time */
    FIRST_OF_JANUARY_1980 = 0x21,
};

/* The state of a libzip source: a place in the archive, or in one member. */
typedef struct {
    ax_archive_member span;
    uint64_t position;
    char *ahead; /* shared by all members, which are read in turn */
    zip_error_t failure;
} cursor;

static zip_int64_t read_member(cursor *at, void *data, zip_uint64_t length)
{
    size_t offset = at->position % READ_AHEAD_BYTES, left = at->span.size - at->position;
    if (offset == 0)
        ax_sink_read(at->span.scratch, at->span.start + at->position, at->ahead,
                     ax_size_min(READ_AHEAD_BYTES, left));
    length = ax_size_min(ax_size_min(length, left), READ_AHEAD_BYTES - offset);
    memcpy(data, at->ahead + offset, length);
    at->position += length;
    return (zip_int64_t)length;
}

static zip_int64_t write_archive(cursor *at, const void *data, zip_uint64_t length)
{
    ax_sink *sink = at->span.scratch;
    size_t over = ax_size_min(length, ax_sink_size(sink) - at->position);
    if (over > 0)
        ax_sink_patch(sink, at->position, data, over);
    ax_sink_write(sink, (const char *)data + over, length - over);
    at->position += length;
    return (zip_int64_t)length;
}

/* Serves as either source. To libzip, the archive starts as an empty file. */
static zip_int64_t serve(void *state, void *data, zip_uint64_t length, zip_source_cmd_t command)
{
    cursor *at = state;
    zip_int64_t result = 0;
    switch (command) {
    case ZIP_SOURCE_SUPPORTS:
        return at->ahead ? ZIP_SOURCE_SUPPORTS_READABLE : ZIP_SOURCE_SUPPORTS_WRITABLE;
    case ZIP_SOURCE_ERROR:
        return zip_error_to_data(&at->failure, data, length);
    case ZIP_SOURCE_STAT:
        ((zip_stat_t *)data)->size = at->span.size;
        ((zip_stat_t *)data)->valid |= ZIP_STAT_SIZE;
        return sizeof(zip_stat_t);
    case ZIP_SOURCE_TELL_WRITE:
        return (zip_int64_t)at->position;
    case ZIP_SOURCE_SEEK_WRITE:
        result = zip_source_seek_compute_offset(at->position, ax_sink_size(at->span.scratch), data, length,
                                                &at->failure);
        at->position = result < 0 ? at->position : (uint64_t)result;
        return result < 0 ? -1 : 0;
    case ZIP_SOURCE_READ:
        result = at->ahead ? read_member(at, data, length) : 0;
        break;
    case ZIP_SOURCE_WRITE:
        result = write_archive(at, data, length);
        break;
    default:
        return 0;
    }
    if (ax_sink_check(at->span.scratch, &(ax_error){0}) == AX_OK)
        return result;
    zip_error_set(&at->failure, ZIP_ER_WRITE, 0);
    return -1;
}

static bool add_member(zip_t *archive, cursor *member)
{
    zip_source_t *source = zip_source_function(archive, serve, member);
    zip_int64_t index = source ? zip_file_add(archive, member->span.name, source, ZIP_FL_ENC_UTF_8) : -1;
    if (index < 0) {
        zip_source_free(source);
        return false;
    }
    return zip_set_file_compression(archive, (zip_uint64_t)index, ZIP_CM_STORE, 0) == 0 &&
           zip_file_set_dostime(archive, (zip_uint64_t)index, 0, FIRST_OF_JANUARY_1980, 0) == 0;
}

/* The last cursor is the archive's. */
static ax_status pack(cursor *cursors, size_t count, ax_error *error)
{
    zip_source_t *target = zip_source_function_create(serve, &cursors[count], NULL);
    zip_t *archive = target ? zip_open_from_source(target, ZIP_CREATE | ZIP_TRUNCATE, NULL) : NULL;
    if (!archive) {
        zip_source_free(target);
        return ax_error_no_memory(error);
    }
    size_t added = 0;
    while (added < count && add_member(archive, &cursors[added]))
        added++;
    if (added == count && zip_close(archive) == 0)
        return AX_OK;
    ax_error_set(error, AX_UNKNOWN, "file", "cannot make the .npz archive: %s", zip_strerror(archive));
    zip_discard(archive);
    for (size_t i = 0; i <= count; i++)
        AX_TRY(ax_sink_check(cursors[i].span.scratch, error));
    return error->code;
}

ax_status ax_write_archive(ax_sink *sink, const ax_archive_member *members, size_t count, ax_error *error)
{
    cursor *cursors = calloc(count + 1, sizeof *cursors);
    char *ahead = malloc(READ_AHEAD_BYTES);
    for (size_t i = 0; cursors && i <= count; i++)
        cursors[i] = i < count ? (cursor){members[i], .ahead = ahead} : (cursor){{.scratch = sink}};
    ax_status status = cursors && ahead ? pack(cursors, count, error) : ax_error_no_memory(error);
    free(cursors);
    free(ahead);
    return status;
}
