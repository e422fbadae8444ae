/* Rearranges the elements of each row by a plan that is made once. */
#ifndef AX_STAGES_SHAPE_GATHER_H
#define AX_STAGES_SHAPE_GATHER_H

#include "api/processor.h"

typedef struct {
    size_t in_bytes, out_bytes; /* of a row */
    bool is_identity;
    size_t count;
    const size_t *sources; /* where each piece starts in an input row, in bytes */
    const size_t *sizes;   /* of each piece; NULL if all are `piece_bytes` */
    size_t piece_bytes;
} ax_gather;

/* For `configure`. Rows of `in_cells` cells become the `count` cells at `indices`. */
AX_MUST_CHECK ax_status ax_gather_cells(ax_stage *stage, size_t in_cells, size_t cell_bytes,
                                        const size_t *indices, size_t count, ax_gather *gather);

/* For `configure`. Puts a row's dimensions in the order given, which lists all of the layout's. With
 * `whole_chunk` the row is the entire chunk, whose length the stage's key must count. */
AX_MUST_CHECK ax_status ax_gather_dims(ax_stage *stage, const ax_layout *layout, const int order[],
                                       bool whole_chunk, ax_gather *gather);

/* Emits `in` as `out_rows` rows, without row axes and, if nothing moves, without copying. */
AX_MUST_CHECK ax_emission *ax_emit_gathered(ax_stage *stage, const ax_gather *gather, const ax_chunk *in,
                                            size_t out_rows);

#endif
