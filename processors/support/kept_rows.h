/* The training rows of a learner that needs more than their sums, each with its class, as calibration. */
#ifndef AX_SUPPORT_KEPT_ROWS_H
#define AX_SUPPORT_KEPT_ROWS_H

#include "api/processor.h"

typedef struct {
    size_t width, most;
    double half_life; /* NaN for none */
    ax_history *rows; /* each is its time, its class's number and its values */
    ax_history *names;
} ax_kept_rows;

/* For `configure`: declares the state, given the first three members. */
AX_MUST_CHECK ax_status ax_kept_rows_open(ax_stage *stage, ax_kept_rows *self);

/* Past `most`, the oldest row goes. */
AX_MUST_CHECK ax_status ax_kept_rows_add(ax_stage *stage, const ax_kept_rows *self, const double *values,
                                         const char *class_name, double time);

/* Rows and their weights, of which the newest of all is 1. */
typedef struct {
    size_t count;
    const double **rows;
    double *weights;
} ax_row_set;

typedef struct {
    ax_row_set all;
    ax_names classes;     /* that have rows, sorted */
    ax_row_set *by_class; /* parts of `all` */
} ax_training_set;

/* Lists the rows, in scratch memory. */
AX_MUST_CHECK ax_status ax_kept_rows_read(ax_stage *stage, const ax_kept_rows *self, ax_training_set *set);

double ax_row_set_weight(const ax_row_set *set);

/* The weighted mean of the first `width` values of the rows, in scratch memory, or NULL. It is exact for a
 * value that is constant. */
AX_MUST_CHECK double *ax_row_set_mean(ax_stage *stage, const ax_row_set *set, size_t width);

#endif
