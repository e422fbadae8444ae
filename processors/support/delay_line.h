/* For a stage that gives each row of its input later, under the row's own stamp, and the last ones at the
 * finish. */
#ifndef AX_SUPPORT_DELAY_LINE_H
#define AX_SUPPORT_DELAY_LINE_H

#include "api/processor.h"

/* For `configure`: the input's rate in Hz. Fails, returning 0, unless that is regular, positive and finite.
 */
double ax_require_rate(ax_stage *stage, const ax_layout *in);

/* Gives one notice if the stream has per-sample coordinates. `warned` is a counter of the stage's. */
void ax_warn_of_row_axes(ax_stage *stage, const ax_chunk *in, int64_t *warned);

/* Emits the oldest `rows` of the `waiting` rows that end with `in`. */
AX_MUST_CHECK ax_emission *ax_emit_late(ax_stage *stage, const ax_chunk *in, size_t waiting, size_t rows);

/* Computes `rows` rows of output, like the input in type and width. `in` holds the line's `past` earlier rows
 * and then `rows` more. Output row i stands for row past + i - lag of those. */
typedef ax_status ax_line_filter(ax_stage *stage, const void *instance, void *out, const void *in,
                                 size_t rows);

/* Feeds a filter that looks a fixed number of rows back and ahead. The stream has zeros beyond both ends. */
typedef struct {
    ax_line_filter *filter;
    size_t past, lag; /* the caller sets these three */
    size_t row_bytes;
    ax_history *rows;
    int64_t *waiting, *warned;
} ax_delay_line;

/* For `configure`: declares the line's state, and states its delay and the fact "settling_time". */
AX_MUST_CHECK ax_status ax_delay_line_open(ax_stage *stage, ax_delay_line *line, const ax_layout *in);

/* These do the work of `run` and of `finish`, and hand `instance` on to the filter. */
AX_MUST_CHECK ax_status ax_delay_line_run(ax_stage *stage, const ax_delay_line *line, const void *instance,
                                          const ax_chunk *in);
AX_MUST_CHECK ax_status ax_delay_line_finish(ax_stage *stage, const ax_delay_line *line,
                                             const void *instance);

#endif
