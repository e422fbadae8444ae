/* Looks up a chunk's row axes, and reorders its data. */
#include "array/chunk.h"

#include <string.h>

const ax_coords *ax_chunk_row_axis(const ax_chunk *chunk, const char *name)
{
    for (size_t i = 0; i < chunk->row_axis_count; i++) {
        if (strcmp(chunk->row_axes[i].name, name) == 0)
            return chunk->row_axes[i].coords;
    }
    return NULL;
}

bool ax_chunk_fits_row_axis(const ax_chunk *chunk, const ax_coords *coords)
{
    const ax_layout *layout = chunk->layout;
    bool along_rows = false;
    for (size_t i = 0; i < coords->rank; i++) {
        int dim = ax_layout_find(layout, coords->dims[i]);
        if (dim == AX_NO_DIM ||
            coords->shape[i] != (dim == layout->chunk_dim ? chunk->rows : layout->dims[dim].length))
            return false;
        along_rows |= dim == layout->chunk_dim;
    }
    return along_rows;
}

/* The product of the lengths before the chunk dimension. */
static size_t outer_length(const ax_layout *layout)
{
    size_t outer = 1;
    for (int i = 0; i < layout->chunk_dim; i++)
        outer *= layout->dims[i].length;
    return outer;
}

bool ax_layout_is_sent_by_rows(const ax_layout *layout)
{
    return layout->width == 0 || outer_length(layout) == 1;
}

static void reorder(const ax_chunk *chunk, void *out, bool to_rows)
{
    if (ax_chunk_elements(chunk) == 0)
        return;
    size_t outer = outer_length(chunk->layout);
    size_t cell_bytes = chunk->layout->width / outer * ax_dtype_size(chunk->layout->dtype);
    ax_transpose(out, chunk->data, to_rows ? outer : chunk->rows, to_rows ? chunk->rows : outer, cell_bytes);
}

void ax_chunk_copy_to_rows(const ax_chunk *as_sent, void *by_rows)
{
    reorder(as_sent, by_rows, true);
}

void ax_chunk_copy_from_rows(const ax_chunk *by_rows, void *as_sent)
{
    reorder(by_rows, as_sent, false);
}

/* Turns 4 by 4 cells of 4 bytes in registers, which compilers do not find for themselves. */
static inline void transpose_quads(char *out, size_t out_pitch, const char *in, size_t in_pitch)
{
    typedef uint32_t quad __attribute__((vector_size(16)));
    quad rows[4];
#pragma GCC unroll 4
    for (size_t i = 0; i < 4; i++)
        memcpy(&rows[i], in + i * in_pitch, sizeof *rows);
        /* Interleaving the halves twice is a transposition. */
#pragma GCC unroll 2
    for (int round = 0; round < 2; round++) {
        quad a = rows[0], b = rows[1], c = rows[2], d = rows[3];
        rows[0] = (quad){a[0], c[0], a[1], c[1]};
        rows[1] = (quad){a[2], c[2], a[3], c[3]};
        rows[2] = (quad){b[0], d[0], b[1], d[1]};
        rows[3] = (quad){b[2], d[2], b[3], d[3]};
    }
#pragma GCC unroll 4
    for (size_t i = 0; i < 4; i++)
        memcpy(out + i * out_pitch, &rows[i], sizeof *rows);
}

/* Works in tiles, so that both sides stay in the cache. Inlined, so that `cell` may be a constant. */
static inline __attribute__((always_inline)) void transpose_tiles(char *out, const char *in, size_t rows,
                                                                  size_t columns, size_t cell)
{
    enum {
        TILE = 8
    };
    for (size_t first_column = 0; first_column < columns; first_column += TILE) {
        size_t end_column = ax_size_min(first_column + TILE, columns);
        size_t row = 0;
        for (; row + TILE <= rows; row += TILE) {
            size_t column = first_column;
            for (; cell == 4 && column + 4 <= end_column; column += 4) {
#pragma GCC unroll 2
                for (size_t i = 0; i < TILE; i += 4)
                    transpose_quads(out + (column * rows + row + i) * cell, rows * cell,
                                    in + ((row + i) * columns + column) * cell, columns * cell);
            }
            for (; column < end_column; column++) {
#pragma GCC unroll 8
                for (size_t i = 0; i < TILE; i++)
                    memcpy(out + (column * rows + row + i) * cell, in + ((row + i) * columns + column) * cell,
                           cell);
            }
        }
        for (; row < rows; row++) {
            for (size_t column = first_column; column < end_column; column++)
                memcpy(out + (column * rows + row) * cell, in + (row * columns + column) * cell, cell);
        }
    }
}

void ax_transpose(void *out, const void *in, size_t rows, size_t columns, size_t cell_bytes)
{
    if (rows == 0 || columns == 0 || cell_bytes == 0)
        return;
    if (rows == 1 || columns == 1)
        memcpy(out, in, rows * columns * cell_bytes);
    else if (cell_bytes == 2)
        transpose_tiles(out, in, rows, columns, 2);
    else if (cell_bytes == 4)
        transpose_tiles(out, in, rows, columns, 4);
    else if (cell_bytes == 8)
        transpose_tiles(out, in, rows, columns, 8);
    else
        transpose_tiles(out, in, rows, columns, cell_bytes);
}
