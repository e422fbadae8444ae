/* Buffered bytes from a file or a pipe, which can be looked at before they are consumed. */
#ifndef AX_FORMATS_READ_SOURCE_H
#define AX_FORMATS_READ_SOURCE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/status.h"

/* Zeroed, it is closed. Errors do not name the file. A signal that interrupts a read gives CANCELLED. */
typedef struct {
    bool open, seekable, ended;
    int descriptor;
    uint64_t size;     /* of a seekable source */
    uint64_t position; /* of `bytes` in the whole */
    const uint8_t *bytes;
    size_t available; /* at `bytes`, until the next fill */
    uint8_t *buffer;
    size_t capacity;

    /* Optional, in place of the descriptor. Stores how many bytes it gave, which is 0 at the end. */
    ax_status (*produce)(void *context, void *out, size_t room, size_t *count, ax_error *error);
    void *producer;

    /* Optional. Called when a pipe keeps a fill waiting, and again every second. */
    ax_status (*while_idle)(void *context, ax_error *error);
    void *idle_context;
} ax_source;

/* "-" is standard input. */
AX_MUST_CHECK ax_status ax_source_open(ax_source *source, const char *path, ax_error *error);
void ax_source_close(ax_source *source);

/* Waits until `least` bytes are available or the source has ended, and takes up to about `most` if they
 * are ready. */
AX_MUST_CHECK ax_status ax_source_fill(ax_source *source, size_t least, size_t most, ax_error *error);

/* Consumes bytes that are available. */
void ax_source_consume(ax_source *source, size_t count);

/* Consumes any number of bytes, or fails if the source ends first. */
AX_MUST_CHECK ax_status ax_source_skip(ax_source *source, uint64_t count, ax_error *error);

/* Goes on from `position` of a seekable source. */
AX_MUST_CHECK ax_status ax_source_seek(ax_source *source, uint64_t position, ax_error *error);

/* Whether a pipe has nothing new for now. */
bool ax_source_is_idle(const ax_source *source);

/* Copies the rest of a pipe to a temporary file, which takes its place from position 0. */
AX_MUST_CHECK ax_status ax_source_make_seekable(ax_source *source, ax_error *error);

/* Reads exactly `count` bytes of a seekable source, without moving its position. */
AX_MUST_CHECK ax_status ax_source_read_at(ax_source *source, uint64_t position, void *out, size_t count,
                                          ax_error *error);

#endif
