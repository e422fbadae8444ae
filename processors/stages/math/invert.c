/* The reciprocal of each sample. */
#include "support/elementwise.h"

static double complex of_complex(double complex x, double a, double b)
{
    (void)a;
    (void)b;
    return 1 / x;
}

static ax_status configure(ax_stage *stage, const void *options, void *self, const ax_layout *const in[])
{
    (void)options;
    return ax_elementwise_configure(stage, self, in[0],
                                    (ax_elementwise){AX_RECIPROCAL, .of_complex = of_complex});
}

AX_PROCESSOR(invert, .summary = "Takes the reciprocal of each sample.",
             .details = "This is 1/x, and zero gives infinity. For -x, use scale(scale=-1).",
             .examples = AX_LIST("invert"), .takes = {AX_TAKES_COMPLEX}, .configure = configure,
             AX_ELEMENTWISE);
