/* Reads a recording of any supported format as blocks of rows, in memory that does not grow. */
#ifndef AX_FORMATS_READ_RECORDING_H
#define AX_FORMATS_READ_RECORDING_H

#include "array/value.h"
#include "formats/read/source.h"

/* What the user has said about a file. NULL and 0 mean nothing. The strings outlive the reader. */
typedef struct {
    const char *format;
    double rate;
    const char *select;    /* labels, patterns and positions, between commas */
    const char *labels;    /* between commas */
    const char *dims;      /* between commas; one of them is "time" */
    const char *precision; /* the dtype to deliver */
    bool allow_truncated;
    bool plain_array; /* no recording: it needs no rate, and no column is a time */

    const char *dtype; /* these three are for raw files */
    size_t channels, skip_bytes;

    const char *separator, *decimal, *header, *time_column, *time_unit, *empty_rows; /* for text */
    size_t skip_lines;
} ax_read_options;

/* A channel as the file lists it. */
typedef struct {
    const char *label, *unit; /* NULL if the file gives none */
    double rate;              /* 0 if the file does not say */
    double scale, shift;      /* physical value = stored value * scale + shift */
    bool auxiliary;           /* a status or marker channel, which is read only when it is selected */
    bool unreadable;          /* holds no numbers, and cannot be selected */
} ax_recorded_signal;

/* Rows that follow each other without a break. The data is valid until the next read, and need not be
 * aligned. Time comes first in it, whatever `time_dim` says. */
typedef struct {
    size_t rows; /* 0 at the end */
    double time; /* of the first row, in seconds */
    const void *data;
} ax_sample_block;

enum {
    AX_MAX_COMPANIONS = 2,
    AX_MAX_READER_NOTES = 16,
};

typedef struct ax_recording {
    const char *path, *name; /* the name is for messages */
    const struct ax_format *format;
    const char *companions[AX_MAX_COMPANIONS]; /* other files of the same recording, or NULL */

    ax_dtype dtype;
    size_t rank, time_dim;
    const char *dims[AX_MAX_RANK];
    size_t shape[AX_MAX_RANK]; /* 0 for time */
    size_t width;              /* elements in a row */
    const char **labels;       /* `width` of them, or NULL */
    const char **units;        /* the same; "" where one is not known */
    double rate;
    bool has_clock; /* its times are the file's own; otherwise they start at 0 */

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
    uint64_t total_rows; /* 0 if unknown */
    uint64_t rows_read;  /* before the read in progress */
    uint64_t anchor_row; /* the first row since the last break */
    double anchor_time;  /* and its time */
    bool take_what_is_ready;
    void *rooms[3];
    size_t room_sizes[3];
} ax_recording;

/* "-" is standard input. Errors name the file, and for text the line. */
AX_MUST_CHECK ax_status ax_recording_open(const char *path, const ax_read_options *options,
                                          ax_recording **reader, ax_error *error);

/* Reads `rows` rows, or fewer before a break in time or the end. Unless `exact`, it also returns fewer
 * rather than wait for a pipe. */
AX_MUST_CHECK ax_status ax_recording_read(ax_recording *reader, size_t rows, bool exact,
                                          ax_sample_block *block, ax_error *error);

/* Such as "edf". It lasts as long as the program. */
const char *ax_recording_format(const ax_recording *reader);

/* How much has been read, from 0 to 1, or -1 if that cannot be known. */
double ax_recording_progress(const ax_recording *reader);

/* Accepts NULL. */
void ax_recording_close(ax_recording *reader);

/* Reads a whole .npy or text file, such as a weight matrix, into `arena`. A text file of one row or one
 * column gives one dimension. */
AX_MUST_CHECK ax_status ax_read_array(const char *path, ax_arena *arena, ax_tensor *array, ax_error *error);

/* Reads a whole file of at most `limit` bytes into `arena`, and ends it with a NUL. */
AX_MUST_CHECK ax_status ax_read_bytes(const char *path, size_t limit, ax_arena *arena, char **bytes,
                                      size_t *size, ax_error *error);

/* The dtype that NumPy calls `name`, or an error that lists the names. */
AX_MUST_CHECK ax_status ax_dtype_of_name(const char *name, ax_dtype *dtype, ax_error *error);

/* Cuts a copy of `list` at its commas, and trims each part. Returns NULL with an error. */
AX_MUST_CHECK const char **ax_split_list(ax_arena *arena, const char *list, size_t *count, ax_error *error);

#endif
