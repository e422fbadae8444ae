/* Reads a list of labels, such as the names of the channels that a matrix of weights belongs to. */
#ifndef AX_FORMATS_READ_LABEL_LIST_H
#define AX_FORMATS_READ_LABEL_LIST_H

#include <axdsp.h>

#include "base/arena.h"

/* If the file is a .npy array of text, or one row or column that mostly holds words, makes `*labels` a list
 * of texts in `arena`. Any other file, and any pipe, leaves it of the kind AXDSP_VALUE_NONE, for
 * ax_read_array. */
AX_MUST_CHECK ax_status ax_read_labels(const char *path, ax_arena *arena, axdsp_value *labels,
                                       ax_error *error);

#endif
