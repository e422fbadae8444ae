/* A summary of a stream that is fine enough to draw, in memory that does not grow: rows fall into bins, and
 * neighbouring bins merge whenever there are too many. */
#ifndef AX_FORMATS_PLOT_SKETCH_H
#define AX_FORMATS_PLOT_SKETCH_H

#include "formats/common/units.h"
#include "formats/plot/curves.h"
#include "formats/plot/lanes.h"

enum {
    AX_SKETCH_BINS = 1024
};

/* The finite values of one lane in one bin. */
typedef struct {
    double count, sum, squares, least, most;
} ax_tally;

typedef struct {
    double first_time, last_time;
} ax_sketch_bin;

/* Start with a name, and optionally units, which it then owns. */
typedef struct {
    const char *name;
    ax_units units;

    ax_arena arena;
    ax_table_view first, current; /* the first layout gives the lanes their labels */
    bool changed_layout;
    bool counts_rows; /* its rows have no times, and are placed by their number */
    ax_lanes lanes;
    size_t bin_count;
    uint64_t rows_per_bin, rows_in_last_bin;
    ax_sketch_bin *bins;
    ax_tally *tallies; /* one for each lane in each bin */
    double *values;    /* room to convert some rows */
    ax_curves curves;  /* of the first layout; where there are any, they are the better picture */
} ax_sketch;

AX_MUST_CHECK ax_status ax_sketch_add(ax_sketch *sketch, const axdsp_chunk *chunk, ax_error *error);
void ax_sketch_free(ax_sketch *sketch);

void ax_tally_merge(ax_tally *into, const ax_tally *other);

#endif
