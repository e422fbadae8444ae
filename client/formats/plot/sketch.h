/* A summary of a stream that is fine enough to draw, in memory that does not grow: rows fall into bins, and
 * neighbouring bins merge whenever there are too many. */
#ifndef AX_FORMATS_PLOT_SKETCH_H
#define AX_FORMATS_PLOT_SKETCH_H

#include "base/arena.h"
#include "formats/common/table_view.h"

enum {
    AX_SKETCH_BINS = 1024,
    AX_MOST_TRACES = 16,
    AX_MOST_LANES = 130,
};

/* The finite values of one lane in one bin. */
typedef struct {
    double count, sum, squares, least, most;
} ax_tally;

typedef struct {
    double first_time, last_time;
} ax_sketch_bin;

typedef enum {
    AX_SKETCH_TRACES,   /* a lane for each column */
    AX_SKETCH_COLUMNS,  /* a heat map, with neighbouring columns sharing a lane if they are many */
    AX_SKETCH_SPECTRUM, /* a heat map along a numeric axis, averaged over the other dimensions */
} ax_sketch_kind;

/* Start with a name, and optionally the units of the first chunk's columns. */
typedef struct {
    const char *name;
    const char *units[AX_MOST_TRACES];

    ax_arena arena;
    ax_table_view first, current; /* the first layout gives the lanes their labels */
    bool changed_layout;
    ax_sketch_kind kind;
    size_t lane_dim; /* of a spectrum */
    size_t lanes, bin_count;
    uint64_t rows_per_bin, rows_in_last_bin;
    ax_sketch_bin *bins;
    ax_tally *tallies;                 /* `lanes` for each bin */
    uint8_t *lane_of;                  /* for each column of the current layout; `lanes` if it has none */
    bool shares_lanes;                 /* the current layout has other coordinates than the first */
    uint8_t shown_lane[AX_MOST_LANES]; /* if so, whose values each lane shows; `lanes` for none */
    double *row;
} ax_sketch;

AX_MUST_CHECK ax_status ax_sketch_add(ax_sketch *sketch, const axdsp_chunk *chunk, ax_error *error);
void ax_sketch_free(ax_sketch *sketch);

void ax_tally_merge(ax_tally *into, const ax_tally *other);

#endif
