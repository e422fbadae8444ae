/* Where output goes: a file that appears whole or not at all, or else standard output, a pipe or a device. */
#ifndef AX_FORMATS_WRITE_SINK_H
#define AX_FORMATS_WRITE_SINK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/status.h"

/* A sink is written, finished, and published. Closing it earlier leaves nothing behind. The first failure
 * of a write sticks, and the next ax_sink_check or ax_sink_finish reports it. Errors name the file. */
typedef struct ax_sink ax_sink;

/* "-" is standard output. A sink that `rewrites` may be patched and read; if it is a stream, it is
 * therefore gathered in a temporary file and sent when it is finished. */
AX_MUST_CHECK ax_status ax_sink_open(const char *path, bool rewrites, ax_sink **sink, ax_error *error);

/* A sink that rewrites and is never finished, to gather data for the sink `beside`. It lies on the same disk,
 * where TMPDIR may be too small. */
AX_MUST_CHECK ax_status ax_sink_open_scratch(const ax_sink *beside, ax_sink **sink, ax_error *error);

/* Once a file is large, another thread writes it, and a failure shows a little later. */
void ax_sink_write(ax_sink *sink, const void *bytes, size_t size);
void ax_sink_print(ax_sink *sink, const char *format, ...) AX_PRINTF(2, 3);
void ax_sink_patch(ax_sink *sink, uint64_t position, const void *bytes, size_t size);
void ax_sink_read(ax_sink *sink, uint64_t position, void *bytes, size_t size);
void ax_sink_flush(ax_sink *sink);

uint64_t ax_sink_size(const ax_sink *sink);
bool ax_sink_is_stream(const ax_sink *sink);

/* Lets no one but its owner read the file. */
void ax_sink_make_private(ax_sink *sink);

AX_MUST_CHECK ax_status ax_sink_check(const ax_sink *sink, ax_error *error);

/* Puts everything on the disk, under a hidden name. */
AX_MUST_CHECK ax_status ax_sink_finish(ax_sink *sink, ax_error *error);

/* Gives a finished file its name, or else `path` in the same folder, in one step. */
AX_MUST_CHECK ax_status ax_sink_publish(ax_sink *sink, const char *path, ax_error *error);

/* Accepts NULL. */
void ax_sink_close(ax_sink *sink);

/* Whether two paths lead to one regular file, or would once it is made. */
bool ax_same_file(const char *a, const char *b);

#endif
