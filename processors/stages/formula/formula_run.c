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
    for (size_t row = 0; times && row < rows; row++) {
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
        *passed += 1;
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

/* Before the start, an input equals its first row, and `out` is zero. */
static ax_status start_past(ax_stage *stage, ax_history *history, size_t depth, const char *first_row)
{
    if (ax_history_rows(history) == depth)
        return AX_OK;
    ax_history_drop(history, depth);
    AX_TRY(ax_spend(stage, 100.0 * (double)depth));
    for (size_t row = 0; row < depth; row++)
        AX_TRY(ax_history_push(stage, history, first_row, 1));
    return AX_OK;
}

static ax_status keep_past(ax_stage *stage, ax_history *history, const ax_series_rows *series,
                           const ax_formula_work *work)
{
    size_t kept = ax_size_min(work->rows, series->depth),
           row_bytes = work->width * ax_dtype_size(series->dtype);
    size_t period = series->ring_rows ? series->ring_rows : work->rows, first = (work->rows - kept) % period;
    size_t before_wrap = ax_size_min(kept, period - first);
    ax_history_drop(history, kept);
    AX_TRY(ax_history_push(stage, history, series->data + first * row_bytes, before_wrap));
    return ax_history_push(stage, history, series->data, kept - before_wrap);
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
        /* A ring of the few rows that are read again stays in the cache. */
        ax_series_rows *results = &work.series[AX_SERIES_OUT];
        results->ring_rows = ax_size_min(rows, results->depth + 1);
        char *ring = ax_scratch(stage, results->ring_rows * work.width, ax_dtype_size(results->dtype));
        targets[work.target_count++] =
            (ax_formula_target){results->dtype, program->results + 2, ring, results->ring_rows};
        results->data = ring;
    }
    for (ax_series each = AX_SERIES_X; each < AX_SERIES_COUNT; each++) {
        if (self->histories[each]) {
            AX_TRY(start_past(stage, self->histories[each], work.series[each].depth,
                              each == AX_SERIES_OUT ? NULL : work.series[each].data));
            work.series[each].past = ax_history_data(self->histories[each]);
        }
    }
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

ax_status ax_formula_finish(ax_stage *stage, const void *instance)
{
    return ax_pairing_finish(stage, &((const ax_formula *)instance)->pairing);
}
