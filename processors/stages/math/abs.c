/* The absolute value of each sample. */
#include "support/elementwise.h"

static ax_status configure(ax_stage *stage, const void *options, void *self, const ax_layout *const in[])
{
    (void)options;
    ax_pointwise_function function = ax_dtype_is_complex(in[0]->dtype) ? AX_MAGNITUDE : AX_ABSOLUTE;
    return ax_elementwise_configure(stage, self, in[0], (ax_elementwise){function});
}

AX_PROCESSOR(abs, .summary = "Takes the absolute value of each sample.",
             .details = "Complex samples give their magnitudes, as real numbers of the same precision.",
             .keywords = AX_LIST("rectify", "magnitude"), .examples = AX_LIST("abs"),
             .takes = {AX_TAKES_COMPLEX}, .configure = configure, AX_ELEMENTWISE);
