/* An exponentially weighted moving average. */
#include "support/running.h"

static const ax_setting table[] = {
    AX_RUNNING_SETTINGS,
    {0},
};

static ax_status configure(ax_stage *stage, const void *options, void *self, const ax_layout *const in[])
{
    return ax_running_configure(stage, options, self, in[0], AX_MOMENTS_MEAN);
}

AX_PROCESSOR(
    ewma, .summary = "Smooths with an exponentially weighted moving average.",
    .details =
        "A new sample has the weight alpha = 1 - exp(-gain / time_constant). The sum is divided by the "
        "weight gathered so far, so the first output is the first sample. A sample that is not finite gives "
        "NaN and is skipped. The state is that of adaptive_standard_scaler, without `variance`.",
    .keywords = AX_LIST("smooth", "smoothing", "ema", "movingaverage"),
    .examples = AX_LIST("ewma(time_constant=0.05)", "ewma(accumulate=false)", "ewma(passthrough=true)"),
    .takes = {AX_TAKES_COMPLEX}, .settings = table, .configure = configure, AX_RUNNING);
