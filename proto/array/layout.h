/* The half of an AxisArray that rarely changes: key, dims, shape, dtype and axes. */
#ifndef AX_ARRAY_LAYOUT_H
#define AX_ARRAY_LAYOUT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "array/coords.h"

enum {
    AX_NO_DIM = -1,
    AX_MAX_EXTRA_AXES = 8,
};

typedef enum {
    AX_AXIS_NONE,
    AX_AXIS_LINEAR,
    AX_AXIS_COORDINATE,
} ax_axis_kind;

typedef struct {
    ax_axis_kind kind;
    const char *unit; /* these three are of a linear axis */
    double gain, offset;
    const ax_coords *coords; /* of a coordinate axis; holds its unit too */
} ax_axis;

typedef struct {
    const char *name;
    size_t length;
    ax_axis axis;
    bool streams; /* a further one of the session's streaming_dims: hashed as the chunk dimension is */
} ax_dim;

typedef struct {
    const char *name;
    ax_axis axis;
} ax_named_axis;

typedef enum {
    AX_FORM_DENSE,
    AX_FORM_SPARSE,  /* dense in memory; sparse on the wire */
    AX_FORM_TRIGGER, /* no array at all */
} ax_form;

/* A draft is any such struct, usually a copy of another (`ax_layout draft = *in`) with some fields
 * edited. It borrows its strings and coordinates. ax_layout_freeze checks a draft and makes an
 * immutable, reference-counted layout of it, with the last two fields filled in.
 *
 * The chunk dimension has length 0 and offset 0 here, and no coordinate axis runs along it: each chunk
 * brings those. */
typedef struct {
    const char *key;
    ax_dtype dtype;
    ax_form form;
    int rank;
    ax_dim dims[AX_MAX_RANK]; /* in the order that the client sees */
    int chunk_dim;            /* an index into dims, or AX_NO_DIM */
    bool chunk_dim_guessed;
    int extra_count;
    ax_named_axis extras[AX_MAX_EXTRA_AXES]; /* axes that are named after no dimension */

    size_t width;  /* elements in a row: the product of all lengths but the chunk dimension's */
    uint64_t hash; /* the layout hash, under the default rule */
} ax_layout;

/* Refuses empty or repeated names, coordinates that do not fit their dimensions, gains and offsets that
 * are not finite, and sizes that overflow. Copies all that the draft borrows, and clears the chunk
 * dimension's length and offset. */
AX_MUST_CHECK ax_status ax_layout_freeze(const ax_layout *draft, ax_budget *budget, const ax_layout **frozen,
                                         ax_error *error);

/* For frozen layouts, from any thread. Both accept NULL. */
const ax_layout *ax_layout_retain(const ax_layout *layout);
void ax_layout_release(const ax_layout *layout);

/* The frozen layout that every trigger has. It is never freed. */
const ax_layout *ax_layout_of_triggers(void);

/* Exact comparison, of drafts too. Either may be NULL. */
bool ax_layout_equal(const ax_layout *a, const ax_layout *b);

/* The index of the dimension called `name`, or AX_NO_DIM. */
int ax_layout_find(const ax_layout *layout, const char *name);

/* Whether an axis is called `name`, be it a dimension's or an extra one. */
bool ax_layout_has_axis(const ax_layout *layout, const char *name);

/* Whether its chunks have an offset: there is a chunk dimension, with a linear axis. */
static inline bool ax_layout_has_offset(const ax_layout *layout)
{
    return layout->chunk_dim != AX_NO_DIM && layout->dims[layout->chunk_dim].axis.kind == AX_AXIS_LINEAR;
}

/* Seconds from one row to the next, or 0 if there is no chunk dimension with a linear axis. */
double ax_layout_gain(const ax_layout *layout);

/* A row, seen as outer x length x inner around a dimension other than the chunk dimension. */
typedef struct {
    size_t outer, length, inner;
} ax_split;
ax_split ax_layout_split(const ax_layout *layout, int dim);

/* Such as "(time, ch 256)", for messages. */
typedef struct {
    char text[160];
} ax_layout_summary;
ax_layout_summary ax_layout_summarise(const ax_layout *layout);

/* Edits of a draft. Each keeps chunk_dim on its dimension. */

/* With no chunk dimension declared, lets the first of `names` that is present stand in, and marks any
 * others that are present as streaming. */
void ax_layout_guess_chunk_dim(ax_layout *draft, const char *const *names, size_t count);

/* Declares the chunk dimension, or with AX_NO_DIM that there is none. */
void ax_layout_set_chunk_dim(ax_layout *draft, int dim);

/* Inserts before position `at`. Returns false if the rank is AX_MAX_RANK already. */
AX_MUST_CHECK bool ax_layout_insert_dim(ax_layout *draft, int at, ax_dim dim);

/* Removes a dimension, with every coordinate axis that runs along it. */
void ax_layout_remove_dim(ax_layout *draft, int dim);

/* Gives a dimension a new length and axis. Other coordinate axes that run along it are dropped. */
void ax_layout_replace_dim(ax_layout *draft, int dim, size_t length, ax_axis axis);

static inline ax_axis ax_linear_axis(const char *unit, double gain, double offset)
{
    return (ax_axis){.kind = AX_AXIS_LINEAR, .unit = unit, .gain = gain, .offset = offset};
}

static inline ax_axis ax_coordinate_axis(const ax_coords *coords)
{
    return (ax_axis){.kind = AX_AXIS_COORDINATE, .coords = coords};
}

#endif
