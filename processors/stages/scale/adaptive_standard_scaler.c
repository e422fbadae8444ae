/* Standardises by an exponentially weighted mean and variance. */
#include "support/running.h"

static const ax_setting table[] = {
    AX_RUNNING_SETTINGS,
    {AX_FIELD(ax_running_settings, min_std), .preset = "0", .min = 0, .max = 1e300, .live = true,
     .help = "A floor under the deviation, so that the residue of a flat channel is not magnified."},
    {0},
};

static ax_status configure(ax_stage *stage, const void *options, void *self, const ax_layout *const in[])
{
    return ax_running_configure(stage, options, self, in[0], AX_MOMENTS_SCORE);
}

AX_PROCESSOR(
    adaptive_standard_scaler, .summary = "Standardises each channel by its running mean and deviation.",
    .details =
        "Both are weighted as in ewma, and include the current sample. A deviation of zero gives 0, as for "
        "the first sample. A sample that is not finite gives NaN and is skipped. Each block of state has a "
        "float64 for each channel: `mean`, `variance`, and `weight`, which rises from 0 to 1 as samples come "
        "in. `last` and `residual` hold more digits of the mean, and are ignored unless their difference is "
        "`mean`. To load a calibration, give `mean`, `variance` and ones for `weight`.",
    .keywords = AX_LIST("zscore", "normalize", "normalise", "standardize", "standardise"),
    .examples = AX_LIST("adaptive_standard_scaler(time_constant=0.5)",
                        "adaptive_standard_scaler(time_constant=0.01, min_std=0.9)",
                        "adaptive_standard_scaler(accumulate=false)"),
    .settings = table, .configure = configure, AX_RUNNING);
