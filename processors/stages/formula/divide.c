/* Divides one input by another. */
#include "stages/formula/formula.h"

static ax_status configure(ax_stage *stage, const void *options, void *instance, const ax_layout *const in[])
{
    return ax_formula_configure(stage, "x / y", options, instance, in);
}

AX_PROCESSOR(divide, .summary = "Divides the first input by the second, sample by sample.",
             .details = "Dividing by zero gives an infinity or NaN. " AX_BROADCAST_DETAILS,
             .keywords = AX_LIST("ratio", "quotient"), .examples = AX_LIST("inputs a, b; (a, b) | divide"),
             .settings = ax_fixed_formula_table, .configure = configure, AX_FORMULA_DESCRIPTOR);
