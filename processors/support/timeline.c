/* Finds rows by their time. Rows are counted from one origin, so that the cuts between chunks cannot tip the
 * rounding of a time that lies halfway between two of them. */
#include "support/timeline.h"

#include <float.h>

#include "support/delay_line.h"

#define MOST_KEPT_ROWS 1e9

ax_status ax_timeline_stretch(ax_stage *stage, ax_timeline *line, const ax_layout *in, double start,
                              double end, ax_stretch_of_rows *stretch)
{
    double rate = ax_require_rate(stage, in);
    AX_TRY(ax_status_of(stage));
    /* A whole rate does not always survive being turned into a gain and back. */
    line->rate = fabs(rate - round(rate)) <= 4 * DBL_EPSILON * rate ? round(rate) : rate;
    line->gain = ax_layout_gain(in);
    *stretch = (ax_stretch_of_rows){nearbyint(start * line->rate), nearbyint(end * line->rate)};
    if (!(fabs(stretch->first) <= MOST_KEPT_ROWS && fabs(stretch->last) <= MOST_KEPT_ROWS))
        return ax_fail(stage, "start=%g and end=%g reach further than %g rows at %g Hz", start, end,
                       MOST_KEPT_ROWS, rate);
    stretch->rows = (size_t)(stretch->last - stretch->first) + 1;
    return AX_OK;
}

ax_status ax_timeline_open(ax_stage *stage, ax_timeline *line, const ax_layout *in, double capacity)
{
    if (!(capacity <= MOST_KEPT_ROWS))
        return ax_fail(stage, "would keep %.3g rows of its signal, but the limit is %g", capacity,
                       MOST_KEPT_ROWS);
    line->row_bytes = ax_size_multiply(in->width, ax_dtype_size(in->dtype));
    line->rows =
        ax_channel_queue(stage, "signal", in->dtype, (ax_per_channel){.start = NAN}, (size_t)capacity);
    line->origin = ax_state(stage, "origin", AX_F64, 1);
    line->seen = ax_state(stage, "seen", AX_F64, 1);
    return ax_status_of(stage);
}

ax_status ax_timeline_add(ax_stage *stage, const ax_timeline *line, const ax_chunk *in, double tolerance)
{
    const double negligible_rows = 1e-3;
    double jump = fabs(in->offset - (*line->origin + *line->seen * line->gain));
    if (*line->seen == 0 || !(jump <= fmax(tolerance, line->gain / 2))) {
        ax_history_drop(line->rows, ax_history_rows(line->rows));
        *line->origin = in->offset;
        *line->seen = 0;
    } else if (jump > negligible_rows * line->gain) {
        /* The device's clock drifts from its nominal rate, and events are stamped by that clock. */
        *line->origin = in->offset - *line->seen * line->gain;
    }
    *line->seen += (double)in->rows;
    return ax_history_push(stage, line->rows, in->data, in->rows);
}

double ax_timeline_find(const ax_timeline *line, double time)
{
    double forgotten = *line->seen - (double)ax_history_rows(line->rows);
    return *line->seen == 0 ? INFINITY : nearbyint((time - *line->origin) * line->rate) - forgotten;
}

const void *ax_timeline_cut(const ax_timeline *line, double row, const ax_stretch_of_rows *stretch)
{
    double first = row + stretch->first;
    if (!(first >= 0 && first + (double)stretch->rows <= (double)ax_history_rows(line->rows)))
        return NULL;
    return (const char *)ax_history_data(line->rows) + (size_t)first * line->row_bytes;
}

ax_status ax_add_row_axis(ax_stage *stage, ax_emission *out, const char *name, const char *unit,
                          ax_dtype dtype, const void *values)
{
    ax_chunk *chunk = &out->chunk;
    ax_row_axis *axes = ax_scratch(stage, chunk->row_axis_count + 1, sizeof *axes);
    AX_TRY(ax_status_of(stage));
    for (size_t i = 0; i < chunk->row_axis_count; i++)
        axes[i] = chunk->row_axes[i];
    const char *dim = chunk->layout->dims[chunk->layout->chunk_dim].name;
    axes[chunk->row_axis_count++] = (ax_row_axis){
        name, ax_coords_list(ax_arena_of(stage), dim, unit, dtype, values, chunk->rows, ax_error_of(stage))};
    chunk->row_axes = axes;
    return ax_status_of(stage);
}
