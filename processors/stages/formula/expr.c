/* A user's own formula of one or two inputs. */
#include "stages/formula/formula.h"

static const ax_setting table[] = {
    {AX_FIELD(ax_formula_settings, formula), .help = "The formula, in quotes."},
    {AX_FIELD(ax_formula_settings, constants), .preset = "none", .live = true,
     .help = "Names for the formula, each with a number or one for each channel: {decay=0.99, gain=[1, 2]}. "
             "An update gives all of them."},
    AX_BUFFER_DUR_SETTING(ax_formula_settings),
    AX_TOLERANCE_SETTING(ax_formula_settings),
    AX_OVERFLOW_SETTING(ax_formula_settings),
    {0},
};

static ax_status configure(ax_stage *stage, const void *options, void *instance, const ax_layout *const in[])
{
    const ax_formula_settings *given = options;
    return ax_formula_configure(stage, given->formula, given, instance, in);
}

AX_PROCESSOR(
    expr, .summary = "Works out a formula for each sample.",
    .details = "`x` and `y` are the inputs, `x[-k]` is an earlier row, `out[-k]` an earlier result "
               "and `t` the time. The manual's page on your own stages lists the operators and "
               "functions. " AX_BROADCAST_DETAILS,
    .examples = AX_LIST("expr(formula=\"x[-1]^2 - x * x[-2]\")",
                        "inputs a, b; (a, b) | expr(formula=\"exp(1j * (x - y[-3])) + out[-2] / 2\")",
                        "expr(formula=\"max(abs(x), decay * out[-1])\", constants={decay=0.99})",
                        "expr(formula=\"x * sin(2 * pi * 60 * t)\")"),
    .settings = table, .optional_inputs = 1, .check = ax_formula_check, .configure = configure,
    AX_FORMULA_DESCRIPTOR);
