/* Feeds one input of a pipeline: recordings one after another, or triggers. */
#ifndef AX_CLI_RUN_FEED_H
#define AX_CLI_RUN_FEED_H

#include <axdsp.h>

#include "formats/common/units.h"
#include "formats/read/recording.h"
#include "formats/read/trigger_table.h"

typedef struct {
    const char *path;
    const char *name;          /* for messages */
    ax_recording *reader;      /* open ahead of its turn only if it is the first, or a pipe */
    bool is_regular;           /* it can be read again, and never keeps its reader waiting */
    uint64_t size;             /* for the progress bar */
    const char *format, *unit; /* the unit that all its channels share, or "" */
    const axdsp_layout *layout;

    /* What has been sent, which the reading thread does not touch. */
    uint64_t rows;
    double start;
} ax_feed_file;

typedef struct {
    const char *name;
    ax_read_options options;
    ax_feed_file *files;
    size_t file_count, current;
    ax_units units;
    size_t notes_told;

    bool of_triggers; /* from a table, or else the events of a recording */
    bool of_events;
    ax_trigger_table table;
    size_t next_trigger;

    double origin;  /* where the current file starts, if its own times count from zero */
    double shift;   /* what that adds to its times */
    bool has_begun; /* the current file has given rows */
    double end;     /* of what has been read */
    double seconds; /* of signal in that */
    void *transposed;
    size_t transposed_size;

    bool has_chunk; /* read, and not yet passed on */
    axdsp_chunk chunk;
    const ax_recorded_event *events; /* within the chunk; their times lack the shift */
    size_t event_count;

    /* What has been sent, which the reading thread does not touch. */
    size_t triggers_sent;
    double seconds_sent, end_sent;
    const axdsp_layout *layout_sent; /* NULL before the first chunk */
} ax_feed;

/* The current file's, or NULL when there is none left. */
ax_recording *ax_feed_reader(const ax_feed *feed);

/* Opens a file to learn its layout and units, so that a fault shows before any work is done. */
AX_MUST_CHECK ax_status ax_feed_inspect(ax_feed *feed, ax_feed_file *file, ax_arena *arena, ax_error *error);

/* Moves the times of a table of triggers onto the clock of the first file of `signal`, whose origin is set.
 */
void ax_feed_place_triggers(ax_feed *feed, const ax_feed *signal);

/* Reads the next chunk of the current file, or the next trigger. At their end `has_chunk` stays false. */
AX_MUST_CHECK ax_status ax_feed_read(ax_feed *feed, size_t rows, bool exact, ax_error *error);

/* Closes the current file, and opens the next if there is one. */
AX_MUST_CHECK ax_status ax_feed_advance(ax_feed *feed, ax_error *error);

/* A note of the current reader that has not been taken yet, or NULL. */
const char *ax_feed_take_note(ax_feed *feed);

/* From 0 to 1, or -1 if it cannot be known. */
double ax_feed_progress(const ax_feed *feed);

/* Accepts NULL. */
void ax_feeds_close(ax_feed *feeds, size_t count);

#endif
