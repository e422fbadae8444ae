/* The instance of the stages that turn samples into whole numbers. */
#ifndef AX_STAGES_SCALE_CODES_H
#define AX_STAGES_SCALE_CODES_H

#include "support/elementwise.h"

typedef struct {
    const ax_pointwise_kernels *kernels;
    ax_code_range range;
    ax_dtype dtype;
} ax_codes;

/* Refuses a `min_val` and `max_val` that span nothing, or more than a double holds. */
AX_MUST_CHECK ax_status ax_codes_check(ax_stage *stage, double min_val, double max_val);

ax_status ax_codes_configure(ax_stage *stage, ax_codes *codes, const ax_layout *in, ax_code_range range,
                             ax_dtype dtype);

/* Emits the codes of a chunk, with these attrs. */
ax_status ax_codes_emit(ax_stage *stage, const ax_codes *codes, const ax_chunk *in, ax_map attrs);

#endif
