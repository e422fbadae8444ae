/* Copies long runs of adjacent cells whole, and scattered cells one by one at a fixed size. */
#include "stages/shape/gather.h"

#include <string.h>

ax_status ax_gather_cells(ax_stage *stage, size_t in_cells, size_t cell_bytes, const size_t *indices,
                          size_t count, ax_gather *gather)
{
    enum {
        LEAST_USEFUL_RUN = 8
    };
    size_t runs = 0;
    for (size_t i = 0; i < count; i++)
        runs += i == 0 || indices[i] != indices[i - 1] + 1;
    bool by_runs = runs * LEAST_USEFUL_RUN <= count || runs == 1;
    size_t pieces = 0, *sources = ax_derived(stage, by_runs ? runs : count, sizeof *sources);
    size_t *sizes = by_runs ? ax_derived(stage, runs, sizeof *sizes) : NULL;
    AX_TRY(ax_status_of(stage));
    for (size_t i = 0; i < count; i++) {
        if (!by_runs || i == 0 || indices[i] != indices[i - 1] + 1)
            sources[pieces++] = indices[i] * cell_bytes;
        if (sizes)
            sizes[pieces - 1] += cell_bytes;
    }
    *gather = (ax_gather){
        .in_bytes = in_cells * cell_bytes,
        .out_bytes = count * cell_bytes,
        .is_identity = runs <= 1 && count == in_cells,
        .count = pieces,
        .sources = sources,
        .sizes = count > 1 ? sizes : NULL,
        .piece_bytes = cell_bytes,
    };
    return AX_OK;
}

ax_status ax_gather_dims(ax_stage *stage, const ax_layout *layout, const int order[], bool whole_chunk,
                         ax_gather *gather)
{
    size_t lengths[AX_MAX_RANK], steps[AX_MAX_RANK], cells = 1;
    for (int dim = layout->rank - 1; dim >= 0; dim--) {
        lengths[dim] = dim == layout->chunk_dim ? 1 : layout->dims[dim].length;
        steps[dim] = cells;
        cells *= lengths[dim];
    }
    if (whole_chunk) {
        lengths[layout->chunk_dim] = ax_chunk_rows(stage);
        steps[layout->chunk_dim] = cells;
        cells = ax_size_multiply(cells, ax_chunk_rows(stage));
    }
    size_t *indices = ax_scratch(stage, cells, sizeof *indices), filled = 1;
    AX_TRY(ax_status_of(stage));
    if (cells > 0)
        indices[0] = 0;
    for (int at = layout->rank - 1; cells > 0 && at >= 0; at--) {
        int dim = order[at];
        for (size_t i = filled; i < filled * lengths[dim]; i++)
            indices[i] = indices[i - filled] + steps[dim];
        filled *= lengths[dim];
    }
    return ax_gather_cells(stage, cells, ax_dtype_size(layout->dtype), indices, cells, gather);
}

/* Where `size` is a constant, each copy is one load and one store. */
static inline __attribute__((always_inline)) void copy_pieces(ax_gather gather, size_t size, char *out,
                                                              const char *in, size_t rows)
{
    for (size_t row = 0; row < rows; row++, in += gather.in_bytes) {
#pragma GCC unroll 4
        for (size_t i = 0; i < gather.count; i++) {
            size_t bytes = size ? size : gather.sizes[i];
            memcpy(out, in + gather.sources[i], bytes);
            out += bytes;
        }
    }
}

ax_emission *ax_emit_gathered(ax_stage *stage, const ax_gather *gather, const ax_chunk *in, size_t out_rows)
{
    if (gather->is_identity && out_rows == in->rows) {
        ax_emission *view = ax_emit_view(stage, 0, in);
        if (view)
            view->chunk.row_axis_count = 0;
        return view;
    }
    ax_emission *out = ax_emit(stage, 0, in, out_rows);
    if (!out || gather->out_bytes == 0)
        return out;
    size_t rows = ax_chunk_bytes(in) / gather->in_bytes;
    if (gather->sizes)
        copy_pieces(*gather, 0, out->data, in->data, rows);
    else if (gather->piece_bytes == 2)
        copy_pieces(*gather, 2, out->data, in->data, rows);
    else if (gather->piece_bytes == 4)
        copy_pieces(*gather, 4, out->data, in->data, rows);
    else if (gather->piece_bytes == 8)
        copy_pieces(*gather, 8, out->data, in->data, rows);
    else
        copy_pieces(*gather, gather->piece_bytes, out->data, in->data, rows);
    return out;
}
