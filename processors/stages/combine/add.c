/* Adds two inputs. */
#include "stages/combine/sum.h"

static ax_status configure(ax_stage *stage, const void *options, void *instance, const ax_layout *const in[])
{
    return ax_sum_configure(stage, options, 1, instance, in);
}

AX_PROCESSOR(add, .summary = "Adds two inputs, sample by sample.",
             .examples = AX_LIST("inputs a, b; (a, b) | add"), .configure = configure, AX_SUM_DESCRIPTOR);
