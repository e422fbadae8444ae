/* The recent rows of a regularly sampled signal, from which a stage cuts stretches around given times. */
#ifndef AX_SUPPORT_TIMELINE_H
#define AX_SUPPORT_TIMELINE_H

#include "api/processor.h"

typedef struct {
    double gain, rate;
    size_t row_bytes;
    ax_history *rows;
    double *origin; /* the time of the first row since the last gap */
    double *seen;   /* the rows since then */
} ax_timeline;

/* The samples from `first` to `last`, counted from an event's own. */
typedef struct {
    double first, last;
    size_t rows;
} ax_stretch_of_rows;

/* For `configure`: declares the state for `line`, whose rate ax_timeline_stretch has set. */
AX_MUST_CHECK ax_status ax_timeline_open(ax_stage *stage, ax_timeline *line, const ax_layout *in,
                                         double capacity);

/* For `configure`: sets the line's rate, and rounds the ends of a stretch to samples as MNE does. Both ends
 * are included. */
AX_MUST_CHECK ax_status ax_timeline_stretch(ax_stage *stage, ax_timeline *line, const ax_layout *in,
                                            double start, double end, ax_stretch_of_rows *stretch);

/* Adds a chunk. If its offset jumps by more than `tolerance` and half a sample, the earlier rows go. */
AX_MUST_CHECK ax_status ax_timeline_add(ax_stage *stage, const ax_timeline *line, const ax_chunk *in,
                                        double tolerance);

/* The row that is nearest to a time, counted from the oldest that is held. It may be any number, or NaN. */
double ax_timeline_find(const ax_timeline *line, double time);

/* The rows of a stretch around that row, or NULL unless all of them are held. */
const void *ax_timeline_cut(const ax_timeline *line, double row, const ax_stretch_of_rows *stretch);

/* Gives an emission one more row axis, with a value for each of its rows. Nothing is copied. */
AX_MUST_CHECK ax_status ax_add_row_axis(ax_stage *stage, ax_emission *out, const char *name, const char *unit,
                                        ax_dtype dtype, const void *values);

#endif
