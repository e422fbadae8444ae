/* Raises each sample to a power. */
#include "support/elementwise.h"

typedef struct {
    double exponent;
} settings;

static const ax_setting table[] = {
    {AX_FIELD(settings, exponent), .preset = "2", AX_ANY_NUMBER, .live = true,
     .help = "The power to raise each sample to."},
    {0},
};

/* Beyond this, repeated multiplication is no more accurate than logarithms are. */
enum {
    LARGEST_WHOLE_EXPONENT = 64
};

static ax_pointwise_function function_for(double exponent)
{
    if (exponent == 2)
        return AX_SQUARE;
    if (exponent == 0.5)
        return AX_SQUARE_ROOT;
    if (exponent == -1)
        return AX_RECIPROCAL;
    if (exponent == floor(exponent))
        return fabs(exponent) <= LARGEST_WHOLE_EXPONENT ? AX_WHOLE_POWER : AX_POWER;
    return fabs(exponent) < 4 ? AX_MODEST_POWER : AX_POWER;
}

static double complex of_complex(double complex x, double exponent, double unused)
{
    (void)unused;
    if (exponent == 0)
        return 1;
    return exponent == 2 ? x * x : cpow(x, exponent);
}

static ax_status configure(ax_stage *stage, const void *options, void *self, const ax_layout *const in[])
{
    const settings *set = options;
    ax_elementwise plan = {function_for(set->exponent), set->exponent, pow(-1, set->exponent), of_complex};
    return ax_elementwise_configure(stage, self, in[0], plan);
}

AX_PROCESSOR(pow, .summary = "Raises each sample to a power.",
             .details = "A negative sample gives NaN unless the exponent is a whole number. Integers become "
                        "floating point first, so a square never wraps. In float64, a fractional exponent is "
                        "good to 13 digits at the ends of the range, and to 15 for results near 1.",
             .keywords = AX_LIST("square", "sqrt"),
             .examples = AX_LIST("pow(exponent=2)", "pow(exponent=0.5)", "pow(exponent=-1)",
                                 "pow(exponent=3)", "pow(exponent=1.7)", "pow(exponent=-4.5)"),
             .settings = table, .settings_size = sizeof(settings), .takes = {AX_TAKES_COMPLEX},
             .configure = configure, AX_ELEMENTWISE);
