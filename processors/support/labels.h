/* Reads a dimension's coordinates as text, the way that Python would print them. */
#ifndef AX_SUPPORT_LABELS_H
#define AX_SUPPORT_LABELS_H

#include "api/processor.h"

/* The coordinates of a dimension, or NULL unless they run along it alone. */
const ax_coords *ax_dim_coords(const ax_dim *dim);

/* A plain list's one column, or a table's `label`, or else NULL. `coords` may be NULL. */
const ax_column *ax_label_column(const ax_coords *coords);

/* The table's column called `field`. Fails, returning NULL, if the dimension has no such thing. */
const ax_column *ax_require_field(ax_stage *stage, const ax_dim *dim, const char *setting, const char *field);

/* `count` strings that last until the request ends, such as "C3", "7", "7.0" and "True", or NULL. */
AX_MUST_CHECK const char *const *ax_column_labels(ax_stage *stage, const ax_column *column, size_t count);

#endif
