/* Limits samples to a range. */
#include <float.h>

#include "support/elementwise.h"

typedef struct {
    double min, max;
} settings;

static const ax_setting table[] = {
    {AX_FIELD(settings, min), .preset = "none", .min = -INFINITY, .max = DBL_MAX, .live = true,
     .help = "The lowest output; none for no limit."},
    {AX_FIELD(settings, max), .preset = "none", .min = -DBL_MAX, .max = INFINITY, .live = true,
     .help = "The highest output; none for no limit."},
    {0},
};

static ax_status check(ax_stage *stage, const void *options)
{
    const settings *set = options;
    if (set->min > set->max)
        return ax_fail(stage, "min is %g, but must not be above max, which is %g", set->min, set->max);
    return AX_OK;
}

static ax_status configure(ax_stage *stage, const void *options, void *self, const ax_layout *const in[])
{
    const settings *set = options;
    ax_elementwise plan = {AX_CLIP, isnan(set->min) ? -INFINITY : set->min,
                           isnan(set->max) ? INFINITY : set->max};
    return ax_elementwise_configure(stage, self, in[0], plan);
}

AX_PROCESSOR(clip, .summary = "Limits each sample to a range.", .details = "NaN stays NaN.",
             .examples = AX_LIST("clip(min=-1, max=1)", "clip(min=0)"), .settings = table,
             .settings_size = sizeof(settings), .check = check, .configure = configure, AX_ELEMENTWISE);
