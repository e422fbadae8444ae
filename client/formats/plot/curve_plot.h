/* Draws a sketch's curves as a grid of small frames on one scale. Labelled rows of a few channels get a
 * frame for each channel, in which the labels can be compared. Otherwise each label has a frame of all
 * channels. */
#ifndef AX_FORMATS_PLOT_CURVE_PLOT_H
#define AX_FORMATS_PLOT_CURVE_PLOT_H

#include "formats/plot/sketch.h"
#include "formats/write/sink.h"

/* The sketch has curves. They fill the page's width, from `top` down. */
double ax_curve_plot_height(const ax_sketch *sketch);
void ax_draw_curves(ax_sink *sink, const ax_sketch *sketch, double top);

#endif
