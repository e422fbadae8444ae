/* Finds the target of each of a learner's rows: the sample of its second input that is nearest in time.
 *
 * Whichever comes first waits for the other, so the pairs do not depend on how the inputs are cut. */
#ifndef AX_SUPPORT_TARGETS_H
#define AX_SUPPORT_TARGETS_H

#include "api/processor.h"

typedef struct {
    double time;   /* NaN if its input has none; such rows pair in order */
    double number; /* from 1, since the last reset */
    const double *values;
} ax_training_row;

typedef struct {
    size_t widths[AX_MAX_PORTS]; /* of rows, and of targets */
    double gains[AX_MAX_PORTS];
    size_t capacities[AX_MAX_PORTS];
    ax_history *rows, *targets;
    double *clocks[AX_MAX_PORTS]; /* of each input: whether it has a newest time, and that time */
    int64_t *has_warned;
} ax_targets;

/* For `configure`: declares the state, given the widths. `seconds` is how long a row may wait, or NaN. */
AX_MUST_CHECK ax_status ax_targets_open(ax_stage *stage, ax_targets *self, const ax_layout *const in[],
                                        double seconds);

/* Call for each chunk of either input, with its rows' times, before any of them waits. */
void ax_targets_begin(ax_stage *stage, const ax_targets *self, unsigned port, const double *times,
                      size_t count);

/* Adds `count` rows, which lie `step` values apart, or as many targets. */
AX_MUST_CHECK ax_status ax_targets_add_rows(ax_stage *stage, const ax_targets *self, const double *values,
                                            size_t step, const double *times, double first_number,
                                            size_t count);
AX_MUST_CHECK ax_status ax_targets_add(ax_stage *stage, const ax_targets *self, const double *values,
                                       const double *times, size_t count);

/* Takes the next pair, passing over rows that can have no target. Returns the target, or NULL for no pair. */
const double *ax_targets_next(const ax_targets *self, ax_training_row *row);

/* Forgets the targets that wait, unless a row does. */
void ax_targets_drop_unwanted(const ax_targets *self);

#endif
