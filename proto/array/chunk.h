/* One message of a stream: a layout, and what changes from one message to the next. */
#ifndef AX_ARRAY_CHUNK_H
#define AX_ARRAY_CHUNK_H

#include "array/layout.h"

/* Coordinates that run along the chunk dimension: irregular times, or a flag for each sample. */
typedef struct {
    const char *name;
    const ax_coords *coords; /* a draft, never digested */
} ax_row_axis;

typedef struct {
    bool has_timestamp, has_period;
    double timestamp;
    double period[2];
    ax_value value;
} ax_trigger;

/* A chunk owns nothing. Its data is row-major, in one of two orders:
 * - as sent: in the order of the layout's dims, and not necessarily aligned;
 * - by rows, inside the engine: `rows` rows of `layout->width` elements, with no gaps, aligned. The
 *   other dimensions keep their order within a row. */
typedef struct {
    const ax_layout *layout;
    size_t rows;   /* 1 if there is no chunk dimension */
    double offset; /* of the first row, if the chunk dimension has a linear axis */
    const void *data;
    size_t row_axis_count;
    const ax_row_axis *row_axes;
    ax_map attrs;
    const ax_trigger *trigger; /* set when the layout's form is AX_FORM_TRIGGER */
} ax_chunk;

static inline size_t ax_chunk_elements(const ax_chunk *chunk)
{
    return ax_size_multiply(chunk->rows, chunk->layout->width);
}

static inline size_t ax_chunk_bytes(const ax_chunk *chunk)
{
    return ax_size_multiply(ax_chunk_elements(chunk), ax_dtype_size(chunk->layout->dtype));
}

/* The row axis called `name`, or NULL. */
const ax_coords *ax_chunk_row_axis(const ax_chunk *chunk, const char *name);

/* Whether coordinates run along the chunk's chunk dimension, and agree with its shape. */
bool ax_chunk_fits_row_axis(const ax_chunk *chunk, const ax_coords *coords);

/* Whether the two orders of a layout's data are one and the same. */
bool ax_layout_is_sent_by_rows(const ax_layout *layout);

/* Copy a chunk's data from one order to the other. */
void ax_chunk_copy_to_rows(const ax_chunk *as_sent, void *by_rows);
void ax_chunk_copy_from_rows(const ax_chunk *by_rows, void *as_sent);

/* Transposes a `rows` by `columns` matrix whose cells are `cell_bytes` long. No alignment is needed. */
void ax_transpose(void *out, const void *in, size_t rows, size_t columns, size_t cell_bytes);

#endif
