/* Undoes the Anscombe transform. */
#include "support/elementwise.h"

typedef struct {
    int method;
} settings;

static const ax_setting table[] = {
    {AX_FIELD(settings, method), .preset = "exact", .choices = AX_LIST("exact", "asymptotic", "algebraic"),
     .live = true, .help = "Which inverse to take."},
    {0},
};

static ax_status configure(ax_stage *stage, const void *options, void *self, const ax_layout *const in[])
{
    const settings *set = options;
    static const ax_elementwise plans[] = {
        {AX_UNBIASED_INVERSE_ANSCOMBE}, {AX_QUARTER_SQUARE, 1.0 / 8}, {AX_QUARTER_SQUARE, 3.0 / 8}};
    return ax_elementwise_configure(stage, self, in[0], plans[set->method]);
}

AX_PROCESSOR(inverse_anscombe, .summary = "Turns Anscombe-transformed values back into counts.",
             .details = "`algebraic` is x^2/4 - 3/8, which undoes the transform sample by sample. After "
                        "smoothing, that is biased low: `asymptotic`, x^2/4 - 1/8, removes the bias for high "
                        "counts, and `exact` for low ones too. `exact` is never negative.",
             .examples = AX_LIST("inverse_anscombe", "inverse_anscombe(method=algebraic)"), .settings = table,
             .settings_size = sizeof(settings), .configure = configure, AX_ELEMENTWISE);
