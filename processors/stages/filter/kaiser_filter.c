/* An FIR filter as long as a given ripple and transition need. */
#include "stages/filter/windowed.h"

static const ax_setting table[] = {
    AX_BAND_SETTINGS(ax_kaiser_settings),
    {AX_FIELD(ax_kaiser_settings, ripple), .preset = "none", .min = -1000, .max = 1000, .unit = "dB",
     .help = "How far the error in any band stays below unit gain; at least 8. The sign is ignored."},
    {AX_FIELD(ax_kaiser_settings, width), .preset = "none", .min = 0, .max = AX_MAX_FREQUENCY, .unit = "Hz",
     .help = "The width of a transition."},
    AX_WN_HZ_SETTING(ax_kaiser_settings),
    AX_COEF_TYPE_SETTING(ax_kaiser_settings),
    AX_AXIS_SETTING(ax_kaiser_settings),
    {0},
};

static ax_status check(ax_stage *stage, const void *options)
{
    const ax_kaiser_settings *given = options;
    return ax_check_bands(stage, &given->cutoff, &given->pass_zero);
}

static ax_status configure(ax_stage *stage, const void *options, void *instance, const ax_layout *const in[])
{
    const ax_kaiser_settings *given = options;
    if (!ax_kaiser_is_complete(given))
        return ax_pass_unfiltered(stage, given->cutoff.values != NULL, "both ripple and width");
    double rate = ax_filter_rate(stage, in[0], given->axis);
    if (rate == 0)
        return ax_status_of(stage);
    ax_taps taps;
    AX_TRY(ax_kaiser_taps(stage, given, rate, &taps));
    return ax_convolver_configure(stage, instance, in[0], taps);
}

AX_PROCESSOR(
    kaiser_filter,
    .summary = "Filters with a Kaiser-window FIR design, whose length follows from its ripple.",
    .details =
        "The number of taps is odd, and they are not scaled to a gain of exactly 1. Data passes through "
        "unless cutoff, ripple and width are all given. It starts and recovers as `fir_filter` does.",
    .examples =
        AX_LIST("kaiser_filter(cutoff=100, ripple=60, width=40)",
                "kaiser_filter(cutoff=[0.2, 0.5], ripple=30, width=0.1, pass_zero=false, wn_hz=false)"),
    .settings = table, .settings_size = sizeof(ax_kaiser_settings), .instance_size = sizeof(ax_convolver),
    .takes = {AX_TAKES_COMPLEX}, .state_version = 1, .check = check, .key = ax_filter_key,
    .configure = configure, .run = ax_convolver_run);
