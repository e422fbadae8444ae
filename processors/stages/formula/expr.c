/* A user's own formula of one or two inputs. */
#include <string.h>

#include "stages/formula/formula.h"
#include "stages/formula/syntax.h"
#include "support/binding.h"

static const ax_setting table[] = {
    {AX_FIELD(ax_formula_settings, formula), .help = "The formula, in quotes."},
    {AX_FIELD(ax_formula_settings, constants), .preset = "none", .live = true,
     .help = "Names for the formula, each with a number or one for each channel: {decay=0.99, gain=[1, 2]}. "
             "An update gives all of them."},
    AX_CHANNELS_SETTING(ax_formula_settings),
    AX_ON_MISSING_SETTING(ax_formula_settings),
    AX_BUFFER_DUR_SETTING(ax_formula_settings),
    AX_TOLERANCE_SETTING(ax_formula_settings),
    AX_OVERFLOW_SETTING(ax_formula_settings),
    {0},
};

static void key(const void *options, unsigned port, const ax_layout *in, ax_state_key *state_key)
{
    const ax_formula_settings *given = options;
    bool reads_y = ax_formula_mentions(given->formula, "y");
    /* An input that is repeated along the other's channels has none to bind. */
    int dim = state_key->binding.dim;
    bool is_repeated =
        dim == AX_NO_DIM || (in->dims[dim].length == 1 && (port == 1 || given->channels.count > 1));
    if (reads_y ? !is_repeated : port == 0)
        ax_bind_each_channel(state_key, given->channels, given->on_missing);
    /* Earlier rows that join two inputs cannot follow the labels of one, so any change resets them. */
    if (reads_y && strchr(given->formula, '['))
        state_key->rule.extra = in->hash;
}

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
    .keywords = AX_LIST("formula", "expression", "eval", "lambda", "custom", "teager"),
    .examples = AX_LIST("expr(formula=\"x[-1]^2 - x * x[-2]\")",
                        "inputs a, b; (a, b) | expr(formula=\"exp(1j * (x - y[-3])) + out[-2] / 2\")",
                        "expr(formula=\"max(abs(x), decay * out[-1])\", constants={decay=0.99})",
                        "expr(formula=\"x * sin(2 * pi * 60 * t)\")"),
    .settings = table, .optional_inputs = 1, .check = ax_formula_check, .key = key, .configure = configure,
    AX_FORMULA_DESCRIPTOR);
