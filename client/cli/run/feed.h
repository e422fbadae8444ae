/* Feeds one input of a pipeline: recordings one after another, or a list of triggers. */
#ifndef AX_CLI_RUN_FEED_H
#define AX_CLI_RUN_FEED_H

#include "cli/common/input_options.h"
#include "cli/common/pipeline_options.h"
#include "formats/common/table_view.h"

typedef struct {
    const char *path;
    ax_recording *reader; /* open ahead of its turn only if it is the first, or a pipe */
    uint64_t size;        /* for the progress bar */

    /* For the summary, once it has been opened. */
    const char *format, *unit; /* the unit that all its channels share, or "" */
    const axdsp_layout *layout;
    uint64_t rows;
    double start;
} ax_feed_file;

typedef struct {
    const char *name;
    ax_read_options options;
    ax_feed_file *files;
    size_t file_count, current;
    ax_table_view view; /* of the current file */
    size_t notes_told;

    axdsp_trigger *triggers;
    size_t trigger_count, next_trigger;
    bool of_triggers;
    bool *answered;    /* for each trigger, whether it has given an epoch or a rejection */
    size_t first_open; /* all before it are answered */

    double origin;  /* where the current file starts, if its own times count from zero */
    double shift;   /* what that adds to its times */
    double end;     /* of what has been read */
    double seconds; /* of signal in that */
    void *transposed;
    size_t transposed_size;

    bool has_chunk; /* read, and not yet sent */
    axdsp_chunk chunk;
} ax_feed;

/* Makes a feed for each of a pipeline's inputs from the operands, --input and --triggers. It opens every
 * file once, so that a fault shows before any work is done, and protects them all. Without `needs_all`, an
 * input may be left with no file. Call ax_feeds_close whatever the result. */
AX_MUST_CHECK ax_status ax_feeds_open(const ax_arguments *arguments, axdsp_names inputs, bool needs_all,
                                      ax_file_set *files, ax_feed **feeds, ax_error *error);
void ax_feeds_close(ax_feed *feeds, size_t count);

/* The current file's, or NULL when there is none left. */
ax_recording *ax_feed_reader(const ax_feed *feed);

/* Reads the next chunk of the current file, or the next trigger. At their end `has_chunk` stays false. */
AX_MUST_CHECK ax_status ax_feed_read(ax_feed *feed, size_t rows, bool exact, ax_error *error);

/* Closes the current file, and opens the next if there is one. */
AX_MUST_CHECK ax_status ax_feed_advance(ax_feed *feed, ax_error *error);

/* A note of the current reader that has not been taken yet, or NULL. */
const char *ax_feed_take_note(ax_feed *feed);

/* From 0 to 1, or -1 if it cannot be known. */
double ax_feed_progress(const ax_feed *feed);

#endif
