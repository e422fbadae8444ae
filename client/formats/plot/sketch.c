/* A summary of a stream that is fine enough to draw. */
#include "formats/plot/sketch.h"

#include <math.h>
#include <string.h>

enum {
    CONVERTED_VALUES = 4096 /* at a time, so that they stay in the cache */
};

void ax_tally_merge(ax_tally *into, const ax_tally *other)
{
    if (other->count == 0)
        return;
    into->least = into->count == 0 || other->least < into->least ? other->least : into->least;
    into->most = into->count == 0 || other->most > into->most ? other->most : into->most;
    into->count += other->count;
    into->sum += other->sum;
    into->squares += other->squares;
}

static ax_status start(ax_sketch *sketch, const axdsp_chunk *chunk, ax_error *error)
{
    ax_view_set_layout(&sketch->first, chunk->layout);
    const axdsp_column *own = ax_row_column(chunk, sketch->first.spec.chunk_dim);
    sketch->counts_rows = !sketch->first.timed || (own && own->dtype == AXDSP_TEXT);
    sketch->lanes = ax_choose_lanes(&sketch->first);
    sketch->rows_per_bin = 1;
    sketch->bins = ax_arena_zeroed(&sketch->arena, AX_SKETCH_BINS, sizeof *sketch->bins, error);
    sketch->tallies =
        ax_arena_zeroed(&sketch->arena, AX_SKETCH_BINS * sketch->lanes.count, sizeof(ax_tally), error);
    return sketch->bins && sketch->tallies ? AX_OK : error->code;
}

static ax_status follow_layout(ax_sketch *sketch, const axdsp_layout *layout, ax_error *error)
{
    ax_table_view *view = &sketch->current;
    size_t old_width = view->width;
    sketch->changed_layout |= view->layout != NULL;
    ax_view_set_layout(view, layout);
    if (view->width > old_width || !sketch->values) {
        sketch->lanes.of_column = ax_arena_alloc(&sketch->arena, view->width, 1, error);
        sketch->values =
            ax_arena_alloc(&sketch->arena, view->width + CONVERTED_VALUES, 2 * sizeof(double), error);
        if (!sketch->lanes.of_column || !sketch->values)
            return error->code;
    }
    ax_place_columns(&sketch->lanes, &sketch->first, view);
    return AX_OK;
}

static void merge_bins(ax_sketch *sketch)
{
    size_t lanes = sketch->lanes.count, half = AX_SKETCH_BINS / 2;
    for (size_t bin = 0; bin < half; bin++) {
        sketch->bins[bin] =
            (ax_sketch_bin){sketch->bins[2 * bin].first_time, sketch->bins[2 * bin + 1].last_time};
        for (size_t lane = 0; lane < lanes; lane++) {
            ax_tally both = sketch->tallies[2 * bin * lanes + lane];
            ax_tally_merge(&both, &sketch->tallies[(2 * bin + 1) * lanes + lane]);
            sketch->tallies[bin * lanes + lane] = both;
        }
    }
    memset(sketch->tallies + half * lanes, 0, half * lanes * sizeof(ax_tally));
    sketch->bin_count = half;
    sketch->rows_per_bin *= 2;
}

/* The tallies that a row at `time` belongs to. A jump in time ends a bin early, so that a gap stays open. */
static ax_tally *find_bin(ax_sketch *sketch, double time)
{
    double span = sketch->current.gain * (double)sketch->rows_per_bin;
    if (sketch->bin_count == 0 || sketch->rows_in_last_bin >= sketch->rows_per_bin ||
        (span > 0 && fabs(time - sketch->bins[sketch->bin_count - 1].last_time) > 4 * span)) {
        if (sketch->bin_count == AX_SKETCH_BINS)
            merge_bins(sketch);
        sketch->bins[sketch->bin_count++].first_time = time;
        sketch->rows_in_last_bin = 0;
    }
    return sketch->tallies + (sketch->bin_count - 1) * sketch->lanes.count;
}

/* The finite ones among `count` values that lie `stride` apart. */
static ax_tally tally_column(const double *values, size_t count, size_t stride)
{
    ax_tally tally = {(double)count, 0, 0, INFINITY, -INFINITY};
    for (const double *at = values; at < values + count * stride; at += stride) {
        tally.sum += *at;
        tally.squares += *at * *at;
        tally.least = *at < tally.least ? *at : tally.least;
        tally.most = *at > tally.most ? *at : tally.most;
    }
    if (isfinite(tally.sum))
        return tally;
    tally = (ax_tally){0};
    for (const double *at = values; at < values + count * stride; at += stride)
        ax_tally_merge(&tally, &(ax_tally){isfinite(*at) != 0, *at, *at * *at, *at, *at});
    return tally;
}

static void tally_rows(ax_sketch *sketch, const void *data, size_t rows, ax_tally *tallies)
{
    const ax_lanes *lanes = &sketch->lanes;
    size_t width = sketch->current.width;
    ax_tally own[AX_MOST_LANES + 1];
    memset(own, 0, (lanes->count + 1) * sizeof *own);
    ax_view_magnitudes(&sketch->current, data, rows, sketch->values);
    for (size_t column = 0; column < width; column++) {
        ax_tally tally = tally_column(sketch->values + column, rows, width);
        ax_tally_merge(&own[lanes->of_column[column]], &tally);
    }
    own[lanes->count] = (ax_tally){0};
    for (size_t lane = 0; lane < lanes->count; lane++)
        ax_tally_merge(&tallies[lane], &own[lanes->are_shared ? lanes->shown[lane] : lane]);
}

ax_status ax_sketch_add(ax_sketch *sketch, const axdsp_chunk *chunk, ax_error *error)
{
    ax_table_view *view = &sketch->current;
    if (!sketch->first.layout)
        AX_TRY(start(sketch, chunk, error));
    if (!view->layout || !axdsp_layout_equal(view->layout, chunk->layout))
        AX_TRY(follow_layout(sketch, chunk->layout, error));
    const char *data = ax_view_data(view, chunk, error);
    if (!data)
        return error->code;
    if (sketch->changed_layout && !sketch->curves.has_labels)
        sketch->curves.count = 0; /* the spectrum is no longer alone */
    if (!sketch->changed_layout)
        AX_TRY(ax_curves_add(&sketch->curves, view, chunk, data, &sketch->arena, error));
    size_t rows = ax_view_rows(view, chunk), most = 1 + CONVERTED_VALUES / ax_size_max(view->width, 1);
    for (size_t row = 0, count; row < rows; row += count) {
        ax_tally *tallies = find_bin(sketch, ax_view_time(view, chunk, row));
        count = ax_size_min(ax_size_min(rows - row, most), sketch->rows_per_bin - sketch->rows_in_last_bin);
        sketch->rows_in_last_bin += count;
        sketch->bins[sketch->bin_count - 1].last_time = ax_view_time(view, chunk, row + count - 1);
        tally_rows(sketch, data + row * view->width * view->element_bytes, count, tallies);
    }
    view->rows_seen += rows;
    return AX_OK;
}

void ax_sketch_free(ax_sketch *sketch)
{
    ax_view_free(&sketch->first);
    ax_view_free(&sketch->current);
    ax_units_free(&sketch->units);
    ax_arena_free(&sketch->arena);
}
