/* Values that lie along a dimension: its coordinates, or a setting with a number for each channel. */
#ifndef AX_SUPPORT_POSITIONS_H
#define AX_SUPPORT_POSITIONS_H

#include "support/along.h"

/* The deprecated `axis` row of a stage that works along the chunk dimension. */
#define AX_CHUNK_AXIS_SETTING(settings)                                                                      \
    {                                                                                                        \
        AX_FIELD(settings, axis), .preset = "none",                                                          \
                                  .help = "Deprecated. If given, it must name the chunk dimension."          \
    }

/* Where the elements of a dimension lie: at `listed`, or if that is NULL at origin + i * step. */
typedef struct {
    const double *listed;
    double origin, step;
} ax_positions;

static inline double ax_position(ax_positions positions, size_t index)
{
    return positions.listed ? positions.listed[index] : (double)index * positions.step + positions.origin;
}

/* A dimension's coordinates, or NULL. Only the chunk dimension needs a chunk. */
const ax_coords *ax_coords_along(const ax_layout *layout, const ax_chunk *chunk, int dim);

/* The positions along a dimension, valid until the request ends. One with no axis counts from 0. Fails for
 * coordinates that are not plain numbers. Only the chunk dimension needs a chunk. */
AX_MUST_CHECK ax_status ax_positions_along(ax_stage *stage, const ax_layout *layout, const ax_chunk *chunk,
                                           int dim, ax_positions *positions);

/* Broadcasts a setting over the dimensions of a row, as NumPy would. Returns scratch with a number for each
 * element of a row and AX_ROW_OVERLAP more, or NULL on failure. */
AX_MUST_CHECK double *ax_spread_over_row(ax_stage *stage, const ax_layout *layout, const char *setting,
                                         const ax_numbers *numbers);

#endif
