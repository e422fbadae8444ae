/* The two pictures that the program draws, as SVG. */
#ifndef AX_FORMATS_PLOT_PLOT_H
#define AX_FORMATS_PLOT_PLOT_H

#include "formats/plot/sketch.h"
#include "formats/write/sink.h"

/* A moment to point out. */
typedef struct {
    double time;
    const char *kind;   /* such as "reset" or "gap" */
    const char *reason; /* or NULL */
} ax_plot_mark;

/* One panel for each sketch that has a name, on a common time axis. */
AX_MUST_CHECK ax_status ax_plot_streams(ax_sink *sink, const ax_sketch *sketches, size_t count,
                                        const ax_plot_mark *marks, size_t mark_count, ax_error *error);

/* The gain and group delay of each stage that states a `rate`, and `sos`, `taps`, or `b` and `a`. Fails if
 * none does. */
AX_MUST_CHECK ax_status ax_plot_response(ax_sink *sink, const axdsp_check_report *report, ax_error *error);

#endif
