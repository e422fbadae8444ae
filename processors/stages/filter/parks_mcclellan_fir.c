/* An equiripple FIR filter: low-pass, high-pass, band-pass or band-stop. */
#include "stages/filter/equiripple.h"

/* Edges that would meet or cross are set this many Hz apart. */
#define LEAST_GAP 1e-6

typedef struct {
    int64_t order;
    double cuton, cutoff, transition;
    double weight_pass, weight_stop_lo, weight_stop_hi;
    int coef_type;
    const char *axis;
} settings;

static const ax_setting table[] = {
    {AX_FIELD(settings, order), .preset = "0", .min = 0, .max = AX_REMEZ_MAX_ORDER,
     .help = "One less than the number of taps; an odd order is raised by one. 0 passes data through."},
    AX_CORNER_SETTINGS(settings),
    AX_FREQUENCY_SETTING(settings, transition, "10",
                         "The width of each transition, which lies outside the pass band."),
    AX_WEIGHT_SETTINGS(settings),
    AX_COEF_TYPE_SETTING(settings),
    AX_AXIS_SETTING(settings),
    {0},
};

static ax_remez_spec lay_out_bands(const settings *given, double nyquist)
{
    double cuton = given->cuton, cutoff = given->cutoff, transition = given->transition;
    ax_remez_band below = {0, cuton - transition, 0, given->weight_stop_lo};
    ax_remez_band above = {cutoff + transition, nyquist, 0, given->weight_stop_hi};
    ax_remez_band lows = {0, cutoff, 1, given->weight_pass}, highs = {cuton, nyquist, 1, given->weight_pass};
    switch (ax_band_between(cuton, cutoff).type) {
    case AX_LOWPASS:
        return (ax_remez_spec){.band_count = 2, .bands = {lows, above}};
    case AX_HIGHPASS:
        return (ax_remez_spec){.band_count = 2, .bands = {below, highs}};
    case AX_BANDPASS:
        return (ax_remez_spec){.band_count = 3,
                               .bands = {below, {cuton, cutoff, 1, given->weight_pass}, above}};
    default:
        above.high = below.high;
        return (ax_remez_spec){.band_count = 3, .bands = {lows, above, highs}};
    }
}

static double after(double edge, double previous, double nyquist)
{
    return fmin(edge > previous ? edge : previous + LEAST_GAP, nyquist);
}

static ax_status configure(ax_stage *stage, const void *options, void *instance, const ax_layout *const in[])
{
    const settings *given = options;
    bool has_corner = !isnan(given->cuton) || !isnan(given->cutoff);
    if (given->order == 0 || !has_corner)
        return ax_pass_unfiltered(stage, has_corner, "an order");
    double rate = ax_filter_rate(stage, in[0], given->axis), fraction;
    if (rate == 0)
        return ax_status_of(stage);
    if (!isnan(given->cuton))
        AX_TRY(ax_filter_edge(stage, "cuton", given->cuton, true, rate, &fraction));
    if (!isnan(given->cutoff))
        AX_TRY(ax_filter_edge(stage, "cutoff", given->cutoff, true, rate, &fraction));
    ax_remez_spec spec = lay_out_bands(given, rate / 2);
    spec.count = ax_equiripple_count(given->order);
    for (size_t i = 0; i < spec.band_count; i++) {
        if (i > 0)
            spec.bands[i].low = after(spec.bands[i].low, spec.bands[i - 1].high, rate / 2);
        spec.bands[i].high = after(spec.bands[i].high, spec.bands[i].low, rate / 2);
    }
    const double *taps = ax_equiripple_taps(stage, spec, rate);
    return taps ? ax_convolver_configure(stage, instance, in[0], (ax_taps){taps, spec.count})
                : ax_status_of(stage);
}

AX_PROCESSOR(
    parks_mcclellan_fir, .summary = "Filters with the linear-phase FIR design whose largest error is least.",
    .details =
        "The number of taps is odd: order 21 gives 23. `axdsp check` shows the weighted error as `ripple`. "
        "A design that does not converge is refused. It starts and recovers as `fir_filter` does.",
    .examples = AX_LIST("parks_mcclellan_fir(order=60, cutoff=100, transition=40)",
                        "parks_mcclellan_fir(order=41, cuton=300, cutoff=100, transition=50, weight_pass=3)"),
    .settings = table, .settings_size = sizeof(settings), .instance_size = sizeof(ax_convolver),
    .takes = {AX_TAKES_COMPLEX}, .state_version = 1, .key = ax_filter_key, .configure = configure,
    .run = ax_convolver_run);
