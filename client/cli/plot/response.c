/* Draws the gain and the group delay of a pipeline's filters, from the coefficients that they state. */
#include <complex.h>
#include <math.h>

#include "base/text.h"
#include "plot/plot.h"
#include "plot/svg.h"

enum {
    POINTS = 2 * AX_FRAME_WIDTH,
    MOST_CURVES = 16,
    FLOOR_DB = -100,
    AUDIBLE_DB = -30, /* below this, the group delay says nothing useful */
};

typedef struct {
    const char *name;
    double rate;
    const axdsp_tensor *coefficients;
    bool is_sos;
    size_t first, count; /* the elements of the tensor that are this filter's */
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

static response evaluate(const curve *filter, double frequency)
{
    double angle = 2 * M_PI * frequency / filter->rate;
    response total = {0, 0};
    if (!filter->is_sos)
        total = evaluate_polynomial(filter->coefficients, filter->first, filter->count, angle);
    for (size_t at = 0; filter->is_sos && at < filter->count; at += 6) {
        response above = evaluate_polynomial(filter->coefficients, at, 3, angle);
        response below = evaluate_polynomial(filter->coefficients, at + 3, 3, angle);
        total.decibels += above.decibels - below.decibels;
        total.delay += above.delay - below.delay;
    }
    total.delay *= 1000 / filter->rate;
    return total;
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
        const axdsp_stage_report *stage = &report->stages[i];
        const axdsp_value *rate = axdsp_map_find(stage->facts, "rate");
        const axdsp_tensor *sos = find_tensor(stage->facts, "sos"), *taps = find_tensor(stage->facts, "taps");
        double hertz = !rate                               ? 0
                       : rate->kind == AXDSP_VALUE_NUMBER  ? rate->number
                       : rate->kind == AXDSP_VALUE_INTEGER ? (double)rate->integer
                                                           : 0;
        if (!(hertz > 0))
            continue;
        if (sos && sos->rank == 2 && sos->shape[1] == 6 && count < MOST_CURVES)
            curves[count++] = (curve){stage->name, hertz, sos, true, 0, sos->shape[0] * 6};
        for (size_t row = 0;
             !sos && taps && row < (taps->rank == 2 ? taps->shape[0] : 1) && count < MOST_CURVES; row++) {
            size_t length = taps->shape[taps->rank - 1];
            curves[count++] = (curve){stage->name, hertz, taps, false, row * length, length};
        }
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
            double frequency = frequency_at(x, point), value = value_at(&curves[i], frequency, of_delay);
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
