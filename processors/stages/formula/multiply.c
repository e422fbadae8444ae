/* Multiplies two inputs. */
#include "stages/formula/formula.h"

static ax_status configure(ax_stage *stage, const void *options, void *instance, const ax_layout *const in[])
{
    return ax_formula_configure(stage, "x * y", options, instance, in);
}

AX_PROCESSOR(multiply, .summary = "Multiplies two inputs, sample by sample.", .details = AX_BROADCAST_DETAILS,
             .keywords = AX_LIST("product", "times"), .examples = AX_LIST("inputs a, b; (a, b) | multiply"),
             .settings = ax_fixed_formula_table, .configure = configure, AX_FORMULA_DESCRIPTOR);
