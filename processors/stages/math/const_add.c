/* Adds a constant. */
#include "support/elementwise.h"

typedef struct {
    double value;
} settings;

static const ax_setting table[] = {
    {AX_FIELD(settings, value), .preset = "0", AX_ANY_NUMBER, .live = true, .help = "The number to add."},
    {0},
};

static ax_status configure(ax_stage *stage, const void *options, void *self, const ax_layout *const in[])
{
    const settings *set = options;
    return ax_elementwise_linear(stage, self, in[0], 1, set->value);
}

AX_PROCESSOR(const_add, .summary = "Adds a constant to each sample.",
             .details = "The sum is formed in float64, so removing a large offset from float32 samples loses "
                        "no digits of the constant.",
             .examples = AX_LIST("const_add(value=0.01)"), .settings = table,
             .settings_size = sizeof(settings), .takes = {AX_TAKES_COMPLEX}, .configure = configure,
             AX_ELEMENTWISE);
