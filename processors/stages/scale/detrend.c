/* Subtracts an exponentially weighted moving average. */
#include "support/running.h"

static const ax_setting table[] = {
    AX_RUNNING_SETTINGS,
    {0},
};

static ax_status configure(ax_stage *stage, const void *options, void *self, const ax_layout *const in[])
{
    return ax_running_configure(stage, options, self, in[0], AX_MOMENTS_RESIDUAL);
}

AX_PROCESSOR(detrend, .summary = "Subtracts from each sample its exponentially weighted moving average.",
             .details = "This is the input less the output of ewma, with the same state. No line is fitted, "
                        "and the first output is 0.",
             .keywords = AX_LIST("dc", "removedc", "demean"),
             .examples = AX_LIST("detrend(time_constant=0.05)"), .takes = {AX_TAKES_COMPLEX},
             .settings = table, .configure = configure, AX_RUNNING);
