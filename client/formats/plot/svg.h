/* The pieces that every plot is drawn from: the page, text, frames with ticks, and pictures. */
#ifndef AX_FORMATS_PLOT_SVG_H
#define AX_FORMATS_PLOT_SVG_H

#include "formats/write/sink.h"

enum {
    AX_PAGE_WIDTH = 960,
    AX_FRAME_LEFT = 120,
    AX_FRAME_WIDTH = 720,
    AX_LINE_COLOURS = 8,
};

extern const char *const ax_line_colours[AX_LINE_COLOURS];

/* Maps values from `low` to `high` onto pixels from `start` to `end`. */
typedef struct {
    double low, high, start, end;
    bool logarithmic;
} ax_scale;

/* Stays within the scale's pixels. */
double ax_scale_place(const ax_scale *scale, double value);

void ax_svg_begin(ax_sink *sink, double height, const char *title);
void ax_svg_end(ax_sink *sink);

/* `style` lists classes: end or middle for the anchor; title, faint or alert; or upright, to run upwards.
 * Text of more than `limit` characters is cut. Whatever it holds, it stays text. */
void ax_svg_text(ax_sink *sink, double x, double y, const char *style, size_t limit, const char *format, ...)
    AX_PRINTF(6, 7);

/* `style` is grid, tick or mark. */
void ax_svg_line(ax_sink *sink, const char *style, double x1, double y1, double x2, double y2);

void ax_svg_frame(ax_sink *sink, const ax_scale *x, const ax_scale *y);

/* Round values along the bottom or the left of the frame, with the axis's name and perhaps a grid. */
void ax_svg_bottom_axis(ax_sink *sink, const ax_scale *x, const ax_scale *y, const char *name, bool grid);
void ax_svg_left_axis(ax_sink *sink, const ax_scale *x, const ax_scale *y, const char *name, bool grid);

/* Fills the frame with `rows` by `columns` shades, the top row first: 1 to 255 along the colour scale, and
 * 0 where there is no value. */
AX_MUST_CHECK ax_status ax_svg_picture(ax_sink *sink, const ax_scale *x, const ax_scale *y,
                                       const uint8_t *shades, size_t rows, size_t columns, ax_error *error);

#endif
