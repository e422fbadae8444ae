/* Resolves the slicer's selection text against one dimension. */
#ifndef AX_STAGES_SHAPE_SELECTION_H
#define AX_STAGES_SHAPE_SELECTION_H

#include "api/processor.h"

typedef struct {
    size_t count;
    size_t *indices;       /* without repeats, as the text orders them; they last as long as the instance */
    bool is_one_range;     /* the whole text is one range */
    bool is_one_index;     /* the whole text is one position, not a label */
    const char *unmatched; /* the first part that matched no label, or NULL */
} ax_selection;

/* For `check`: refuses malformed ranges. */
AX_MUST_CHECK ax_status ax_check_selection(ax_stage *stage, const char *text);

/* `field` is the column that holds the labels, or NULL for the usual one. */
AX_MUST_CHECK ax_status ax_select_indices(ax_stage *stage, const char *text, const ax_dim *dim, size_t length,
                                          const char *field, ax_selection *selection);

#endif
