/* The values of a coordinate axis: labels, numbers, or a table such as a channel map. */
#ifndef AX_ARRAY_COORDS_H
#define AX_ARRAY_COORDS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "array/value.h"

enum {
    AX_MAX_COLUMNS = 64
};

typedef struct {
    const char *name;   /* "" in the one column of a plain list */
    ax_dtype dtype;     /* AX_TEXT for labels */
    const void *values; /* row-major and aligned, one for each element of the coordinates */
} ax_column;

/* A draft is any such struct, on the stack or in an arena, with `frozen` NULL. Freezing a layout gives
 * it frozen coordinates: immutable, digested once, and shared by all the layouts made from it. To edit
 * a copy of frozen coordinates, clear its `frozen`. */
typedef struct {
    const char *unit;
    size_t rank;
    const char *dims[AX_MAX_RANK];
    size_t shape[AX_MAX_RANK];
    size_t column_count;
    const ax_column *columns;
    struct ax_frozen_coords *frozen;
    uint64_t fingerprint; /* valid once frozen */
} ax_coords;

/* The number of elements. */
size_t ax_coords_count(const ax_coords *coords);

/* Whether the columns have names. */
bool ax_coords_is_table(const ax_coords *coords);

/* The column called `name`, or NULL. "" finds the column of a plain list. */
const ax_column *ax_coords_column(const ax_coords *coords, const char *name);

/* The position of `dim` among the coordinates' dims, or -1. */
int ax_coords_find_dim(const ax_coords *coords, const char *dim);

/* Whether they agree exactly, in the types of their columns too. */
bool ax_coords_equal(const ax_coords *a, const ax_coords *b);

/* An element as text. A number is written to `buffer`. */
typedef char ax_cell_buffer[72];
const char *ax_column_text(const ax_column *column, size_t index, ax_cell_buffer buffer);

/* These make drafts in an arena, or return NULL with an error. They copy no strings. */

/* A plain list along one dimension, which points to `values`. */
AX_MUST_CHECK ax_coords *ax_coords_list(ax_arena *arena, const char *dim, const char *unit, ax_dtype dtype,
                                        const void *values, size_t count, ax_error *error);

/* The elements at `indices`, all in range, along `dim`, which is one of the coordinates' dims. */
AX_MUST_CHECK ax_coords *ax_coords_take(ax_arena *arena, const ax_coords *coords, const char *dim,
                                        const size_t *indices, size_t count, ax_error *error);

/* The same values, as a draft whose unit, dims and shape may be edited. */
AX_MUST_CHECK ax_coords *ax_coords_draft(ax_arena *arena, const ax_coords *coords, ax_error *error);

#endif
