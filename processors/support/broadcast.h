/* Lines up the rows of two inputs by the names of their dimensions. */
#ifndef AX_SUPPORT_BROADCAST_H
#define AX_SUPPORT_BROADCAST_H

#include "support/backlog.h"

typedef struct {
    size_t width; /* of the joint row */

    /* For each of its elements, the place in a row of that input; NULL if that is the element's own. */
    const size_t *sources[AX_MAX_PORTS];
} ax_broadcast;

/* Drafts the joint layout: the first input's, with the dimensions that only the second has at the end. An
 * input is repeated along a dimension that it lacks, or where its length is 1. Other lengths must agree. */
AX_MUST_CHECK ax_status ax_broadcast_configure(ax_stage *stage, const ax_layout *const in[],
                                               ax_broadcast *plan, ax_layout *joint);

/* The oldest `count` rows of one input as joint rows, in their own dtype. NULL on failure. */
AX_MUST_CHECK const void *ax_broadcast_rows(ax_stage *stage, const ax_broadcast *plan, const ax_rows *rows,
                                            size_t count);

#endif
