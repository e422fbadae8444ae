/* Reads one signal file of a WFDB record, a frame at a time, in any of the formats in which it may be stored.
 */
#ifndef AX_FORMATS_READ_WFDB_FRAMES_H
#define AX_FORMATS_READ_WFDB_FRAMES_H

#include <sndfile.h>

#include "formats/read/wfdb_header.h"

/* Zeroed, it is closed. */
typedef struct {
    const ax_wfdb_signal *signals; /* those in the file */
    size_t signal_count;
    uint64_t frames;      /* in the file */
    uint64_t frames_read; /* including those that were asked for beyond its end */
    int32_t *codes;       /* of the last frame, one signal after another */
    int64_t invalid_code; /* marks a missing sample */
    uint32_t *sums;       /* of each signal's codes so far */

    /* The rest is private. */
    const struct wfdb_storage *storage;
    ax_source source;
    SNDFILE *flac;
    size_t frame_size, spare_count;
    int32_t *scratch, spares[3]; /* spares are decoded, but belong to the next frame */
} ax_wfdb_frames;

/* Its memory comes from `arena`. Close it after a failure too. */
AX_MUST_CHECK ax_status ax_wfdb_frames_open(ax_recording *reader, const char *path,
                                            const ax_wfdb_signal *signals, size_t count, ax_arena *arena,
                                            ax_wfdb_frames *file);

/* Reads the next frame into `codes`. Beyond the end of the file it only counts. */
AX_MUST_CHECK ax_status ax_wfdb_frames_next(ax_recording *reader, ax_wfdb_frames *file);

void ax_wfdb_frames_close(ax_wfdb_frames *file);

#endif
