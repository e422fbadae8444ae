/* Works a formula out on a chunk, or on the paired rows of two, and keeps the rows that it looks back on. */
#include "stages/formula/formula.h"

#include <string.h>

#include "support/positions.h"

/* Counts rows from an earlier time for as long as that agrees with their stamps. The stamps themselves are
 * rounded differently with each way of cutting the stream. */
static const double *steady_times(ax_stage *stage, const ax_formula *self, ax_positions stamps, size_t rows)
{
    double *times = ax_scratch(stage, rows, sizeof *times), *origin = self->clock, *passed = self->clock + 1;
    double gain = ax_layout_gain(self->out);
    for (size_t row = 0; times && row < rows; row++, ++*passed) {
        double stamp = ax_position(stamps, row);
        if (isnan(stamp)) {
            ax_fail_as(stage, AX_INVALID_ARGUMENT, "bad_layout",
                       "the formula reads t, and the chunk dimension %.64s has no times",
                       self->out->dims[self->out->chunk_dim].name);
            return NULL;
        }
        if (!(fabs(*origin + *passed * gain - stamp) <= ax_time_slack(stamp, gain))) {
            *origin = stamp;
            *passed = 0;
        }
        times[row] = *origin + *passed * gain;
    }
    return times;
}

static ax_status run_by_time(ax_stage *stage, const ax_formula *self, ax_positions stamps,
                             ax_formula_work *work)
{
    const ax_formula_program *reader = &self->by_element;
    const double *times = steady_times(stage, self, stamps, work->rows);
    double **by_row = ax_scratch(stage, reader->source_count, sizeof *by_row);
    ax_formula_target *targets = ax_scratch(stage, reader->source_count, sizeof *targets);
    ax_formula_work own = {work->rows, 1, {{AX_F64, .data = (const char *)times}}, .targets = targets};
    for (size_t i = 0; targets && i < reader->source_count; i++) {
        if (!ax_formula_follows_time(&reader->sources[i].node))
            continue;
        by_row[i] = ax_scratch(stage, work->rows, sizeof(double));
        targets[own.target_count++] =
            (ax_formula_target){AX_F64, &self->by_time.results[i], (char *)by_row[i]};
    }
    work->by_row = (const double *const *)by_row;
    return ax_formula_run_tiles(stage, &self->by_time, &own);
}

/* Fills a history that is not full, and the past of elements that have not started: an input's with its first
 * row, and that of `out` with zeros. */
static ax_status start_past(ax_stage *stage, const ax_formula *self, ax_series which, const char *first_row)
{
    ax_history *history = self->histories[which];
    size_t depth = self->series[which].depth, width = self->out->width, held = ax_history_rows(history);
    if (held == depth && (which == AX_SERIES_OUT || !memchr(self->has_started, 0, width)))
        return AX_OK;
    size_t size = ax_dtype_size(self->series[which].dtype);
    AX_TRY(ax_spend(stage, 16.0 * (double)depth * (double)width));
    const char *before = ax_history_data(history);
    ax_history_drop(history, held);
    if (which == AX_SERIES_OUT)
        return ax_history_push(stage, history, NULL, depth);
    char *past = ax_history_extend(stage, history, depth);
    for (size_t i = 0; past && i < depth * width; i++) {
        bool is_known = held == depth && self->has_started[i % width];
        memcpy(past + i * size, is_known ? before + i * size : first_row + i % width * size, size);
    }
    return ax_status_of(stage);
}

static ax_status keep_past(ax_stage *stage, ax_history *history, const ax_series_rows *series,
                           const ax_formula_work *work)
{
    size_t kept = ax_size_min(work->rows, series->depth);
    ax_history_drop(history, kept);
    return ax_history_push(stage, history,
                           series->data + (work->rows - kept) * work->width * ax_dtype_size(series->dtype),
                           kept);
}

static ax_status evaluate(ax_stage *stage, const ax_formula *self, const void *x, const void *y,
                          ax_positions stamps, size_t rows, void *out)
{
    const ax_formula_program *program = &self->by_element;
    ax_formula_target targets[2] = {{self->out->dtype, program->results, out}};
    ax_formula_work work = {rows, self->out->width, .target_count = 1, .targets = targets};
    memcpy(work.series, self->series, sizeof work.series);
    work.series[AX_SERIES_X].data = x;
    work.series[AX_SERIES_Y].data = y;
    if (self->histories[AX_SERIES_OUT]) {
        ax_dtype dtype = self->series[AX_SERIES_OUT].dtype;
        char *remembered = ax_scratch(stage, rows * work.width, ax_dtype_size(dtype));
        targets[work.target_count++] = (ax_formula_target){dtype, program->results + 2, remembered};
        work.series[AX_SERIES_OUT].data = remembered;
    }
    for (ax_series each = AX_SERIES_X; each < AX_SERIES_COUNT; each++) {
        if (self->histories[each]) {
            AX_TRY(start_past(stage, self, each, work.series[each].data));
            work.series[each].past = ax_history_data(self->histories[each]);
        }
    }
    if (self->has_started)
        memset(self->has_started, 1, work.width);
    if (self->clock)
        AX_TRY(run_by_time(stage, self, stamps, &work));
    AX_TRY(ax_formula_run_tiles(stage, program, &work));
    for (ax_series each = AX_SERIES_X; each < AX_SERIES_COUNT; each++) {
        if (self->histories[each])
            AX_TRY(keep_past(stage, self->histories[each], &work.series[each], &work));
    }
    return AX_OK;
}

static ax_status run_pairs(ax_stage *stage, const void *instance, const ax_rows rows[], size_t count)
{
    const ax_formula *self = instance;
    ax_map attrs;
    AX_TRY(ax_rows_attrs(stage, &rows[0], &attrs));
    ax_emission *out = ax_emit_at(stage, 0, &rows[0], count, attrs);
    const void *x = ax_broadcast_rows(stage, &self->broadcast, &rows[0], count);
    const void *y = ax_broadcast_rows(stage, &self->broadcast, &rows[1], count);
    if (!out || !x || !y)
        return ax_status_of(stage);
    return evaluate(stage, self, x, y, (ax_positions){rows[0].stamps}, count, out->data);
}

ax_status ax_formula_run(ax_stage *stage, const void *instance, unsigned port, const ax_chunk *in)
{
    const ax_formula *self = instance;
    if (ax_connected_inputs(stage) == 2)
        return ax_pairing_run(stage, &self->pairing, port, in, run_pairs, self);
    const ax_layout *layout = in->layout;
    ax_positions stamps = {.origin = NAN};
    if (self->clock && (layout->dims[layout->chunk_dim].axis.kind == AX_AXIS_LINEAR ||
                        ax_coords_along(layout, in, layout->chunk_dim)))
        AX_TRY(ax_positions_along(stage, layout, in, layout->chunk_dim, &stamps));
    void *out = ax_emit_like(stage, in);
    return out ? evaluate(stage, self, in->data, NULL, stamps, in->rows, out) : ax_status_of(stage);
}
