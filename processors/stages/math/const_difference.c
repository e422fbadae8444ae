/* Subtracts a constant, or subtracts from one. */
#include "support/elementwise.h"

typedef struct {
    double value;
    bool subtrahend;
} settings;

static const ax_setting table[] = {
    {AX_FIELD(settings, value), .preset = "0", AX_ANY_NUMBER, .live = true, .help = "The constant."},
    {AX_FIELD(settings, subtrahend), .preset = "true", .live = true,
     .help = "True gives x - value, and false gives value - x."},
    {0},
};

static ax_status configure(ax_stage *stage, const void *options, void *self, const ax_layout *const in[])
{
    const settings *set = options;
    double sign = set->subtrahend ? 1 : -1;
    return ax_elementwise_linear(stage, self, in[0], sign, -sign * set->value);
}

AX_PROCESSOR(const_difference,
             .summary = "Subtracts a constant from each sample, or each sample from a constant.",
             .details = "The difference is formed in float64.",
             .examples = AX_LIST("const_difference(value=2048)",
                                 "const_difference(value=1, subtrahend=false)"),
             .settings = table, .settings_size = sizeof(settings), .takes = {AX_TAKES_COMPLEX},
             .configure = configure, AX_ELEMENTWISE);
