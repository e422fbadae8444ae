/* The logarithm of each sample. */
#include "support/elementwise.h"

typedef struct {
    double base;
    bool clip_zero;
} settings;

static const ax_setting table[] = {
    {AX_FIELD(settings, base), .preset = "10", .min = 1e-300, .max = 1e300, .live = true,
     .help = "The base of the logarithm, which cannot be 1."},
    {AX_FIELD(settings, clip_zero), .preset = "false", .live = true,
     .help = "Raise zero and negative samples to the smallest normal number first."},
    {0},
};

static double complex of_complex(double complex x, double factor, double unused)
{
    (void)unused;
    return factor * clog(x);
}

static ax_status check(ax_stage *stage, const void *options)
{
    const settings *set = options;
    if (set->base == 1)
        return ax_fail(stage, "base is 1, but must be a positive number other than 1");
    return AX_OK;
}

static ax_status configure(ax_stage *stage, const void *options, void *self, const ax_layout *const in[])
{
    const settings *set = options;
    double least = in[0]->dtype == AX_F32 ? FLT_MIN : DBL_MIN;
    ax_elementwise plan = {AX_LOGARITHM, 1 / log(set->base), set->clip_zero ? least : -INFINITY, of_complex};
    return ax_elementwise_configure(stage, self, in[0], plan);
}

AX_PROCESSOR(log, .summary = "Takes the logarithm of each sample.",
             .details = "Zero gives minus infinity and a negative sample NaN. With clip_zero, both give a "
                        "floor that follows the dtype: in base 10, -37.93 for float32 and -307.65 for "
                        "float64. NaN stays NaN, and complex samples are never clipped.",
             .examples = AX_LIST("log(clip_zero=true)", "log(base=2)"), .settings = table,
             .settings_size = sizeof(settings), .takes = {AX_TAKES_COMPLEX}, .check = check,
             .configure = configure, AX_ELEMENTWISE);
