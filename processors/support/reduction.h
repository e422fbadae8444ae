/* The operations of the aggregate stages, on a stretch of one dimension. */
#ifndef AX_SUPPORT_REDUCTION_H
#define AX_SUPPORT_REDUCTION_H

#include "numerics/kernels/fold.h"
#include "support/positions.h"

typedef enum {
    AX_MAX,
    AX_MIN,
    AX_MEAN,
    AX_MEDIAN,
    AX_STD,
    AX_SUM,
    AX_NAN_MAX,
    AX_NAN_MIN,
    AX_NAN_MEAN,
    AX_NAN_MEDIAN,
    AX_NAN_STD,
    AX_NAN_SUM,
    AX_ARGMIN,
    AX_ARGMAX,
    AX_TRAPEZOID,
    AX_NON_ZERO, /* for counting events; no setting names it */
} ax_operation;

/* The choices of an `operation` setting, in the order above. */
extern const char *const ax_operation_names[];

/* Whether the result is a position along the dimension. Those are always float64. */
static inline bool ax_operation_locates(ax_operation operation)
{
    return operation == AX_ARGMIN || operation == AX_ARGMAX;
}

static inline bool ax_operation_reads_positions(ax_operation operation)
{
    return ax_operation_locates(operation) || operation == AX_TRAPEZOID;
}

/* Fails for complex samples unless the operation can take their parts one by one. */
AX_MUST_CHECK ax_status ax_operation_check(ax_stage *stage, ax_operation operation, ax_dtype dtype);

/* Some operations need no samples kept: they are a start, one fold that may come in pieces, and a finish.
 * `state->companions` is used only if the fold has them. */
bool ax_operation_streams(ax_operation operation);
ax_fold ax_operation_fold(ax_operation operation);
void ax_fold_start(ax_fold fold, const ax_fold_state *state, size_t width);
void ax_operation_finish(ax_operation operation, const ax_fold_kernels *kernels, const ax_fold_state *state,
                         size_t width, size_t rows);

/* Elements `first` to `first + count` of the middle dimension of an array of real numbers. */
typedef struct {
    const void *data;
    ax_dtype dtype;
    ax_split shape;
    size_t first, count;
    ax_positions positions; /* of the whole dimension, for the operations that read them */
} ax_reduced_span;

/* The whole of a chunk's dimension. Complex samples are taken as pairs of real ones. */
ax_reduced_span ax_stretch_of(const ax_chunk *chunk, int dim);

/* In `configure`: declares the scratch for reducing `dim` of each chunk, which grows with the results. */
void ax_expect_reduction(ax_stage *stage, const ax_layout *layout, int dim);

/* What ax_reduce spends on so many elements. */
double ax_reduction_operations(ax_operation operation, double elements);

/* Writes outer x inner results as `dtype`, or as its parts. Their bits do not depend on `outer`. */
AX_MUST_CHECK ax_status ax_reduce(ax_stage *stage, ax_operation operation, ax_reduced_span stretch,
                                  ax_dtype dtype, void *out);

#endif
