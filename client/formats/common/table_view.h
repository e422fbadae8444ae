/* Sees chunks of any layout as a table: one row for each step of the chunk dimension, with a time and
 * named columns. Files and plots are made from that. */
#ifndef AX_FORMATS_COMMON_TABLE_VIEW_H
#define AX_FORMATS_COMMON_TABLE_VIEW_H

#include <axdsp.h>

#include "array/dtype.h"
#include "base/status.h"

/* Zeroed, it has no layout. */
typedef struct {
    const axdsp_layout *layout; /* retained */
    axdsp_layout_spec spec;
    size_t chunk_dim; /* spec.rank if there is none: then each chunk is one row */
    size_t width, element_bytes;
    bool timed;  /* otherwise a row's time is its number */
    double gain; /* 0 unless the rows are evenly spaced */
    const char *time_unit;
    uint64_t rows_seen;
    void *buffer;
    size_t buffer_bytes;
} ax_table_view;

void ax_view_set_layout(ax_table_view *view, const axdsp_layout *layout);
void ax_view_free(ax_table_view *view);

size_t ax_view_rows(const ax_table_view *view, const axdsp_chunk *chunk);

/* The chunk's data with the chunk dimension first, until the next call; or NULL with an error. */
AX_MUST_CHECK const void *ax_view_data(ax_table_view *view, const axdsp_chunk *chunk, ax_error *error);

/* Converts rows to doubles, and complex values to their magnitudes. `out` has room for two for each. */
void ax_view_magnitudes(const ax_table_view *view, const void *data, size_t rows, double *out);

/* `rows_seen` must count the rows of earlier chunks. */
double ax_view_time(const ax_table_view *view, const axdsp_chunk *chunk, size_t row);

/* The chunk dimension's name, or "chunk". */
const char *ax_view_time_name(const ax_table_view *view);

typedef struct {
    char text[256];
} ax_label;

/* Such as "Cz", or "10.5 Hz/Cz" for a column of several dimensions. */
ax_label ax_view_column_label(const ax_table_view *view, size_t column);

/* The same for one element of one dimension. */
ax_label ax_view_element_label(const ax_table_view *view, size_t dim, size_t index);

/* The dimension called "ch", or else the last but the chunk dimension, or else the rank. */
size_t ax_view_channel_dim(const ax_table_view *view);

/* The longest dimension with a numeric axis, such as frequency, or the rank if none is longer than 5. */
size_t ax_view_numeric_dim(const ax_table_view *view);

/* The column of a chunk's row axis called `name`, if that is a plain list; or NULL. */
const axdsp_column *ax_row_column(const axdsp_chunk *chunk, const char *name);

/* Such as "float32 (time, ch 8) at 250 Hz". */
ax_label ax_describe_layout(const axdsp_layout *layout);

bool ax_layout_is_sparse(const axdsp_layout *layout);

/* Whether a layout in a report of axdsp_check stands for triggers. */
bool ax_layout_is_of_triggers(const axdsp_layout *layout);

/* The axis called `name`, or NULL. */
const axdsp_axis *ax_find_axis(const axdsp_layout_spec *spec, const char *name);

/* Whether element `index` of a one-dimensional axis is a number. If so, stores it. Accepts NULL. */
bool ax_axis_number(const axdsp_axis *axis, size_t index, double *number);

/* A (time, ch) layout or any other with a linear "time" axis, and labels, if any, along `dims[label_dim]`. */
AX_MUST_CHECK ax_status ax_make_layout(axdsp_layout_spec spec, double rate, size_t label_dim,
                                       const char *const *labels, const axdsp_layout **layout,
                                       ax_error *error);

/* Copies a failure of libaxdsp, if `status` is one. Returns the status. */
ax_status ax_adopt(axdsp_status status, const axdsp_error *failure, ax_error *error);

#endif
