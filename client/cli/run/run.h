/* The state of the run command, which run.c sets up and finishes, and stream.c drives. */
#ifndef AX_CLI_RUN_RUN_H
#define AX_CLI_RUN_RUN_H

#include "cli/run/journal.h"

enum {
    AX_RUN_WINDOW = 16 /* the most requests that are in flight */
};

typedef struct {
    const ax_arguments *arguments;
    ax_error *error;
    ax_journal journal;
    ax_file_set files;
    axdsp_client *client;
    axdsp_session *session;

    axdsp_names inputs, outputs;
    ax_feed *feeds;                /* one for each input */
    ax_file_writer *writers;       /* one for each output */
    const axdsp_layout **expected; /* the same, or NULL where it is not known */
    ax_sketch *sketches;           /* one for each input and then each output, if there is a plot */
    ax_sink *plot, *state;
    double growth; /* how many bytes come out for each that goes in */
    double began;

    /* For stream.c. */
    bool realtime;
    size_t chunk_rows; /* 0 to choose them */
    struct {
        const ax_feed *feed;
        double time;
        size_t bytes;
    } pending[AX_RUN_WINDOW];
    size_t sent, received, pending_bytes;
    double last_contact;
    ax_error idle_failure; /* of the work done while a reader waited, unless its code is AX_OK */
} ax_run;

AX_MUST_CHECK ax_status ax_run_recordings(const ax_arguments *arguments, ax_error *error);

/* Opens the session from --load-state, whose bytes last as long as the run. */
AX_MUST_CHECK ax_status ax_run_restore(ax_run *run, axdsp_bytes *state);

/* A saved state brings its own pipeline, so one that is given as well must be the same. */
AX_MUST_CHECK ax_status ax_run_compare_pipeline(ax_run *run, axdsp_bytes state,
                                                const axdsp_pipeline *pipeline);

/* Starts a feed where the saved session expects it. A session that rejects gaps does not tell. */
AX_MUST_CHECK ax_status ax_run_continue_time(ax_run *run, axdsp_bytes state, ax_feed *feed);

/* Sends all input and writes all output. After an interruption it stops reading, and still succeeds. */
AX_MUST_CHECK ax_status ax_run_stream(ax_run *run);

/* How many rows of a feed's current file go into one request. */
size_t ax_run_chunk_rows(const ax_run *run, const ax_feed *feed);

#endif
