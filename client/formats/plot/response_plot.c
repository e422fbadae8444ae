/* Draws the gain and the group delay of a pipeline's filters, from the coefficients that they state. */
#include <complex.h>
#include <math.h>

#include "base/text.h"
#include "formats/plot/plot.h"
#include "formats/plot/svg.h"

enum {
    POINTS = 2 * AX_FRAME_WIDTH,
    MOST_CURVES = 16,
    FLOOR_DB = -100,
    AUDIBLE_DB = -30, /* below this, the group delay says nothing useful */
};

typedef struct {
    const char *name;
    double rate;
    bool runs_both_ways;                     /* which doubles the decibels and cancels the delay */
    const axdsp_tensor *sos, *above, *below; /* sections, or else a numerator and perhaps a denominator */
    size_t first, count;                     /* the elements of `sos` or `above` that are this filter's */
} curve;

typedef struct {
    double decibels, delay;
} response;

/* For P(w) = sum of c[n] e^(-jwn), the group delay is Re(sum of n c[n] e^(-jwn) / P(w)) samples. */
static response evaluate_polynomial(const axdsp_tensor *tensor, size_t first, size_t count, double angle)
{
    double complex turn = cexp(-I * angle), sum = 0, weighted = 0;
    for (size_t n = count; n-- > 0;) {
        double coefficient = ax_dtype_read((ax_dtype)tensor->dtype, tensor->data, first + n);
        sum = sum * turn + coefficient;
        weighted = weighted * turn + (double)n * coefficient;
    }
    return (response){20 * log10(fmax(cabs(sum), 1e-150)), creal(weighted / sum)};
}

static void add_factor(response *total, response factor, double power)
{
    total->decibels += power * factor.decibels;
    total->delay += power * factor.delay;
}

static response evaluate(const curve *filter, double frequency)
{
    double angle = 2 * M_PI * frequency / filter->rate;
    response total = {0, 0};
    for (size_t at = 0; filter->sos && at + 6 <= filter->count; at += 6) {
        add_factor(&total, evaluate_polynomial(filter->sos, at, 3, angle), 1);
        add_factor(&total, evaluate_polynomial(filter->sos, at + 3, 3, angle), -1);
    }
    if (filter->above)
        add_factor(&total, evaluate_polynomial(filter->above, filter->first, filter->count, angle), 1);
    if (filter->below)
        add_factor(&total, evaluate_polynomial(filter->below, 0, filter->below->shape[0], angle), -1);
    if (filter->runs_both_ways)
        return (response){2 * total.decibels, 0};
    return (response){total.decibels, total.delay * 1000 / filter->rate};
}

static double find_number(axdsp_map facts, const char *name)
{
    const axdsp_value *value = axdsp_map_find(facts, name);
    if (value && value->kind == AXDSP_VALUE_INTEGER)
        return (double)value->integer;
    return value && value->kind == AXDSP_VALUE_NUMBER ? value->number : 0;
}

static const axdsp_tensor *find_tensor(axdsp_map facts, const char *name)
{
    const axdsp_value *value = axdsp_map_find(facts, name);
    bool usable = value && value->kind == AXDSP_VALUE_TENSOR && value->tensor->data &&
                  (value->tensor->rank == 1 || value->tensor->rank == 2) &&
                  ax_dtype_is_real((ax_dtype)value->tensor->dtype);
    return usable ? value->tensor : NULL;
}

/* Taps in two dimensions are a bank, with a filter in each row. */
static size_t find_curves(const axdsp_check_report *report, curve curves[MOST_CURVES])
{
    size_t count = 0;
    for (size_t i = 0; i < report->stage_count; i++) {
        axdsp_map facts = report->stages[i].facts;
        curve filter = {report->stages[i].name, find_number(facts, "rate"), find_number(facts, "passes") == 2,
                        find_tensor(facts, "sos")};
        if (!filter.sos && !(filter.above = find_tensor(facts, "taps"))) {
            filter.above = find_tensor(facts, "b");
            filter.below = find_tensor(facts, "a");
        }
        const axdsp_tensor *tensor = filter.sos ? filter.sos : filter.above;
        if (!tensor || !(filter.rate > 0))
            continue;
        size_t length = tensor->shape[tensor->rank - 1], rows = tensor->rank == 2 ? tensor->shape[0] : 1;
        filter.count = filter.sos ? rows * length : length;
        for (; filter.first < rows * length && count < MOST_CURVES; filter.first += filter.count)
            curves[count++] = filter;
    }
    return count;
}

/* From the highest Nyquist frequency down two decades, or further while a filter still has an edge there. */
static ax_scale find_frequencies(const curve *curves, size_t count)
{
    ax_scale x = {INFINITY, 0, AX_FRAME_LEFT, AX_FRAME_LEFT + AX_FRAME_WIDTH, true};
    for (const curve *filter = curves; filter < curves + count; filter++) {
        double nyquist = filter->rate / 2, low = nyquist / 100;
        double at_rest = fmax(evaluate(filter, nyquist * 1e-7).decibels, AUDIBLE_DB);
        while (low > nyquist * 1e-5 &&
               fabs(fmax(evaluate(filter, 2 * low).decibels, AUDIBLE_DB) - at_rest) > 1)
            low /= 2;
        x.low = fmin(x.low, low);
        x.high = fmax(x.high, nyquist);
    }
    return x;
}

static double frequency_at(const ax_scale *x, int point)
{
    return x->low * pow(x->high / x->low, (double)point / POINTS);
}

/* The frequency to draw for a point. At a dip it is the very bottom, which a narrow notch would otherwise
 * hide between two points. */
static double frequency_to_draw(const curve *filter, const ax_scale *x, int point)
{
    double here = frequency_at(x, point), low = frequency_at(x, point - 1), high = frequency_at(x, point + 1);
    double gain = evaluate(filter, here).decibels;
    if (high > filter->rate / 2 || gain >= evaluate(filter, low).decibels - 0.01 ||
        gain > evaluate(filter, high).decibels)
        return here;
    for (int step = 0; step < 30; step++) {
        double third = (high - low) / 3;
        if (evaluate(filter, low + third).decibels < evaluate(filter, high - third).decibels)
            high -= third;
        else
            low += third;
    }
    return low;
}

/* NaN where there is nothing to draw. */
static double value_at(const curve *filter, double frequency, bool of_delay)
{
    response here = evaluate(filter, frequency);
    if (frequency > filter->rate / 2 * (1 + 1e-9) || (of_delay && here.decibels < AUDIBLE_DB))
        return NAN;
    return of_delay ? here.delay : here.decibels;
}

static void draw_panel(ax_sink *sink, const curve *curves, size_t count, const ax_scale *x, ax_scale y,
                       bool of_delay)
{
    for (size_t i = 0; i < count; i++) {
        for (int point = 0; point <= POINTS; point++) {
            double value = value_at(&curves[i], frequency_at(x, point), of_delay);
            y.high = isfinite(value) ? fmax(y.high, of_delay ? value * 1.1 : value + 5) : y.high;
            y.low = isfinite(value) && of_delay ? fmin(y.low, value * 1.1) : y.low;
        }
    }
    ax_svg_text(sink, x->start, y.end - 10, "title", 40, "%s", of_delay ? "Group delay" : "Gain");
    ax_svg_bottom_axis(sink, x, &y, "frequency (Hz)", true);
    ax_svg_left_axis(sink, x, &y, of_delay ? "delay (ms)" : "gain (dB)", true);
    for (size_t i = 0; i < count; i++) {
        ax_sink_print(sink, "<path stroke=\"%s\" stroke-width=\"1.8\" d=\"",
                      ax_line_colours[i % AX_LINE_COLOURS]);
        bool joins = false;
        for (int point = 0; point <= POINTS; point++) {
            double frequency = of_delay ? frequency_at(x, point) : frequency_to_draw(&curves[i], x, point);
            double value = value_at(&curves[i], frequency, of_delay);
            if (isfinite(value) && (joins || value >= y.low))
                ax_sink_print(sink, "%c%.1f %.1f", joins ? 'L' : 'M', ax_scale_place(x, frequency),
                              ax_scale_place(&y, value));
            joins = isfinite(value) && value >= y.low;
        }
        ax_sink_print(sink, "\"/>\n");
    }
    ax_svg_frame(sink, x, &y);
}

ax_status ax_plot_response(ax_sink *sink, const axdsp_check_report *report, ax_error *error)
{
    curve curves[MOST_CURVES];
    size_t count = find_curves(report, curves), legend_rows = (count + 2) / 3;
    if (count == 0)
        return ax_error_set(error, AX_INVALID_ARGUMENT, "no_filter",
                            "--plot: the pipeline has no filter to draw");
    ax_scale x = find_frequencies(curves, count);
    ax_svg_begin(sink, 640 + 18 * (double)legend_rows, "The response of a pipeline's filters");
    draw_panel(sink, curves, count, &x, (ax_scale){FLOOR_DB, 5, 340, 40}, false);
    draw_panel(sink, curves, count, &x, (ax_scale){0, 1e-3, 580, 410}, true);
    for (size_t i = 0; i < count; i++) {
        size_t left = AX_FRAME_LEFT + i % 3 * AX_FRAME_WIDTH / 3, top = 640 + i / 3 * 18;
        ax_sink_print(sink, "<path stroke=\"%s\" stroke-width=\"3\" d=\"M%zu %zuh18\"/>\n",
                      ax_line_colours[i % AX_LINE_COLOURS], left, top - 4);
        ax_svg_text(sink, (double)left + 25, (double)top, "", 32, "%s", curves[i].name);
    }
    ax_svg_end(sink);
    return AX_OK;
}
