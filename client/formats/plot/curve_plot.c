/* Draws evoked responses and spectra. */
#include "formats/plot/curve_plot.h"

#include <math.h>
#include <string.h>

#include "base/text.h"
#include "formats/plot/svg.h"

enum {
    MOST_CHANNEL_FRAMES = 12,
    MOST_LINES = 128, /* in a frame; of more channels, some are left out */
    LEGEND_HEIGHT = 18,
    LEGEND_COLUMNS = 4,
    ABOVE_FRAME = 22,
    BETWEEN_ROWS = 44,
    BETWEEN_COLUMNS = 18,
};

static const double MOST_DECADES = 12;

typedef struct {
    ax_sink *sink;
    const ax_sketch *sketch;
    const axdsp_axis *axis;
    size_t length, stride; /* of that axis; the stride is in columns */
    size_t channels;       /* all other elements of a row */
    bool by_channel;
    size_t frames, across, legend_entries;
    double frame_height;
    ax_scale x, y; /* of the frame that is being drawn */
} curve_grid;

static curve_grid lay_out(const ax_sketch *sketch)
{
    const ax_table_view *view = &sketch->first;
    size_t along = ax_view_numeric_dim(view);
    curve_grid grid = {NULL, sketch, ax_find_axis(&view->spec, view->spec.dims[along]),
                       view->spec.shape[along], 1};
    for (size_t dim = along + 1; dim < view->spec.rank; dim++)
        grid.stride *= dim == view->chunk_dim ? 1 : view->spec.shape[dim];
    grid.channels = view->width / grid.length;
    grid.by_channel = sketch->curves.count > 1 && grid.channels <= MOST_CHANNEL_FRAMES;
    grid.frames = grid.by_channel ? grid.channels : sketch->curves.count;
    grid.across = grid.frames == 4 ? 2 : ax_size_min(grid.frames, 3);
    grid.frame_height = grid.across == 1 ? 300 : grid.frames <= 3 ? 240 : 170;
    grid.legend_entries = grid.by_channel                    ? sketch->curves.count
                          : grid.channels <= AX_LINE_COLOURS ? grid.channels
                                                             : 1;
    return grid;
}

static double legend_height(const curve_grid *grid)
{
    return LEGEND_HEIGHT * ceil((double)grid->legend_entries / LEGEND_COLUMNS);
}

static double row_height(const curve_grid *grid)
{
    return ABOVE_FRAME + grid->frame_height + BETWEEN_ROWS;
}

double ax_curve_plot_height(const ax_sketch *sketch)
{
    curve_grid grid = lay_out(sketch);
    return legend_height(&grid) + ceil((double)grid.frames / (double)grid.across) * row_height(&grid) -
           BETWEEN_ROWS;
}

static double value_at(const curve_grid *grid, const ax_curve_set *set, size_t channel, size_t index)
{
    return set->mean[(channel / grid->stride * grid->length + index) * grid->stride + channel % grid->stride];
}

static double coordinate(const curve_grid *grid, size_t index)
{
    double number = NAN;
    ax_axis_number(grid->axis, index, &number);
    return number;
}

static ax_label name_channel(const curve_grid *grid, size_t channel)
{
    const ax_table_view *view = &grid->sketch->first;
    size_t dim = ax_view_channel_dim(view);
    if (dim != ax_view_numeric_dim(view) && view->spec.shape[dim] == grid->channels)
        return ax_view_element_label(view, dim, channel);
    ax_label label;
    ax_text_format(label.text, sizeof label.text, "column %zu", channel);
    return label;
}

static ax_label name_set(const ax_curves *curves, const ax_curve_set *set)
{
    ax_label label = {""};
    if (curves->has_labels)
        ax_text_format(label.text, sizeof label.text, "%.24s (n = %.0f)",
                       *set->label ? set->label : "no label", set->count);
    return label;
}

/* Powers that span decades get a logarithmic scale. */
static void find_scales(curve_grid *grid)
{
    const ax_curves *curves = &grid->sketch->curves;
    ax_tally all = {0}, places = {0};
    for (const ax_curve_set *set = curves->sets; set < curves->sets + curves->count; set++)
        for (const double *at = set->mean; at < set->mean + grid->sketch->first.width; at++)
            ax_tally_merge(&all, &(ax_tally){isfinite(*at) != 0, .least = *at, *at});
    for (size_t i = 0; i < grid->length; i++) {
        double place = coordinate(grid, i);
        ax_tally_merge(&places, &(ax_tally){isfinite(place) != 0, .least = place, place});
    }
    double margin = all.most > all.least ? all.most / 25 - all.least / 25 : 1;
    grid->x = (ax_scale){places.least, places.most};
    grid->y = (ax_scale){all.least - margin, all.most + margin};
    if (all.least >= 0 && all.most > 100 * all.least && strcmp(grid->axis->unit, "Hz") == 0)
        grid->y = (ax_scale){fmax(all.least, all.most * pow(10, -MOST_DECADES)), 1.5 * all.most,
                             .logarithmic = true};
}

/* One past the last channel stands for all: their root mean square, or of powers their mean. */
static double line_value(const curve_grid *grid, const ax_curve_set *set, size_t channel, size_t index)
{
    if (channel < grid->channels)
        return value_at(grid, set, channel, index);
    double sum = 0, count = 0;
    for (size_t i = 0; i < grid->channels; i++) {
        double value = value_at(grid, set, i, index);
        sum += !isfinite(value) ? 0 : grid->y.logarithmic ? value : value * value;
        count += isfinite(value) != 0;
    }
    return grid->y.logarithmic ? sum / count : sqrt(sum / count);
}

/* Points that share a pixel become a stroke from their least to their greatest. */
static void draw_line(const curve_grid *grid, const ax_curve_set *set, size_t channel, const char *colour,
                      const char *style)
{
    size_t step = 1 + grid->length / (size_t)(grid->x.end - grid->x.start);
    bool joins = false;
    ax_sink_print(grid->sink, "<path stroke=\"%s\" %s d=\"", colour, style);
    for (size_t first = 0; first < grid->length; first += step) {
        ax_tally points = {0};
        for (size_t i = first; i < first + step && i < grid->length; i++) {
            double value = line_value(grid, set, channel, i);
            ax_tally_merge(&points, &(ax_tally){isfinite(value) != 0, .least = value, value});
        }
        if (points.count > 0)
            ax_sink_print(grid->sink, "%c%.1f %.1f", joins ? 'L' : 'M',
                          ax_scale_place(&grid->x, coordinate(grid, first)),
                          ax_scale_place(&grid->y, points.least));
        if (points.count > 1)
            ax_sink_print(grid->sink, "V%.1f", ax_scale_place(&grid->y, points.most));
        joins = points.count > 0;
    }
    ax_sink_print(grid->sink, "\"/>\n");
}

static const char *colour_of(size_t index)
{
    return ax_line_colours[index % AX_LINE_COLOURS];
}

/* The colours run out, and then come again with dashes. */
static const char *style_of(size_t index)
{
    return index < AX_LINE_COLOURS ? "stroke-width=\"1.5\"" : "stroke-width=\"1.5\" stroke-dasharray=\"5 3\"";
}

static const char ALL_CHANNELS_COLOUR[] = "#24292f";

static void draw_lines(const curve_grid *grid, size_t frame)
{
    const ax_curves *curves = &grid->sketch->curves;
    if (grid->by_channel) {
        for (size_t i = 0; i < curves->count; i++)
            draw_line(grid, &curves->sets[i], frame, colour_of(i), style_of(i));
    } else if (grid->channels <= AX_LINE_COLOURS) {
        for (size_t i = 0; i < grid->channels; i++)
            draw_line(grid, &curves->sets[frame], i, colour_of(i), style_of(i));
    } else {
        for (size_t i = 0; i < grid->channels; i += 1 + (grid->channels - 1) / MOST_LINES)
            draw_line(grid, &curves->sets[frame], i, colour_of(frame),
                      "stroke-width=\"0.7\" opacity=\"0.4\"");
        draw_line(grid, &curves->sets[frame], grid->channels, ALL_CHANNELS_COLOUR, style_of(0));
    }
}

static void draw_legend(const curve_grid *grid, double top)
{
    const ax_curves *curves = &grid->sketch->curves;
    bool of_all = !grid->by_channel && grid->channels > AX_LINE_COLOURS;
    for (size_t i = 0; i < grid->legend_entries; i++) {
        size_t row = i / LEGEND_COLUMNS;
        double x = AX_FRAME_LEFT + (double)(i % LEGEND_COLUMNS) * AX_FRAME_WIDTH / LEGEND_COLUMNS;
        double y = top + (double)row * LEGEND_HEIGHT;
        ax_sink_print(grid->sink,
                      "<line stroke=\"%s\" %s x1=\"%.1f\" y1=\"%.1f\" x2=\"%.1f\" y2=\"%.1f\"/>\n",
                      of_all ? ALL_CHANNELS_COLOUR : colour_of(i), style_of(i), x, y, x + 20, y);
        if (of_all)
            ax_svg_text(grid->sink, x + 26, y + 4, "faint", 100,
                        "%s of all %zu channels; each thin line is a channel",
                        grid->y.logarithmic ? "mean" : "root mean square", grid->channels);
        else
            ax_svg_text(grid->sink, x + 26, y + 4, "", 24, "%s",
                        grid->by_channel ? name_set(curves, &curves->sets[i]).text
                                         : name_channel(grid, i).text);
    }
    if (curves->has_more_labels)
        ax_svg_text(grid->sink, AX_FRAME_LEFT + AX_FRAME_WIDTH + 6, top + 4, "alert", 20,
                    "first %d labels only", AX_MOST_CURVE_LABELS);
}

static void draw_frame(const curve_grid *grid, size_t frame)
{
    const ax_curves *curves = &grid->sketch->curves;
    const ax_scale *x = &grid->x, *y = &grid->y;
    char name[120];
    ax_text_format(name, sizeof name, *grid->axis->unit ? "%s (%s)" : "%s%s", grid->axis->name,
                   grid->axis->unit);
    ax_svg_text(grid->sink, (x->start + x->end) / 2, y->end - 6, "middle", 36, "%s",
                grid->by_channel ? name_channel(grid, frame).text
                                 : name_set(curves, &curves->sets[frame]).text);
    ax_svg_bottom_axis(grid->sink, x, y, name, true);
    if (frame % grid->across == 0)
        ax_svg_left_axis(grid->sink, x, y, ax_shared_unit(&grid->sketch->units).text, grid->across == 1);
    if (x->low < 0 && x->high > 0)
        ax_svg_line(grid->sink, "tick", ax_scale_place(x, 0), y->start, ax_scale_place(x, 0), y->end);
    if (y->low < 0 && y->high > 0)
        ax_svg_line(grid->sink, "tick", x->start, ax_scale_place(y, 0), x->end, ax_scale_place(y, 0));
    draw_lines(grid, frame);
    ax_svg_frame(grid->sink, x, y);
}

void ax_draw_curves(ax_sink *sink, const ax_sketch *sketch, double top)
{
    curve_grid grid = lay_out(sketch);
    double pitch = (double)(AX_FRAME_WIDTH + BETWEEN_COLUMNS) / (double)grid.across;
    grid.sink = sink;
    find_scales(&grid);
    draw_legend(&grid, top);
    for (size_t frame = 0; frame < grid.frames; frame++) {
        size_t row = frame / grid.across;
        grid.x.start = AX_FRAME_LEFT + (double)(frame % grid.across) * pitch;
        grid.x.end = grid.x.start + pitch - BETWEEN_COLUMNS;
        grid.y.end = top + legend_height(&grid) + (double)row * row_height(&grid) + ABOVE_FRAME;
        grid.y.start = grid.y.end + grid.frame_height;
        draw_frame(&grid, frame);
    }
}
