/* What a file format implements, and what the reader offers it. Errors go to `reader->error`. */
#ifndef AX_FORMATS_READ_FORMAT_H
#define AX_FORMATS_READ_FORMAT_H

#include "formats/read/recording.h"

enum {
    AX_MAGIC_BYTES = 256,
    AX_MAX_WIDTH = 1 << 20,
    AX_SUSPICIOUS_WIDTH = 64, /* more channels than this, and than rows, suggest a transposed array */
};

typedef struct ax_format {
    const char *name;
    const char *extensions; /* between spaces */

    /* Optional. Sees the first AX_MAGIC_BYTES bytes, padded with zeros. */
    bool (*recognise)(const uint8_t *start);

    /* Lists the signals, calls ax_recording_choose, and sets `stored_dtype`. */
    ax_status (*open)(ax_recording *reader);

    /* Sets the block's rows and data. A block that begins after a break calls ax_recording_anchor. */
    ax_status (*read)(ax_recording *reader, size_t rows, ax_sample_block *block);

    /* Optional. Called after a failed `open` too, if that set `state`. */
    void (*close)(ax_recording *reader);
} ax_format;

extern const ax_format ax_brainvision_format, ax_edf_format, ax_npy_format, ax_raw_format, ax_table_format,
    ax_wav_format, ax_wfdb_format;

/* Returns INVALID_ARGUMENT. */
ax_status ax_recording_fail(ax_recording *reader, const char *format, ...) AX_PRINTF(2, 3);

void ax_recording_note(ax_recording *reader, const char *format, ...) AX_PRINTF(2, 3);

/* For a file that holds less than it should: fails, or only notes it if the user allows that. */
AX_MUST_CHECK ax_status ax_recording_truncated(ax_recording *reader, const char *format, ...) AX_PRINTF(2, 3);

/* Zeroed memory that lasts as long as the reader, or NULL with an error. */
AX_MUST_CHECK void *ax_recording_alloc(ax_recording *reader, size_t count, size_t size);

/* Working memory, whose contents last until more is asked of the same room; or NULL with an error. */
typedef enum {
    AX_ROOM_STORED,
    AX_ROOM_BLOCK,
    AX_ROOM_CONVERTED,
} ax_room;
AX_MUST_CHECK void *ax_recording_room(ax_recording *reader, ax_room room, size_t rows, size_t row_bytes);

/* A trimmed UTF-8 copy of text from a file, which may be in Windows-1252. Control characters become
 * spaces. Returns NULL with an error. */
AX_MUST_CHECK char *ax_recording_text(ax_recording *reader, const char *bytes, size_t size);

/* The path of a file called `name` beside the reader's own, recorded as a companion; or NULL. */
AX_MUST_CHECK const char *ax_recording_companion(ax_recording *reader, size_t slot, const char *name);

/* Reads the samples from the file at `path` instead. */
AX_MUST_CHECK ax_status ax_recording_switch_source(ax_recording *reader, const char *path);

/* Makes `count` signals with no label and no scaling. */
AX_MUST_CHECK ax_status ax_recording_list_signals(ax_recording *reader, size_t count, double rate);

/* Picks among the signals as the options say, and sets the rate, dims, labels and units. */
AX_MUST_CHECK ax_status ax_recording_choose(ax_recording *reader);

/* Whether a label is one that devices give to their trigger and marker channels. */
bool ax_label_is_status(const char *label);

/* Says that the block being read starts at `time`. */
void ax_recording_anchor(ax_recording *reader, double time);

#endif
