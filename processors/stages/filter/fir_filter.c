/* A linear-phase FIR filter, designed by the window method. */
#include "numerics/design/shaped_window.h"
#include "numerics/design/taper.h"
#include "stages/filter/windowed.h"

typedef struct {
    int64_t order;
    ax_numbers cutoff;
    ax_value pass_zero, window;
    double width;
    bool scale, wn_hz;
    int coef_type;
    const char *axis;
} settings;

#define PLAIN_WINDOWS                                                                                        \
    "boxcar, hamming, hann, bartlett, blackman, triang, flattop, parzen, bohman, blackmanharris, nuttall, "  \
    "barthann, cosine, lanczos or tukey"
#define SHAPED_WINDOWS                                                                                       \
    "[kaiser, beta], [gaussian, samples], [tukey, fraction], [general_hamming, alpha] or [chebwin, dB]"

static const ax_setting table[] = {
    {AX_FIELD(settings, order), .preset = "0", .min = 0, .max = AX_MAX_TAPS,
     .help = "The number of taps, which must be odd to pass the Nyquist frequency. 0 passes data through."},
    AX_BAND_SETTINGS(settings),
    AX_FREQUENCY_SETTING(
        settings, width, "none",
        "The width of a transition. If given, a Kaiser window to suit it replaces `window`."),
    {AX_FIELD(settings, window), .preset = "hamming", .nullable = true, .live = true,
     .help = "One of " PLAIN_WINDOWS "; or " SHAPED_WINDOWS ". A number alone is Kaiser's beta."},
    {AX_FIELD(settings, scale), .preset = "true", .live = true,
     .help = "Whether to make the gain exactly 1 in the first pass band."},
    AX_WN_HZ_SETTING(settings),
    AX_COEF_TYPE_SETTING(settings),
    AX_AXIS_SETTING(settings),
    {0},
};

/* One of the two kinds is -1, or both if the value is no window. */
typedef struct {
    int plain, shape;
    double number;
} window_choice;

static window_choice read_window(const ax_value *value)
{
    window_choice window = {.plain = ax_find_name(ax_window_names, ax_value_text(value)), .shape = -1};
    if (ax_value_number(value, &window.number))
        window.shape = AX_SHAPE_KAISER;
    if (value->kind == AX_VALUE_LIST && value->list.count == 2 &&
        ax_value_number(&value->list.items[1], &window.number))
        window.shape = ax_find_name(ax_window_shape_names, ax_value_text(&value->list.items[0]));
    return window;
}

static ax_status check(ax_stage *stage, const void *options)
{
    const settings *given = options;
    window_choice window = read_window(&given->window);
    bool replaced = given->window.kind == AX_VALUE_NONE && !isnan(given->width);
    if (!replaced && ((window.plain < 0 && window.shape < 0) || !isfinite(window.number)))
        return ax_fail(stage, "window=%s must be " PLAIN_WINDOWS "; or " SHAPED_WINDOWS,
                       ax_value_summarise(&given->window).text);
    if (given->order > 0 && !given->cutoff.values)
        return ax_fail(stage, "cutoff is required unless order=0");
    return ax_check_bands(stage, &given->cutoff, &given->pass_zero);
}

static ax_status fill_window(ax_stage *stage, const settings *given, double rate, double *values,
                             size_t count)
{
    window_choice window = read_window(&given->window);
    if (!isnan(given->width)) {
        double width = given->wn_hz ? given->width / (rate / 2) : given->width;
        window = (window_choice){-1, AX_SHAPE_KAISER, ax_kaiser_beta(ax_kaiser_attenuation(count, width))};
    }
    AX_TRY(ax_spend(stage, (double)count * (window.shape == AX_SHAPE_CHEBWIN ? 25.0 * (double)count : 400)));
    if (window.plain >= 0)
        ax_window_fill((ax_window)window.plain, values, count);
    else
        ax_window_fill_shaped((ax_window_shape)window.shape, window.number, values, count);
    return AX_OK;
}

static ax_status configure(ax_stage *stage, const void *options, void *instance, const ax_layout *const in[])
{
    const settings *given = options;
    size_t count = (size_t)given->order;
    if (count == 0)
        return ax_pass_unfiltered(stage, given->cutoff.values != NULL, "an order");
    double rate = ax_filter_rate(stage, in[0], given->axis);
    double *taps = ax_derived(stage, count, sizeof *taps);
    if (!taps)
        return ax_status_of(stage);
    ax_fir_bands bands;
    AX_TRY(ax_read_bands(stage, &given->cutoff, &given->pass_zero, given->wn_hz, rate, &bands));
    if (count % 2 == 0 && ax_fir_passes_nyquist(&bands))
        return ax_fail(stage, "order=%zu must be odd for a filter that passes the Nyquist frequency", count);
    AX_TRY(fill_window(stage, given, rate, taps, count));
    AX_TRY(ax_spend(stage, 100.0 * (double)count * (double)bands.count));
    ax_design_windowed(&bands, taps, count);
    if (given->scale)
        ax_scale_to_first_band(&bands, taps, count);
    return ax_convolver_configure(stage, instance, in[0], (ax_taps){taps, count});
}

AX_PROCESSOR(
    fir_filter, .summary = "Filters with a linear-phase FIR design, by the window method.",
    .details = "The delay is (order - 1) / 2 samples, and stamps are not corrected for it. The filter starts "
               "as if its first sample had always been. A sample that is not finite spoils `order` "
               "outputs of its own channel.",
    .keywords = AX_LIST("highpass", "lowpass", "bandpass", "firwin"),
    .examples = AX_LIST("fir_filter(order=65, cutoff=40)", "fir_filter(order=4, cutoff=100, window=boxcar)",
                        "fir_filter(order=31, cutoff=[100, 200], pass_zero=bandpass, window=[chebwin, 60])",
                        "fir_filter(order=15, cutoff=0.3, width=0.2, pass_zero=false, wn_hz=false)"),
    .settings = table, .settings_size = sizeof(settings), .instance_size = sizeof(ax_convolver),
    .takes = {AX_TAKES_COMPLEX}, .state_version = 1, .check = check, .key = ax_filter_key,
    .configure = configure, .run = ax_convolver_run);
