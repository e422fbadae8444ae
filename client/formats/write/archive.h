/* Packs arrays that wait in scratch files into an uncompressed ZIP archive. */
#ifndef AX_FORMATS_WRITE_ARCHIVE_H
#define AX_FORMATS_WRITE_ARCHIVE_H

#include "formats/write/sink.h"

/* Its contents are `size` bytes of `scratch`, from `start` on. */
typedef struct {
    const char *name;
    ax_sink *scratch;
    uint64_t start, size;
} ax_archive_member;

/* `sink` is empty, and rewrites. Equal members give equal bytes. */
AX_MUST_CHECK ax_status ax_write_archive(ax_sink *sink, const ax_archive_member *members, size_t count,
                                         ax_error *error);

#endif
