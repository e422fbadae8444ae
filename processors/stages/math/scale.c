/* Multiplies by a constant. */
#include "support/elementwise.h"

typedef struct {
    double scale;
} settings;

static const ax_setting table[] = {
    {AX_FIELD(settings, scale), .preset = "1", AX_ANY_NUMBER, .live = true, .help = "The factor."},
    {0},
};

static ax_status configure(ax_stage *stage, const void *options, void *self, const ax_layout *const in[])
{
    const settings *set = options;
    /* Adding -0, unlike 0, changes no number at all. */
    return ax_elementwise_linear(stage, self, in[0], set->scale, -0.0);
}

AX_PROCESSOR(scale, .summary = "Multiplies each sample by a constant.",
             .details = "For a factor for each channel, use linear_transform.",
             .examples = AX_LIST("scale(scale=0.25)"), .settings = table, .settings_size = sizeof(settings),
             .takes = {AX_TAKES_COMPLEX}, .configure = configure, AX_ELEMENTWISE);
