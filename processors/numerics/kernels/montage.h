/* References that are made of chosen channels: a fixed few, a partner, or each channel's neighbours. */
#ifndef AX_NUMERICS_KERNELS_MONTAGE_H
#define AX_NUMERICS_KERNELS_MONTAGE_H

#include "numerics/kernels/column_median.h"

typedef struct {
    size_t count;
    const size_t *members;
} ax_neighbour_list;

typedef struct {
    const ax_neighbour_list *lists; /* one for each channel */
    size_t most;                    /* the largest count */
} ax_neighbours;

/* Rows are independent, so any range of them may be a job of its own. */
typedef struct {
    void *out;
    const void *in;
    size_t rows, width;
} ax_montage_rows;

enum {
    AX_MONTAGE_TILE_ROWS = 64
};

/* The samples of scratch that `subtract_neighbours` needs, if a sample has at least 4 bytes. */
static inline size_t ax_montage_scratch(size_t width, const ax_neighbours *neighbours)
{
    return (width + neighbours->most) * AX_MONTAGE_TILE_ROWS +
           ax_column_median_workspace(neighbours->most) / 4;
}

typedef struct {
    /* Subtracts from every channel the mean of those in `reference`, which are at least one. */
    void (*subtract_listed)(const ax_montage_rows *rows, ax_neighbour_list reference);

    /* Rows of `count` outputs: channel pairs[2 i] less channel pairs[2 i + 1]. */
    void (*subtract_pairs)(const ax_montage_rows *rows, const size_t *pairs, size_t count);

    /* Subtracts from each channel the mean or the median of its finite neighbours. A channel with an empty
     * list is copied. */
    void (*subtract_neighbours)(const ax_montage_rows *rows, const ax_neighbours *neighbours, bool by_median,
                                void *scratch);

    /* Writes only `channel`, as the sum of the donors, each times its weight. */
    void (*interpolate)(const ax_montage_rows *rows, size_t channel, ax_neighbour_list donors,
                        const double *weights);
} ax_montage_kernels;

AX_DECLARE_KERNELS(montage);

#endif
