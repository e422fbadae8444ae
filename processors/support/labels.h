/* Reads a dimension's coordinates as text, the way that Python would print them. */
#ifndef AX_SUPPORT_LABELS_H
#define AX_SUPPORT_LABELS_H

#include "api/processor.h"
#include "array/matching.h"

/* The table's column called `field`. Fails, returning NULL, if the dimension has no such thing. */
const ax_column *ax_require_field(ax_stage *stage, const ax_dim *dim, const char *setting, const char *field);

/* `count` strings that last until the request ends, such as "C3", "7", "7.0" and "True", or NULL. */
AX_MUST_CHECK const char *const *ax_column_labels(ax_stage *stage, const ax_column *column, size_t count);

typedef struct {
    const char *label;
    size_t index;
} ax_label_place;

/* Labels in order, with equal ones by their index, in scratch memory; or NULL. */
AX_MUST_CHECK const ax_label_place *ax_sort_labels(ax_stage *stage, const char *const *labels, size_t count);

/* Like strcmp, but whole numbers come first, by value, so that 10 follows 9. */
int ax_compare_labels(const char *a, const char *b);

#endif
