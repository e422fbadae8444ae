/* A recording that is being read, what a file format implements, and the services that all formats use.
 * Errors go to `reader->error`. */
#ifndef AX_FORMATS_READ_FORMAT_H
#define AX_FORMATS_READ_FORMAT_H

#include "array/value.h"
#include "base/arena.h"
#include "formats/read/event_queue.h"
#include "formats/read/source.h"

/* What the user has said about a file. NULL and 0 mean nothing. The strings outlive the reader. */
typedef struct {
    const char *format;
    double rate;
    const char *select;    /* labels, patterns and positions, between commas */
    const char *exclude;   /* the same, of channels to leave out */
    const char *labels;    /* between commas */
    const char *dims;      /* between commas; one of them is "time" */
    const char *precision; /* the dtype to deliver */
    const char *stream;    /* which of a recording's streams */
    bool events;           /* give each block the recording's own events */
    bool allow_truncated;
    bool plain_array; /* no recording: it needs no rate, and no column is a time */

    const char *dtype; /* these three are for raw files */
    size_t channels, skip_bytes;

    const char *separator, *decimal, *header, *time_column, *time_unit, *empty_rows; /* for text */
    size_t skip_lines;
} ax_read_options;

/* How the values of a signal make events. */
typedef enum {
    AX_MARKS_NOTHING,
    AX_MARKS_RISES,   /* each step from 0, or up to a higher code, as MNE's find_events has it */
    AX_MARKS_CHANGES, /* each step to a code other than 0, and such a code in the first row */
    AX_MARKS_LINES,   /* each bit is a digital line, and each rise of one is an event */
} ax_marks;

/* A channel as the file lists it. */
typedef struct {
    const char *label, *unit; /* NULL if the file gives none */
    double rate;              /* 0 if the file does not say */
    double scale, shift;      /* physical value = stored value * scale + shift */
    bool auxiliary;           /* a status or marker channel, which is read only when it is selected */
    bool unreadable;          /* holds no numbers, and cannot be selected */
    ax_marks marks;
    double last_mark; /* NaN before the first row, and -infinity after a word */
    char *last_word;
} ax_recorded_signal;

typedef struct {
    double time;     /* on the clock of the blocks */
    double duration; /* in seconds; 0 if the file gives none */
    const char *label;
} ax_recorded_event;

/* A column of the channel map, such as "x". */
typedef struct {
    const char *name;
    double *values; /* one for each of the file's signals; `chosen` tells which are read */
} ax_signal_property;

/* What the steps of a dimension other than time stand for. All of it may be NULL. */
typedef struct {
    const char *unit;
    double *numbers;
    const char **labels;
} ax_recorded_axis;

/* Rows that follow each other without a break. The data is valid until the next read, and need not be
 * aligned. Time comes first in it, whatever `time_dim` says. */
typedef struct {
    size_t rows; /* 0 at the end */
    double time; /* of the first row, in seconds */
    const void *data;

    /* The events up to the end of these rows that no earlier block had, in order of time and valid until the
     * next read. Only a pipe of EDF+ can bring one later than its rows. The last, empty block has none. */
    const ax_recorded_event *events;
    size_t event_count;
} ax_sample_block;

enum {
    AX_MAX_COMPANIONS = 256,
    AX_MAX_PROPERTIES = 8,
    AX_MAX_READER_NOTES = 16,
};

typedef struct ax_recording {
    const char *path, *name; /* the name is for messages */
    const char *header_path; /* what `source` was opened on: `path`, unless that led to a header */
    const struct ax_format *format;
    const char *companions[AX_MAX_COMPANIONS]; /* other files of the same recording, or NULL */

    ax_dtype dtype;
    size_t rank, time_dim;
    const char *dims[AX_MAX_RANK];
    size_t shape[AX_MAX_RANK];          /* 0 for time */
    size_t width;                       /* elements in a row */
    const char **labels;                /* `width` of them, or NULL */
    const char **units;                 /* the same; "" where one is not known */
    ax_recorded_axis axes[AX_MAX_RANK]; /* for dimensions that `labels` does not describe */
    ax_signal_property properties[AX_MAX_PROPERTIES];
    size_t property_count;
    double rate;
    uint64_t total_rows; /* 0 if unknown */
    bool has_clock;      /* its times are the file's own; otherwise they start at 0 */

    /* What the user should know. More may appear with each read. */
    const char *notes[AX_MAX_READER_NOTES];
    size_t note_count;

    /* The rest is for the formats. */
    ax_read_options options;
    ax_budget budget;
    ax_arena arena;
    ax_source source;
    ax_error *error; /* of the call in progress */
    void *state;
    ax_dtype stored_dtype; /* what the format's `read` delivers */
    size_t signal_count;
    ax_recorded_signal *signals;
    size_t *chosen;      /* `width` positions in `signals` */
    uint64_t rows_read;  /* before the read in progress */
    uint64_t anchor_row; /* the first row since the last break */
    double anchor_time;  /* and its time */
    double frame_rate;   /* if not 0, signals of several rates are read at this one */
    bool take_what_is_ready;
    void *rooms[3];
    size_t room_sizes[3];
    size_t *markers; /* positions in `signals` of those that make events, if events are wanted */
    size_t marker_count;
    ax_event_queue events_by_row, events_by_time;
    ax_arena event_arena; /* holds the last block's events */
    uint64_t events_outside, falling_codes;
} ax_recording;

enum {
    AX_MAGIC_BYTES = 256,
    AX_MAX_WIDTH = 1 << 20,
    AX_SUSPICIOUS_WIDTH = 64, /* more channels than this, and than rows, suggest a transposed array */
};

typedef struct ax_format {
    const char *name;
    const char *extensions; /* between spaces */
    bool has_streams;       /* it takes the option `stream` */

    /* Optional. Sees the first AX_MAGIC_BYTES bytes, padded with zeros. */
    bool (*recognise)(const uint8_t *start);

    /* Optional. Whether a path names a folder or another part of such a recording. If so, stores the path of
     * its header, which is opened instead. `reader->path` stays what the user gave. */
    ax_status (*find_header)(ax_recording *reader, const char **header);

    /* Lists the signals, calls ax_recording_choose, and sets `stored_dtype`. */
    ax_status (*open)(ax_recording *reader);

    /* Sets the block's rows and data. A block that begins after a break calls ax_recording_anchor. */
    ax_status (*read)(ax_recording *reader, size_t rows, ax_sample_block *block);

    /* Optional. Does ax_recording_place_time, where that changes a time. */
    double (*place_time)(const ax_recording *reader, double time, bool counts_samples);

    /* Optional. Called after a failed `open` too, if that set `state`. */
    void (*close)(ax_recording *reader);
} ax_format;

extern const ax_format ax_brainvision_format, ax_edf_format, ax_mcap_format, ax_npy_format, ax_npz_format,
    ax_open_ephys_format, ax_raw_format, ax_spikeglx_format, ax_table_format, ax_wav_format, ax_wfdb_format;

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
AX_MUST_CHECK const char *ax_recording_companion(ax_recording *reader, const char *name);

/* Formats the path of a file of this recording, and records it as a companion; or gives NULL. */
AX_MUST_CHECK const char *ax_recording_path(ax_recording *reader, const char *format, ...) AX_PRINTF(2, 3);

/* Adds a column of NaN to the channel map, and returns its values; or NULL with an error. */
AX_MUST_CHECK double *ax_recording_add_property(ax_recording *reader, const char *name);

/* Reads the samples from the file at `path` instead. */
AX_MUST_CHECK ax_status ax_recording_switch_source(ax_recording *reader, const char *path);

/* Says that the block being read starts at `time`. */
void ax_recording_anchor(ax_recording *reader, double time);

/* The time of a row that lies after the last break. */
double ax_recording_time_of_row(const ax_recording *reader, double row);

/* The dtype that NumPy calls `name`, or an error that lists the names. */
AX_MUST_CHECK ax_status ax_dtype_of_name(const char *name, ax_dtype *dtype, ax_error *error);

/* Cuts a copy of `list` at its commas, and trims each part. Returns NULL with an error. */
AX_MUST_CHECK const char **ax_split_list(ax_arena *arena, const char *list, size_t *count, ax_error *error);

#endif
