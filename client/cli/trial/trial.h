/* Plays a made-up signal through a pipeline, in one of several manners that must not change its output. */
#ifndef AX_CLI_TRIAL_TRIAL_H
#define AX_CLI_TRIAL_TRIAL_H

#include <axdsp.h>

#include "base/arena.h"

enum {
    AX_TRIAL_RATE = 1000,
    AX_TRIAL_ROWS = 4000,
    AX_TRIAL_LAST_HOLE = 300, /* the rows after this are all finite */
};

typedef enum {
    AX_PLAY_PLAINLY,
    AX_PLAY_IN_COMPANY,  /* another session gets a louder chunk before each */
    AX_PLAY_WITH_UNDO,   /* a later stage refuses a louder chunk before each */
    AX_PLAY_RESTORED,    /* the session is replaced by its snapshot after each chunk */
    AX_PLAY_AFTER_RESET, /* a louder signal and a reset come first */
    AX_PLAY_REORDERED,   /* half-way the channels move up one place, under remap */
} ax_play_manner;

typedef struct {
    ax_play_manner manner;
    uint64_t cut_seed; /* 0 gives chunks of one length */
    bool has_holes;    /* NaN and infinity, early on */
} ax_play;

typedef struct {
    axdsp_client *client;
    const char *pipeline; /* of one input */
    size_t channels;
    axdsp_dtype dtype; /* float32 or float64 */
    ax_arena *arena;
    ax_error *error;
} ax_trial;

/* All that came out. */
typedef struct {
    size_t count;
    double *values;
    size_t width;     /* of the last chunk's rows, in values */
    double last_time; /* of its last row */

    /* For AX_PLAY_REORDERED. */
    size_t first_moved;    /* the first value after the move */
    bool was_reset;        /* some stage was, by the move */
    bool has_moved_labels; /* the output's channels are the input's, in their new order */
} ax_trial_output;

/* The output lies in the trial's arena. */
AX_MUST_CHECK ax_status ax_trial_play(const ax_trial *trial, ax_play play, ax_trial_output *output);

/* Finds whether any stage says that its output depends on how the input is cut. */
AX_MUST_CHECK ax_status ax_trial_is_chunk_sensitive(const ax_trial *trial, bool *is_sensitive);

#endif
