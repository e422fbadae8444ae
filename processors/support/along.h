/* For stages that work along one dimension, which may be the chunk dimension. */
#ifndef AX_SUPPORT_ALONG_H
#define AX_SUPPORT_ALONG_H

#include "api/processor.h"

/* A chunk, seen as blocks of `length` x `inner` elements. */
typedef struct {
    int dim;
    bool is_chunk_dim; /* then the whole chunk is one block */
    size_t blocks_per_row, length, inner;
} ax_along;

/* For `key`: if `axis` names the chunk dimension, the stage is configured for each length of chunk. */
void ax_along_key(const ax_layout *layout, const char *axis, ax_state_key *key);

/* For `configure`, after ax_along_key. With no `axis`, takes the last dimension but the chunk dimension. */
AX_MUST_CHECK ax_status ax_along_resolve(ax_stage *stage, const ax_layout *layout, const char *axis,
                                         ax_along *along);

static inline size_t ax_along_blocks(const ax_along *along, const ax_chunk *chunk)
{
    return along->is_chunk_dim ? 1 : chunk->rows * along->blocks_per_row;
}

/* How many vectors along the dimension a row has, or its share of them. A complex one counts as two. */
static inline double ax_along_vectors(const ax_along *along, const ax_layout *layout)
{
    double blocks = along->is_chunk_dim ? 1 / (double)along->length : (double)along->blocks_per_row;
    return blocks * (double)along->inner * (ax_dtype_is_complex(layout->dtype) ? 2 : 1);
}

/* Transposes each of `blocks` matrices of `rows` x `columns` cells. */
void ax_transpose_blocks(void *out, const void *in, size_t blocks, size_t rows, size_t columns,
                         size_t cell_bytes);

/* Gives an emission those row axes of `in` that do not run along the dimension `changed`. */
AX_MUST_CHECK ax_status ax_keep_row_axes(ax_stage *stage, ax_emission *out, const ax_chunk *in,
                                         const char *changed);

/* Gives an emission the row axes of `in`, with only the elements at `indices` along `dim`. */
AX_MUST_CHECK ax_status ax_take_row_axes(ax_stage *stage, ax_emission *out, const ax_chunk *in,
                                         const char *dim, const size_t *indices, size_t count);

/* Sets output 0 of a stage that only moves data, so that sparse events stay sparse on the wire. */
ax_status ax_set_moved_output(ax_stage *stage, const ax_layout *draft);

/* Inserts a dimension that `setting` names into a draft, or fails if the name or the rank forbids it. */
AX_MUST_CHECK ax_status ax_add_dim(ax_stage *stage, ax_layout *draft, int at, const char *setting,
                                   ax_dim dim);

/* Adds one of the input's dimensions at the end of a draft, under a name that `setting` gave. It keeps its
 * part as the chunk dimension, and its axis unless that runs along another dimension too. */
AX_MUST_CHECK ax_status ax_append_dim(ax_stage *stage, ax_layout *out, const ax_layout *in, int dim,
                                      const char *setting, const char *name);

/* For `check`: a setting is none or a list of names. */
AX_MUST_CHECK ax_status ax_check_names(ax_stage *stage, const char *setting, const ax_value *names);

#endif
