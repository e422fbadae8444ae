/* Places the columns of a stream in the lanes of its picture. */
#include "formats/plot/lanes.h"

#include <math.h>
#include <string.h>

ax_lanes ax_choose_lanes(const ax_table_view *first)
{
    size_t dim = ax_view_numeric_dim(first);
    ax_lane_kind kind = first->width <= AX_MOST_TRACES ? AX_LANES_TRACES
                        : dim < first->spec.rank       ? AX_LANES_SPECTRUM
                                                       : AX_LANES_COLUMNS;
    size_t length = kind == AX_LANES_SPECTRUM ? first->spec.shape[dim] : first->width;
    return (ax_lanes){kind, dim, ax_size_min(length, AX_MOST_LANES)};
}

/* The dimension along which a spectrum's lanes run, in one layout. */
typedef struct {
    const axdsp_axis *axis;
    size_t length, stride; /* the stride is in columns */
} lane_axis;

/* Its length is 0 if the layout has no such dimension. */
static lane_axis find_lane_axis(const char *name, const ax_table_view *view)
{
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
static void place_by_coordinate(ax_lanes *placed, lane_axis first, lane_axis now, size_t width)
{
    size_t lanes = placed->count;
    double centres[AX_MOST_LANES], distances[AX_MOST_LANES];
    for (size_t lane = 0; lane < lanes; lane++) {
        centres[lane] = coordinate(first, (2 * lane + 1) * first.length / (2 * lanes));
        distances[lane] = covers(now, centres[lane]) ? INFINITY : 0;
        placed->shown[lane] = (uint8_t)lanes;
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
        placed->of_column[index * now.stride] = nearest;
        for (size_t lane = 0; lane < lanes; lane++) {
            double distance = lane == nearest ? 0 : fabs(number - centres[lane]);
            if (lane == nearest || distance < distances[lane]) {
                distances[lane] = distance;
                placed->shown[lane] = nearest;
            }
        }
    }
    for (size_t column = 0; now.length > 0 && column < width; column++)
        placed->of_column[column] = placed->of_column[column / now.stride % now.length * now.stride];
}

void ax_place_columns(ax_lanes *lanes, const ax_table_view *first, const ax_table_view *current)
{
    lane_axis before = {NULL, first->width, 1}, now = {NULL, current->width, 1};
    lanes->are_shared = false;
    if (lanes->kind == AX_LANES_SPECTRUM && current->width > 0) {
        before = find_lane_axis(first->spec.dims[lanes->dim], first);
        now = find_lane_axis(first->spec.dims[lanes->dim], current);
        lanes->are_shared = now.length > 0 && !isnan(coordinate(now, 0)) && !same_coordinates(before, now);
    }
    if (lanes->are_shared) {
        place_by_coordinate(lanes, before, now, current->width);
        return;
    }
    for (size_t column = 0; column < current->width; column++) {
        size_t index = now.length > 0 ? column / now.stride % now.length : before.length;
        lanes->of_column[column] =
            (uint8_t)(index < before.length ? index * lanes->count / before.length : lanes->count);
    }
}
