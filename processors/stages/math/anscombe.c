/* The Anscombe transform. */
#include "support/elementwise.h"

static ax_status configure(ax_stage *stage, const void *options, void *self, const ax_layout *const in[])
{
    (void)options;
    return ax_elementwise_configure(stage, self, in[0], (ax_elementwise){AX_ANSCOMBE});
}

AX_PROCESSOR(anscombe, .summary = "Gives Poisson counts a variance near 1, whatever their rate.",
             .details = "Computes 2 sqrt(x + 3/8), which is NaN below -3/8.", .examples = AX_LIST("anscombe"),
             .configure = configure, AX_ELEMENTWISE);
