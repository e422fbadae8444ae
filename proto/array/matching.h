/* Channels by their labels: finding the labels, matching two lists of them, and moving data accordingly. */
#ifndef AX_ARRAY_MATCHING_H
#define AX_ARRAY_MATCHING_H

#include "array/pipeline.h"

/* The position of `name`, or the count. */
size_t ax_names_find(ax_names names, const char *name);
bool ax_names_equal(ax_names a, ax_names b);

/* A deep copy. */
AX_MUST_CHECK ax_status ax_names_copy(ax_arena *arena, ax_names names, ax_names *copy, ax_error *error);

/* Such as `"C3", "C4" and 6 more`, for messages. */
typedef struct {
    char text[160];
} ax_names_summary;
ax_names_summary ax_names_summarise(ax_names names);

/* The coordinates of a dimension, or NULL unless they run along it alone. */
const ax_coords *ax_dim_coords(const ax_dim *dim);

/* A plain list's one column, or a table's `label`, or else NULL. `coords` may be NULL. */
const ax_column *ax_label_column(const ax_coords *coords);

/* That column as text, which may point into the dimension. Without one, `labels->items` is NULL. */
AX_MUST_CHECK ax_status ax_dim_labels(const ax_dim *dim, ax_arena *arena, ax_names *labels, ax_error *error);

/* Whether two dimensions of frozen layouts have the same length and axis. */
bool ax_dim_is_same(const ax_dim *a, const ax_dim *b);

/* The dimension of channels: `ch`, or else the last that has labels, or else the last. It is never the chunk
 * dimension, and so may be AX_NO_DIM. */
int ax_layout_channel_dim(const ax_layout *layout);

#define AX_UNMATCHED SIZE_MAX

/* Neighbours that stay neighbours. */
typedef struct {
    size_t to, from, count;
} ax_matched_run;

/* Where each label of one list lies in another. It points into both. */
typedef struct {
    ax_names from, to;
    const char *repeated;  /* the first label that a list has twice, or NULL; no such label is matched */
    const size_t *sources; /* for each of `to`, its position in `from`, or AX_UNMATCHED */
    ax_names kept, added, removed; /* in both, only in `to`, and only in `from` */
    size_t run_count;
    const ax_matched_run *runs;
} ax_matching;

AX_MUST_CHECK ax_status ax_match_labels(ax_names from, ax_names to, ax_arena *arena, ax_matching *matching,
                                        ax_error *error);

/* The same, from `sources` that the caller chose, and in which no position is repeated. */
AX_MUST_CHECK ax_status ax_match_sources(ax_names from, ax_names to, const size_t *sources, ax_arena *arena,
                                         ax_matching *matching, ax_error *error);

/* Whether the two lists are the same. */
bool ax_matching_is_identity(const ax_matching *matching);

/* Copies the kept channels of `blocks` blocks, each of which has `cell_bytes` for every channel. */
void ax_matching_copy(const ax_matching *matching, void *to, const void *from, size_t blocks,
                      size_t cell_bytes);

#endif
