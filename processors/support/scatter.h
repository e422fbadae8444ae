/* The weighted mean of a stream of rows, and the sums of products of their deviations from it, as
 * calibration.
 *
 * Rows join the sums in batches of a fixed size, so the bits do not depend on how they were cut. */
#ifndef AX_SUPPORT_SCATTER_H
#define AX_SUPPORT_SCATTER_H

#include "api/processor.h"

typedef struct {
    const char *mean, *sums, *totals, *batch, *batch_rows;
} ax_scatter_names;

#define AX_SCATTER_NAMES(prefix)                                                                             \
    ((ax_scatter_names){prefix "_mean", prefix "_scatter", prefix "_totals", prefix "_batch",                \
                        prefix "_batch_rows"})

typedef struct {
    size_t width;
    double half_life; /* NaN for none */
    const size_t
        *span_ends; /* or NULL: only columns in one span meet. For each column, where its span ends */

    size_t *row_starts, sum_count;
    double *mean, *sums;
    double *totals; /* the weight so far, and the time at which that holds */
    double *batch;  /* rows, each followed by its time */
    int64_t *batch_rows;
} ax_scatter;

/* For `configure`: declares the state, given the first three members. */
AX_MUST_CHECK ax_status ax_scatter_open(ax_stage *stage, ax_scatter *self, ax_scatter_names names);

/* For `configure`: each row of the stage's input will be added. */
void ax_scatter_expect_rows(ax_stage *stage, const ax_scatter *self);

enum {
    AX_SCATTER_CELL_OPERATIONS = 50 /* that ax_scatter_block spends on each value */
};

/* Adds a row that is `head_width` values of `head`, and the rest from `tail`. */
AX_MUST_CHECK ax_status ax_scatter_add(ax_stage *stage, const ax_scatter *self, const double *head,
                                       size_t head_width, const double *tail, double time);

/* Brings the open batch into the sums. The functions below read only those. */
AX_MUST_CHECK ax_status ax_scatter_settle(ax_stage *stage, const ax_scatter *self);

AX_MUST_CHECK ax_status ax_scatter_clear(ax_stage *stage, const ax_scatter *self);

/* The sum of the rows' weights, of which the newest is 1. */
static inline double ax_scatter_weight(const ax_scatter *self)
{
    return self->totals[0];
}

bool ax_scatter_is_constant(const ax_scatter *self, size_t column);

typedef enum {
    AX_ABOUT_MEAN,
    AX_ABOUT_ZERO,
    AX_ABOUT_ZERO_IF_VARYING, /* but 0 wherever a column is constant */
} ax_centring;

/* The sum of products of two columns in one span. */
double ax_scatter_at(const ax_scatter *self, size_t one, size_t other, ax_centring centring);

/* A matrix of those, in scratch memory, or NULL. */
AX_MUST_CHECK double *ax_scatter_block(ax_stage *stage, const ax_scatter *self, size_t first_row, size_t rows,
                                       size_t first_column, size_t columns, ax_centring centring);

#endif
