/* A summary of a stream that is fine enough to draw. */
#include "formats/plot/sketch.h"

#include <math.h>
#include <string.h>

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

/* The longest dimension with a numeric axis, such as frequency, or the rank if none is long enough. */
static size_t find_numeric_dim(const ax_table_view *view)
{
    size_t best = view->spec.rank, longest = 5;
    for (size_t dim = 0; dim < view->spec.rank; dim++) {
        double number;
        if (dim != view->chunk_dim && view->spec.shape[dim] > longest &&
            ax_axis_number(ax_find_axis(&view->spec, view->spec.dims[dim]), 0, &number)) {
            best = dim;
            longest = view->spec.shape[dim];
        }
    }
    return best;
}

static ax_status start(ax_sketch *sketch, const axdsp_layout *layout, ax_error *error)
{
    ax_table_view *view = &sketch->first;
    ax_view_set_layout(view, layout);
    sketch->lane_dim = find_numeric_dim(view);
    sketch->kind = view->width <= AX_MOST_TRACES        ? AX_SKETCH_TRACES
                   : sketch->lane_dim < view->spec.rank ? AX_SKETCH_SPECTRUM
                                                        : AX_SKETCH_COLUMNS;
    size_t length = sketch->kind == AX_SKETCH_SPECTRUM ? view->spec.shape[sketch->lane_dim] : view->width;
    sketch->lanes = ax_size_min(length, AX_MOST_LANES);
    sketch->rows_per_bin = 1;
    sketch->bins = ax_arena_zeroed(&sketch->arena, AX_SKETCH_BINS, sizeof *sketch->bins, error);
    sketch->tallies =
        ax_arena_zeroed(&sketch->arena, AX_SKETCH_BINS * sketch->lanes, sizeof(ax_tally), error);
    return sketch->bins && sketch->tallies ? AX_OK : error->code;
}

/* The dimension along which a spectrum's lanes run, in one layout. */
typedef struct {
    const axdsp_axis *axis;
    size_t length, stride; /* the stride is in columns */
} lane_axis;

/* Its length is 0 if the layout has no such dimension. */
static lane_axis find_lane_axis(const ax_sketch *sketch, const ax_table_view *view)
{
    const char *name = sketch->first.spec.dims[sketch->lane_dim];
    lane_axis found = {ax_find_axis(&view->spec, name), 0, 1};
    for (size_t dim = view->spec.rank; dim-- > 0 && found.length == 0;) {
        if (dim != view->chunk_dim && strcmp(view->spec.dims[dim], name) == 0)
            found.length = view->spec.shape[dim];
        else if (dim != view->chunk_dim)
            found.stride *= view->spec.shape[dim];
    }
    return found;
}

/* NaN if the axis is not numeric. */
static double coordinate(lane_axis along, size_t index)
{
    double number;
    return ax_axis_number(along.axis, index, &number) ? number : NAN;
}

static bool same_coordinates(lane_axis a, lane_axis b)
{
    for (size_t i = 0; i < a.length && i < b.length; i++)
        if (coordinate(a, i) != coordinate(b, i))
            return false;
    return a.length == b.length;
}

/* Whether a coordinate lies on an axis, each of whose ends reaches as far again as to its neighbour. */
static bool covers(lane_axis along, double number)
{
    size_t last = along.length - 1, step = last > 0;
    double start = 2 * coordinate(along, 0) - coordinate(along, step);
    double end = 2 * coordinate(along, last) - coordinate(along, last - step);
    return number >= fmin(start, end) && number <= fmax(start, end);
}

/* Each element goes to the lane that is nearest to its coordinate. A lane that gets none, where the elements
 * are further apart than at first, shows the lane of the nearest element. */
static void place_by_coordinate(ax_sketch *sketch, lane_axis first, lane_axis now)
{
    size_t lanes = sketch->lanes;
    double centres[AX_MOST_LANES], distances[AX_MOST_LANES];
    for (size_t lane = 0; lane < lanes; lane++) {
        centres[lane] = coordinate(first, (2 * lane + 1) * first.length / (2 * lanes));
        distances[lane] = covers(now, centres[lane]) ? INFINITY : 0;
        sketch->shown_lane[lane] = (uint8_t)lanes;
    }
    for (size_t index = 0; index < now.length; index++) {
        double number = coordinate(now, index), least = covers(first, number) ? INFINITY : 0;
        uint8_t nearest = (uint8_t)lanes;
        for (size_t lane = 0; lane < lanes; lane++) {
            if (fabs(number - centres[lane]) < least) {
                least = fabs(number - centres[lane]);
                nearest = (uint8_t)lane;
            }
        }
        sketch->lane_of[index * now.stride] = nearest;
        for (size_t lane = 0; lane < lanes; lane++) {
            double distance = lane == nearest ? 0 : fabs(number - centres[lane]);
            if (lane == nearest || distance < distances[lane]) {
                distances[lane] = distance;
                sketch->shown_lane[lane] = nearest;
            }
        }
    }
    for (size_t column = 0; now.length > 0 && column < sketch->current.width; column++)
        sketch->lane_of[column] = sketch->lane_of[column / now.stride % now.length * now.stride];
}

/* After a change of layout, a spectrum's columns find their lanes by coordinate, and others by position. */
static ax_status assign_lanes(ax_sketch *sketch, const axdsp_layout *layout, ax_error *error)
{
    ax_table_view *view = &sketch->current;
    size_t old_width = view->width;
    sketch->changed_layout |= view->layout != NULL;
    ax_view_set_layout(view, layout);
    if (view->width > old_width || !sketch->row) {
        sketch->lane_of = ax_arena_alloc(&sketch->arena, view->width, sizeof *sketch->lane_of, error);
        sketch->row = ax_arena_alloc(&sketch->arena, view->width, 2 * sizeof *sketch->row, error);
        if (!sketch->lane_of || !sketch->row)
            return error->code;
    }
    lane_axis first = {NULL, sketch->first.width, 1}, now = {NULL, view->width, 1};
    sketch->shares_lanes = false;
    if (sketch->kind == AX_SKETCH_SPECTRUM && view->width > 0) {
        first = find_lane_axis(sketch, &sketch->first);
        now = find_lane_axis(sketch, view);
        sketch->shares_lanes = now.length > 0 && !isnan(coordinate(now, 0)) && !same_coordinates(first, now);
    }
    if (sketch->shares_lanes) {
        place_by_coordinate(sketch, first, now);
        return AX_OK;
    }
    for (size_t column = 0; column < view->width; column++) {
        size_t index = now.length > 0 ? column / now.stride % now.length : first.length;
        sketch->lane_of[column] =
            (uint8_t)(index < first.length ? index * sketch->lanes / first.length : sketch->lanes);
    }
    return AX_OK;
}

static void merge_bins(ax_sketch *sketch)
{
    size_t lanes = sketch->lanes, half = AX_SKETCH_BINS / 2;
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
    sketch->rows_in_last_bin++;
    sketch->bins[sketch->bin_count - 1].last_time = time;
    return sketch->tallies + (sketch->bin_count - 1) * sketch->lanes;
}

static void tally_row(const ax_sketch *sketch, bool is_complex, ax_tally *tallies)
{
    for (size_t i = 0; i < sketch->current.width; i++) {
        double value = is_complex ? hypot(sketch->row[2 * i], sketch->row[2 * i + 1]) : sketch->row[i];
        if (isfinite(value) && sketch->lane_of[i] < sketch->lanes)
            ax_tally_merge(&tallies[sketch->lane_of[i]], &(ax_tally){1, value, value * value, value, value});
    }
}

static void tally_shared_row(const ax_sketch *sketch, bool is_complex, ax_tally *tallies)
{
    ax_tally own[AX_MOST_LANES + 1] = {{0}};
    tally_row(sketch, is_complex, own);
    for (size_t lane = 0; lane < sketch->lanes; lane++)
        ax_tally_merge(&tallies[lane], &own[sketch->shown_lane[lane]]);
}

ax_status ax_sketch_add(ax_sketch *sketch, const axdsp_chunk *chunk, ax_error *error)
{
    ax_table_view *view = &sketch->current;
    if (!sketch->first.layout)
        AX_TRY(start(sketch, chunk->layout, error));
    if (!view->layout || !axdsp_layout_equal(view->layout, chunk->layout))
        AX_TRY(assign_lanes(sketch, chunk->layout, error));
    const char *data = ax_view_data(view, chunk, error);
    if (!data)
        return error->code;
    bool is_complex = ax_dtype_is_complex((ax_dtype)view->spec.dtype);
    size_t rows = ax_view_rows(view, chunk);
    for (size_t row = 0; row < rows; row++, data += view->width * view->element_bytes) {
        ax_tally *tallies = find_bin(sketch, ax_view_time(view, chunk, row));
        ax_dtype_convert(is_complex ? AX_C128 : AX_F64, sketch->row, (ax_dtype)view->spec.dtype, data,
                         view->width);
        (sketch->shares_lanes ? tally_shared_row : tally_row)(sketch, is_complex, tallies);
    }
    view->rows_seen += rows;
    return AX_OK;
}

void ax_sketch_free(ax_sketch *sketch)
{
    ax_view_free(&sketch->first);
    ax_view_free(&sketch->current);
    ax_arena_free(&sketch->arena);
}
