/* The .hea header of a WFDB record, which lists either signals or the segments that the record is made of. */
#ifndef AX_FORMATS_READ_WFDB_HEADER_H
#define AX_FORMATS_READ_WFDB_HEADER_H

#include "formats/read/format.h"

/* A frame holds `per_frame` samples of each signal. Neighbouring signals with one `file` share its frames. */
typedef struct {
    const char *file, *unit, *label;
    int format;
    size_t per_frame;
    uint64_t skew;   /* frames of the file that come before the signal's first sample */
    uint64_t offset; /* bytes of the file that come before its first frame */
    double gain, baseline;
    int32_t first_value;
    uint16_t checksum; /* 0 if there is none */
} ax_wfdb_signal;

typedef struct {
    const char *name; /* "~" for a stretch with no samples */
    uint64_t frames;
} ax_wfdb_segment;

typedef struct {
    double frame_rate;
    uint64_t frames; /* 0 if the header does not say */
    size_t signal_count, segment_count;
    ax_wfdb_signal *signals; /* NULL if there are segments */
    ax_wfdb_segment *segments;
} ax_wfdb_header;

/* The header lies in `arena`. */
AX_MUST_CHECK ax_status ax_wfdb_parse_header(ax_recording *reader, ax_source *source, ax_arena *arena,
                                             ax_wfdb_header *header);

#endif
