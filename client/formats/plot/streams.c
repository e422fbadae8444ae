/* Draws streams: traces for a few columns, and a heat map for many or for a spectrum. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "formats/common/measure.h"
#include "formats/plot/curve_plot.h"
#include "formats/plot/plot.h"
#include "formats/plot/svg.h"

enum {
    ABOVE_PANEL = 46,
    BELOW_PANEL = 42,
    MAP_HEIGHT = 260,
};

typedef enum {
    SHOW_MEAN,
    SHOW_CHANGE, /* the mean less the lane's own, where offsets would hide everything else */
    SHOW_SPREAD, /* the standard deviation, where a bin spans whole oscillations */
    SHOW_LOG,    /* of the mean, where powers span many decades */
} shown_value;

typedef struct {
    ax_sink *sink;
    const ax_sketch *sketch;
    ax_scale x, y;
    double origin; /* subtracted from times */
    ax_tally lanes[AX_MOST_LANES];
} panel;

static double panel_height(const ax_sketch *sketch)
{
    if (sketch->curves.count > 0)
        return ax_curve_plot_height(sketch);
    if (sketch->lanes.kind != AX_LANES_TRACES)
        return MAP_HEIGHT;
    return fmax(130, (double)sketch->lanes.count * (sketch->lanes.count > 6 ? 30 : 44));
}

static double place_time(const panel *it, double time)
{
    return ax_scale_place(&it->x, time - it->origin);
}

/* Whether a bin follows the one before it with no break in time. */
static bool follows(const ax_sketch *sketch, size_t bin)
{
    double step = bin > 0 ? sketch->bins[bin].first_time - sketch->bins[bin - 1].last_time : -1;
    return step >= 0 && (sketch->first.gain == 0 || sketch->changed_layout ||
                         step < 4 * sketch->first.gain * (double)sketch->rows_per_bin);
}

static void draw_trace(const panel *it, size_t lane, const ax_scale *y)
{
    const ax_sketch *sketch = it->sketch;
    ax_sink_print(it->sink, "<path stroke=\"%s\" d=\"", ax_line_colours[lane % AX_LINE_COLOURS]);
    double last = NAN;
    for (size_t bin = 0; bin < sketch->bin_count; bin++) {
        const ax_tally *tally = &sketch->tallies[bin * sketch->lanes.count + lane];
        if (tally->count == 0) {
            last = NAN;
            continue;
        }
        double near = ax_scale_place(y, tally->least), far = ax_scale_place(y, tally->most);
        if (fabs(far - last) < fabs(near - last)) {
            near = far;
            far = ax_scale_place(y, tally->least);
        }
        bool joins = !isnan(last) && follows(sketch, bin);
        double x = place_time(it, (sketch->bins[bin].first_time + sketch->bins[bin].last_time) / 2);
        ax_sink_print(it->sink, "%c%.1f %.1f", joins ? 'L' : 'M', x, near);
        if (fabs(far - near) >= 0.1 || !joins)
            ax_sink_print(it->sink, "V%.1f", far);
        last = far;
    }
    ax_sink_print(it->sink, "\"/>\n");
}

/* A lane that ends under another label than it began with shows both. */
static void label_trace(const panel *it, size_t lane, double y)
{
    const ax_sketch *sketch = it->sketch;
    ax_label first = ax_view_column_label(&sketch->first, lane);
    ax_label last = lane < sketch->current.width ? ax_view_column_label(&sketch->current, lane) : first;
    bool changed = strcmp(first.text, last.text) != 0;
    ax_svg_text(it->sink, it->x.start - 7, changed ? y - 7 : y, "end", 14, "%s", first.text);
    if (changed)
        ax_svg_text(it->sink, it->x.start - 7, y + 7, "end alert", 16, "then %s", last.text);
}

/* Each trace has a scale of its own, whose ends are written beside it. */
static void draw_traces(const panel *it)
{
    const ax_sketch *sketch = it->sketch;
    double height = (it->y.start - it->y.end) / (double)ax_size_max(sketch->lanes.count, 1);
    for (size_t lane = 0; lane < sketch->lanes.count; lane++) {
        const ax_tally *all = &it->lanes[lane];
        ax_label known = sketch->first.spec.rank == 2 && sketch->first.timed
                             ? ax_channel_unit(&sketch->units, &sketch->first, lane)
                             : ax_shared_unit(&sketch->units);
        const char *unit = known.text;
        double top = it->y.end + (double)lane * height, right = it->x.end + 6;
        ax_scale y = {all->least, all->most, top + height - 3, top + 3};
        if (lane > 0)
            ax_svg_line(it->sink, "grid", it->x.start, top, it->x.end, top);
        draw_trace(it, lane, &y);
        label_trace(it, lane, top + height / 2 + 4);
        if (all->count == 0) {
            ax_svg_text(it->sink, right, top + height / 2 + 4, "alert", 18, "no finite value");
            continue;
        }
        int digits = (int)fmin(7, 3 + fmax(0, log10(fabs(all->most) / (all->most - all->least) + 1e-9)));
        digits = fabs(all->most) < 1e5 && fabs(all->least) < 1e5 && all->most - all->least > 100 ? 0 : digits;
        ax_svg_text(it->sink, right, top + 13, "faint", 18, digits ? "%.*g %s" : "%.*f %s", digits, all->most,
                    unit);
        ax_svg_text(it->sink, right, top + height - 4, "faint", 18, digits ? "%.*g %s" : "%.*f %s", digits,
                    all->least, unit);
    }
}

static double mean_of(const ax_tally *tally)
{
    return tally->sum / tally->count;
}

static double variance_of(const ax_tally *tally)
{
    return fmax(0, tally->squares / tally->count - mean_of(tally) * mean_of(tally));
}

static shown_value choose_shown_value(const panel *it)
{
    const ax_sketch *sketch = it->sketch;
    ax_tally all = {0};
    double within_bins = 0, within_lanes = 0, least_mean = INFINITY;
    for (size_t i = 0; i < sketch->bin_count * sketch->lanes.count; i++)
        within_bins +=
            sketch->tallies[i].count ? sketch->tallies[i].count * variance_of(&sketch->tallies[i]) : 0;
    for (const ax_tally *lane = it->lanes; lane < it->lanes + sketch->lanes.count; lane++) {
        ax_tally_merge(&all, lane);
        within_lanes += lane->count ? lane->count * variance_of(lane) : 0;
        least_mean = fmin(least_mean, mean_of(lane));
    }
    if (sketch->lanes.kind == AX_LANES_SPECTRUM)
        return all.least >= 0 && all.most > 1e3 * least_mean ? SHOW_LOG : SHOW_MEAN;
    if (sketch->rows_per_bin >= 8 && within_bins > within_lanes / 2 && all.least < 0)
        return SHOW_SPREAD;
    return all.count * variance_of(&all) > 20 * within_lanes && within_lanes > 0 ? SHOW_CHANGE : SHOW_MEAN;
}

/* The value of each lane in each column of pixels, or NaN. A bin reaches as far as the next one. */
static void fill_values(const panel *it, shown_value shown, double *values)
{
    const ax_sketch *sketch = it->sketch;
    for (size_t i = 0; i < sketch->lanes.count * AX_FRAME_WIDTH; i++)
        values[i] = NAN;
    for (size_t bin = 0; bin < sketch->bin_count; bin++) {
        bool joins = bin + 1 < sketch->bin_count && follows(sketch, bin + 1);
        double until = joins ? sketch->bins[bin + 1].first_time
                             : sketch->bins[bin].last_time + (sketch->counts_rows ? 1 : sketch->first.gain);
        size_t first = (size_t)(place_time(it, sketch->bins[bin].first_time) - it->x.start);
        size_t last = (size_t)(place_time(it, until) - it->x.start);
        for (size_t lane = 0; lane < sketch->lanes.count; lane++) {
            const ax_tally *tally = &sketch->tallies[bin * sketch->lanes.count + lane];
            double value = tally->count == 0      ? NAN
                           : shown == SHOW_SPREAD ? sqrt(variance_of(tally))
                           : shown == SHOW_CHANGE ? mean_of(tally) - mean_of(&it->lanes[lane])
                           : shown == SHOW_LOG    ? log10(fmax(mean_of(tally), 1e-300))
                                                  : mean_of(tally);
            for (size_t pixel = first; pixel <= last && pixel < AX_FRAME_WIDTH; pixel++)
                values[lane * AX_FRAME_WIDTH + pixel] = value;
        }
    }
}

/* From the 1st to the 99th percentile, so that an artefact does not take all the colours. */
static ax_scale find_colour_scale(const double *values, size_t count, double *sorted)
{
    size_t finite = 0;
    for (size_t i = 0; i < count; i++)
        if (isfinite(values[i]))
            sorted[finite++] = values[i];
    if (finite == 0)
        return (ax_scale){0, 1, 1, 255};
    ax_sort_numbers(sorted, finite);
    size_t margin = sorted[finite / 100] < sorted[finite - 1 - finite / 100] ? finite / 100 : 0;
    return (ax_scale){sorted[margin], sorted[finite - 1 - margin], 1, 255};
}

static ax_status draw_colour_bar(const panel *it, const ax_scale *colours, shown_value shown, ax_error *error)
{
    static const char *const names[] = {"mean", "deviation from the channel's mean", "standard deviation",
                                        "log10 of mean"};
    uint8_t shades[255];
    for (size_t i = 0; i < sizeof shades; i++)
        shades[i] = (uint8_t)(255 - i);
    ax_scale x = {0, 1, it->x.end + 10, it->x.end + 22};
    ax_label unit = ax_shared_unit(&it->sketch->units);
    for (int i = 0; i <= 2; i++)
        ax_svg_text(it->sink, x.end + 5, it->y.start + (it->y.end + 9 - it->y.start) * i / 2, "faint", 11,
                    "%.3g", colours->low + (colours->high - colours->low) * i / 2);
    ax_svg_text(it->sink, AX_PAGE_WIDTH - 26, (it->y.start + it->y.end) / 2, "upright faint", 40, "%s%s%s",
                names[shown], *unit.text ? ", " : "", unit.text);
    return ax_svg_picture(it->sink, &x, &it->y, shades, sizeof shades, 1, error);
}

static void label_lanes(const panel *it)
{
    const ax_table_view *view = &it->sketch->first;
    bool is_spectrum = it->sketch->lanes.kind == AX_LANES_SPECTRUM;
    size_t length = is_spectrum ? view->spec.shape[it->sketch->lanes.dim] : view->width;
    const axdsp_axis *axis =
        is_spectrum ? ax_find_axis(&view->spec, view->spec.dims[it->sketch->lanes.dim]) : NULL;
    char name[80] = "";
    if (axis)
        ax_text_format(name, sizeof name, *axis->unit ? "%s (%s)" : "%s%s", axis->name, axis->unit);
    if (axis && axis->column_count == 0 && axis->gain > 0) {
        ax_scale y = {axis->offset - axis->gain / 2, axis->offset + ((double)length - 0.5) * axis->gain,
                      it->y.start, it->y.end};
        ax_svg_left_axis(it->sink, &it->x, &y, name, false);
        return;
    }
    ax_scale y = {0, (double)length, axis ? it->y.start : it->y.end, axis ? it->y.end : it->y.start};
    for (size_t index = 0; index < length; index += (length + 15) / 16) {
        double number, place = ax_scale_place(&y, (double)index + 0.5);
        ax_svg_line(it->sink, "tick", it->x.start - 4, place, it->x.start, place);
        if (ax_axis_number(axis, index, &number))
            ax_svg_text(it->sink, it->x.start - 7, place + 4, "end", 14, "%.4g", number);
        else
            ax_svg_text(it->sink, it->x.start - 7, place + 4, "end", 14, "%s",
                        ax_view_column_label(view, index).text);
    }
    ax_svg_text(it->sink, it->x.start - 64, (it->y.start + it->y.end) / 2, "upright", 32, "%s", name);
}

static ax_status draw_map(const panel *it, ax_arena *arena, ax_error *error)
{
    size_t lanes = it->sketch->lanes.count, count = lanes * AX_FRAME_WIDTH;
    double *values = ax_arena_alloc(arena, 2 * count, sizeof *values, error);
    uint8_t *shades = ax_arena_alloc(arena, MAP_HEIGHT, AX_FRAME_WIDTH, error);
    if (!values || !shades)
        return error->code;
    shown_value shown = choose_shown_value(it);
    fill_values(it, shown, values);
    ax_scale colours = find_colour_scale(values, count, values + count);
    for (size_t row = 0; row < MAP_HEIGHT; row++) {
        size_t lane =
            (it->sketch->lanes.kind == AX_LANES_SPECTRUM ? MAP_HEIGHT - 1 - row : row) * lanes / MAP_HEIGHT;
        for (size_t pixel = 0; pixel < AX_FRAME_WIDTH; pixel++) {
            double value = values[lane * AX_FRAME_WIDTH + pixel];
            shades[row * AX_FRAME_WIDTH + pixel] =
                isnan(value) ? 0 : (uint8_t)ax_scale_place(&colours, value);
        }
    }
    AX_TRY(ax_svg_picture(it->sink, &it->x, &it->y, shades, MAP_HEIGHT, AX_FRAME_WIDTH, error));
    label_lanes(it);
    return draw_colour_bar(it, &colours, shown, error);
}

static void draw_marks(const panel *it, const ax_plot_mark *marks, size_t count)
{
    double free_from = 0;
    for (const ax_plot_mark *mark = marks; mark != marks + count; mark++) {
        char text[40];
        ax_text_format(text, sizeof text, "%s%s%s", mark->kind, mark->reason ? ": " : "",
                       mark->reason ? mark->reason : "");
        double x = place_time(it, mark->time), half = 3.2 * (double)strlen(text);
        ax_svg_line(it->sink, "mark", x, it->y.start, x, it->y.end - 3);
        if (x - half < free_from)
            continue;
        ax_svg_text(it->sink, x, it->y.end - 6, "middle alert", 30, "%s", text);
        free_from = x + half + 6;
    }
}

static void draw_heading(const panel *it)
{
    const ax_sketch *sketch = it->sketch;
    ax_svg_text(it->sink, it->x.start, it->y.end - 22, "title", 24, "%s", sketch->name);
    if (!sketch->first.layout) {
        ax_svg_text(it->sink, it->x.end, it->y.end - 22, "end faint", 80, "nothing came out");
        return;
    }
    bool averaged = sketch->curves.count == 0 && sketch->lanes.kind == AX_LANES_SPECTRUM &&
                    sketch->first.width > sketch->first.spec.shape[sketch->lanes.dim];
    ax_svg_text(it->sink, it->x.end, it->y.end - 22, "end faint", 100, "%s%s%s%s",
                ax_describe_layout(sketch->first.layout).text, sketch->changed_layout ? ", at first" : "",
                averaged ? "; averaged over channels" : "",
                ax_dtype_is_complex((ax_dtype)sketch->first.spec.dtype) ? "; magnitude" : "");
}

static ax_status draw_panel(panel *it, ax_error *error)
{
    const ax_sketch *sketch = it->sketch;
    for (size_t i = 0; i < sketch->bin_count * sketch->lanes.count; i++)
        ax_tally_merge(&it->lanes[i % sketch->lanes.count], &sketch->tallies[i]);
    char name[80] = "time (s)";
    if (sketch->counts_rows)
        ax_text_format(name, sizeof name, "%s", ax_view_time_name(&sketch->first));
    else if (it->origin != 0)
        ax_text_format(name, sizeof name, "time (s after %.0f)", it->origin);
    draw_heading(it);
    if (sketch->curves.count > 0) {
        ax_draw_curves(it->sink, sketch, it->y.end);
        return AX_OK;
    }
    ax_svg_bottom_axis(it->sink, &it->x, &it->y, name, true);
    ax_arena arena = {0};
    ax_status status = AX_OK;
    if (sketch->lanes.kind == AX_LANES_TRACES)
        draw_traces(it);
    else
        status = draw_map(it, &arena, error);
    ax_arena_free(&arena);
    ax_svg_frame(it->sink, &it->x, &it->y);
    return status;
}

static ax_scale find_time_scale(const ax_sketch *sketches, size_t count)
{
    ax_scale x = {INFINITY, -INFINITY, AX_FRAME_LEFT, AX_FRAME_LEFT + AX_FRAME_WIDTH};
    for (const ax_sketch *sketch = sketches; sketch < sketches + count; sketch++) {
        for (size_t bin = 0; !sketch->counts_rows && bin < sketch->bin_count; bin++) {
            x.low = fmin(x.low, sketch->bins[bin].first_time);
            x.high = fmax(x.high, sketch->bins[bin].last_time + sketch->first.gain);
        }
    }
    return x.low < x.high ? x : (ax_scale){0, 1, x.start, x.end};
}

ax_status ax_plot_streams(ax_sink *sink, const ax_sketch *sketches, size_t count, const ax_plot_mark *marks,
                          size_t mark_count, ax_error *error)
{
    ax_scale times = find_time_scale(sketches, count);
    double origin = fabs(times.low) > 1e5 ? floor(times.low) : 0, height = 8, top = 0;
    times.low -= origin;
    times.high -= origin;
    for (size_t i = 0; i < count; i++)
        height += sketches[i].name ? ABOVE_PANEL + panel_height(&sketches[i]) + BELOW_PANEL : 0;
    ax_svg_begin(sink, height, "The input and output of a pipeline");
    for (const ax_sketch *sketch = sketches; sketch < sketches + count; sketch++) {
        if (!sketch->name)
            continue;
        top += ABOVE_PANEL;
        panel it = {sink, sketch, times, {0, 1, top + panel_height(sketch), top}, origin};
        if (sketch->counts_rows) {
            it.x = (ax_scale){0, (double)sketch->current.rows_seen, times.start, times.end};
            it.origin = 0;
        }
        AX_TRY(draw_panel(&it, error));
        if (!sketch->counts_rows && sketch->curves.count == 0 && mark_count > 0)
            draw_marks(&it, marks, mark_count);
        top = it.y.start + BELOW_PANEL;
    }
    ax_svg_end(sink);
    return AX_OK;
}
