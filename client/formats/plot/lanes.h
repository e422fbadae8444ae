/* Places the columns of a stream in the lanes of its picture: the traces, or the rows of a heat map. */
#ifndef AX_FORMATS_PLOT_LANES_H
#define AX_FORMATS_PLOT_LANES_H

#include "base/arena.h"
#include "formats/common/table_view.h"

enum {
    AX_MOST_TRACES = 16,
    AX_MOST_LANES = 130,
};

typedef enum {
    AX_LANES_TRACES,   /* a lane for each column */
    AX_LANES_COLUMNS,  /* a heat map, with neighbouring columns sharing a lane if they are many */
    AX_LANES_SPECTRUM, /* a heat map along a numeric axis, averaged over the other dimensions */
} ax_lane_kind;

typedef struct {
    ax_lane_kind kind;
    size_t dim; /* of a spectrum, in the first layout */
    size_t count;
    uint8_t *of_column;           /* for each column of the current layout; `count` if it has no lane */
    bool are_shared;              /* the current layout has other coordinates than the first */
    uint8_t shown[AX_MOST_LANES]; /* if so, whose values each lane shows; `count` for none */
} ax_lanes;

/* The first layout decides the kind and the count. */
ax_lanes ax_choose_lanes(const ax_table_view *first);

/* Fills `of_column`, which has room for the current layout. After a change of layout, a spectrum's columns
 * find their lanes by coordinate, and others by position. */
void ax_place_columns(ax_lanes *lanes, const ax_table_view *first, const ax_table_view *current);

#endif
