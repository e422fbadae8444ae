/* Reads coordinates as numbers, and broadcasts settings over a row. */
#include "support/positions.h"

#include "numerics/kernels/pointwise.h"
#include "support/binding.h"

const ax_coords *ax_coords_along(const ax_layout *layout, const ax_chunk *chunk, int dim)
{
    const ax_dim *along = &layout->dims[dim];
    if (dim == layout->chunk_dim)
        return along->axis.kind == AX_AXIS_LINEAR ? NULL : ax_chunk_row_axis(chunk, along->name);
    return along->axis.kind == AX_AXIS_COORDINATE ? along->axis.coords : NULL;
}

ax_status ax_positions_along(ax_stage *stage, const ax_layout *layout, const ax_chunk *chunk, int dim,
                             ax_positions *positions)
{
    const ax_dim *along = &layout->dims[dim];
    *positions = (ax_positions){.step = 1};
    if (along->axis.kind == AX_AXIS_LINEAR) {
        positions->origin = dim == layout->chunk_dim ? chunk->offset : along->axis.offset;
        positions->step = along->axis.gain;
    }
    const ax_coords *coords = ax_coords_along(layout, chunk, dim);
    if (!coords)
        return AX_OK;
    const ax_column *column = ax_coords_column(coords, "");
    if (!column || column->dtype == AX_TEXT || coords->rank != 1 ||
        ax_coords_find_dim(coords, along->name) != 0)
        return ax_fail(stage, "needs one number for each element of \"%s\", whose axis holds something else",
                       along->name);
    double *listed = ax_scratch(stage, coords->shape[0], sizeof *listed);
    if (listed)
        ax_dtype_convert(AX_F64, listed, column->dtype, column->values, coords->shape[0]);
    positions->listed = listed;
    return ax_status_of(stage);
}

/* The step through `numbers` for each dimension of the layout. Returns false if the shapes do not fit. */
static bool find_strides(const ax_layout *layout, const ax_numbers *numbers, size_t *strides)
{
    size_t left = numbers->rank;
    size_t stride = 1;
    for (int dim = layout->rank - 1; dim >= 0 && left > 0; dim--) {
        if (dim == layout->chunk_dim)
            continue;
        size_t length = numbers->shape[--left];
        if (length != 1 && length != layout->dims[dim].length)
            return false;
        strides[dim] = length == 1 ? 0 : stride;
        stride *= length;
    }
    return numbers->count == stride;
}

double *ax_spread_over_row(ax_stage *stage, const ax_layout *layout, const char *setting,
                           const ax_numbers *numbers)
{
    size_t strides[AX_MAX_RANK] = {0};
    if (!find_strides(layout, numbers, strides)) {
        ax_fail_to_fit(stage, "%s has %zu values, but must be one number or fit the last dimensions of %s",
                       setting, numbers->count, ax_layout_summarise(layout).text);
        return NULL;
    }
    for (int dim = 0; dim < layout->rank; dim++) {
        if (strides[dim])
            ax_notice_positions(stage, setting, layout, dim);
    }
    size_t width = layout->width;
    double *row = ax_scratch(stage, ax_size_add(width, AX_ROW_OVERLAP), sizeof *row);
    if (!row)
        return NULL;
    for (size_t column = 0; column < width; column++) {
        size_t index = 0;
        size_t rest = column;
        for (int dim = layout->rank - 1; dim >= 0; dim--) {
            size_t length = dim == layout->chunk_dim ? 1 : layout->dims[dim].length;
            index += rest % length * strides[dim];
            rest /= length;
        }
        row[column] = numbers->values[index];
    }
    for (size_t i = 0; i < AX_ROW_OVERLAP; i++)
        row[width + i] = width ? row[i] : 0;
    return row;
}
