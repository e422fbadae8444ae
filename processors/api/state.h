/* The memory that a processor keeps from one chunk to the next. It declares this in `configure`, and the
 * engine saves, restores, undoes, resets and remaps it.
 *
 * A block's name is a literal. Its name, its type and the order of its elements are part of the snapshot
 * format. */
#ifndef AX_API_STATE_H
#define AX_API_STATE_H

#include "api/stage.h"

/* ---- State that all channels share, or that mixes them ---- */

/* Zeroed state. Restoring may fill it with any bits, so it must never be used as an index or a size. */
AX_MUST_CHECK void *ax_state(ax_stage *stage, const char *name, ax_dtype dtype, size_t count);

/* State that is safe as an index: restoring refuses any value outside [min, max], which includes 0. */
AX_MUST_CHECK int64_t *ax_counter(ax_stage *stage, const char *name, size_t count, int64_t min, int64_t max);

/* Past rows, oldest first and contiguous, of which the newest `capacity` outlast each `run`. A history has
 * its memory from the start. A queue takes it as it fills, and keeps its rows if an update changes its
 * capacity. If only the dtype changes, the rows are converted where that truncates nothing. */
typedef struct ax_history ax_history;
AX_MUST_CHECK ax_history *ax_history_new(ax_stage *stage, const char *name, ax_dtype dtype, size_t width,
                                         size_t capacity);
AX_MUST_CHECK ax_history *ax_queue_new(ax_stage *stage, const char *name, ax_dtype dtype, size_t width,
                                       size_t capacity);

/* Gives a queue that is sure to fill its memory now, so that the stream is not refused later. */
void ax_reserve(ax_stage *stage, ax_history *queue);

/* Says that a history holds no samples, so that losing its rows needs no notice. */
void ax_mark_bookkeeping(ax_stage *stage, ax_history *history);

/* ---- State for each channel ----
 *
 * The same four kinds, with values for each element of a row of the input. Under the policy "remap" the
 * engine moves them with the labels, and leaves the stage's other state as it is. So a stage whose other
 * state mixes channels must not use these: it then resets instead. */

/* The values lie as `layers` x the row's width x `parts`; in a history, each row does. 0 counts as 1. */
typedef struct {
    size_t layers, parts;
    double start;             /* the values of a channel that joins a running stream */
    bool starts_as_first_row; /* instead, in a history of input rows: copies of its first sample */
} ax_per_channel;

AX_MUST_CHECK void *ax_channel_state(ax_stage *stage, const char *name, ax_dtype dtype, ax_per_channel shape);
AX_MUST_CHECK int64_t *ax_channel_counter(ax_stage *stage, const char *name, int64_t min, int64_t max);
AX_MUST_CHECK ax_history *ax_channel_history(ax_stage *stage, const char *name, ax_dtype dtype,
                                             ax_per_channel shape, size_t capacity);
AX_MUST_CHECK ax_history *ax_channel_queue(ax_stage *stage, const char *name, ax_dtype dtype,
                                           ax_per_channel shape, size_t capacity);

/* In `run`, for a start that ax_per_channel cannot express: whether each element of a row joins with this
 * chunk. NULL if none does. */
const bool *ax_newcomers(const ax_stage *stage);

/* ---- How long state lasts ---- */

/* State that goes while the stage's own hash stands is not reported as a reset: the engine gives a notice
 * for rows that a history loses, and the stage for anything else that matters. */
typedef enum {
    AX_KEEP_WITH_KEY,     /* while the stage's own hash of every input stands; the default */
    AX_KEEP_WITH_LAYOUT,  /* while the default hash of every input does, for a stage that narrows its own */
    AX_KEEP_WITH_INPUT_0, /* while the default hash of one input does, whose rows "each channel" then means */
    AX_KEEP_WITH_INPUT_1,

    /* Learned or given, rather than recent. It outlives gaps, and changes of rate, of lineage and of other
     * channels. Where the first such block is all zeros, the reply lists the channel, or the stage, as
     * uncalibrated. It is written only after ax_modify. */
    AX_KEEP_AS_CALIBRATION,
} ax_state_scope;

/* Applies to the state that is declared from here on. */
void ax_scope_state(ax_stage *stage, ax_state_scope scope);

/* ---- Large state ---- */

/* To undo a request, the engine copies a stage's state before each. State that is declared after this call
 * is not copied, and is written only after ax_modify. Histories never need either. */
void ax_copy_on_modify(ax_stage *stage);

/* Call before writing to these bytes of a block. A whole block is copied only once in a request. */
AX_MUST_CHECK ax_status ax_modify(ax_stage *stage, void *address, size_t bytes);

/* ---- Models ----
 *
 * A model is calibration that mixes channels, of a stage whose key has `binds_to_model`. Until any of it is
 * written, the stage sees its input as it comes. From then on it sees the channels that it had then, in that
 * order. Loading state replaces the whole model. */

/* In `configure`: the model that the new instance will be filled with, or NULL. Only its blocks' shapes are
 * of use, for sizes that the inputs do not give, and they may be anything. */
const ax_stage_state *ax_model(const ax_stage *stage);

/* Whether the first block of its calibration holds anything. Not for `configure`. */
bool ax_is_calibrated(const ax_stage *stage);

/* The names of the model's outputs. They are the labels of a bound second input, unless the stage sets
 * them, as a classifier does. */
ax_names ax_model_outputs(const ax_stage *stage);
AX_MUST_CHECK ax_status ax_set_model_outputs(ax_stage *stage, ax_names names);

/* In `fit` or `run`: what is emitted from here on means something new, so later stages lose their state and
 * their calibration. */
void ax_mark_new_meaning(ax_stage *stage);

/* ---- Using a history ---- */

/* How many rows it holds. When `run` starts this is at most the capacity, but after a restore it may be
 * any such number, whatever the stage's counters say. */
size_t ax_history_rows(const ax_history *history);

/* The rows. Adding more may move them, but what this returned stays readable as ax_scratch does. */
const void *ax_history_data(const ax_history *history);

/* Adds rows, even beyond the capacity, and returns them for the caller to fill, or NULL on failure. */
AX_MUST_CHECK void *ax_history_extend(ax_stage *stage, ax_history *history, size_t rows);

/* Adds a copy of rows, or zeros if `data` is NULL. */
AX_MUST_CHECK ax_status ax_history_push(ax_stage *stage, ax_history *history, const void *data, size_t rows);

/* Forgets the oldest rows, or all if it holds fewer. */
void ax_history_drop(ax_history *history, size_t rows);

#endif
