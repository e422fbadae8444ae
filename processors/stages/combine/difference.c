/* Subtracts the second input from the first. */
#include "stages/combine/sum.h"

static ax_status configure(ax_stage *stage, const void *options, void *instance, const ax_layout *const in[])
{
    return ax_sum_configure(stage, options, -1, instance, in);
}

AX_PROCESSOR(difference, .summary = "Subtracts the second input from the first, sample by sample.",
             .keywords = AX_LIST("subtract", "minus"),
             .examples = AX_LIST("inputs a, b; (a, b) | difference"), .configure = configure,
             AX_SUM_DESCRIPTOR);
