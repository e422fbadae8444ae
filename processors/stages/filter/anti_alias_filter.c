/* The low-pass filter that decimate runs before it drops rows. */
#include "stages/filter/cascade.h"
#include "stages/filter/decimation.h"

#define ORDER 8
#define RIPPLE_DECIBELS 0.05
#define EDGE 0.8 /* of the new Nyquist frequency */

const ax_setting ax_decimation_table[] = {
    {AX_FIELD(ax_decimation, target_rate), .preset = "none", .min = 1e-12, .max = AX_MAX_FREQUENCY,
     .unit = "Hz", .help = "The rate wanted. The factor is the largest whole one that does not go below it."},
    {AX_FIELD(ax_decimation, factor), .preset = "none", .min = 1, .max = 1e9,
     .help = "How many rows become one. It overrides target_rate."},
    AX_AXIS_SETTING(ax_decimation),
    {0},
};

ax_status ax_decimation_check(ax_stage *stage, const void *options)
{
    const ax_decimation *given = options;
    if (given->factor == AX_UNSET && isnan(given->target_rate))
        return ax_fail(stage, "needs a target_rate or a factor");
    return AX_OK;
}

static ax_status configure(ax_stage *stage, const void *options, void *instance, const ax_layout *const in[])
{
    const ax_decimation *given = options;
    double rate = ax_filter_rate(stage, in[0], given->axis);
    if (rate == 0)
        return ax_status_of(stage);
    double ratio = given->factor == AX_UNSET ? rate / given->target_rate : (double)given->factor;
    if (ax_snap_count(ratio) < 2)
        return ax_pass_through(stage);
    ax_iir_spec spec = {AX_CHEBYSHEV_1, ORDER, RIPPLE_DECIBELS, {AX_LOWPASS, {EDGE / ratio}}};
    return ax_cascade_design(stage, instance, in[0], &spec);
}

AX_PROCESSOR(
    anti_alias_filter, .summary = "Runs the filter of `decimate`, and keeps every row.",
    .details =
        "It is a Chebyshev type 1 low-pass of order 8, with 0.05 dB of ripple and its edge at 0.8 of the "
        "lower rate's Nyquist frequency. If the factor is 1, data passes through.",
    .examples = AX_LIST("anti_alias_filter(factor=4)", "anti_alias_filter(target_rate=600)"),
    .settings = ax_decimation_table, .settings_size = sizeof(ax_decimation),
    .instance_size = sizeof(ax_cascade), .takes = {AX_TAKES_COMPLEX}, .state_version = 1,
    .check = ax_decimation_check, .key = ax_filter_key, .configure = configure, .run = ax_cascade_run);
