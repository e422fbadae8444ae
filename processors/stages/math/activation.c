/* The logistic function and its relatives. */
#include "support/elementwise.h"

typedef struct {
    int function;
} settings;

static const ax_setting table[] = {
    {AX_FIELD(settings, function), .preset = "none",
     .choices = AX_LIST("sigmoid", "expit", "logit", "log_expit"), .live = true,
     .help = "The function to apply; none passes the data on."},
    {0},
};

static ax_status configure(ax_stage *stage, const void *options, void *self, const ax_layout *const in[])
{
    const settings *set = options;
    static const ax_pointwise_function functions[] = {AX_EXPIT, AX_EXPIT, AX_LOGIT, AX_LOG_EXPIT};
    if (set->function < 0)
        return ax_pass_through(stage);
    return ax_elementwise_configure(stage, self, in[0], (ax_elementwise){functions[set->function]});
}

AX_PROCESSOR(activation, .summary = "Applies the logistic function, its logarithm or its inverse.",
             .details = "`sigmoid` and `expit` are both 1/(1 + exp(-x)), and `logit` is their inverse. "
                        "`log_expit` does not overflow: -1000 gives -1000.",
             .examples = AX_LIST("activation(function=sigmoid)", "activation(function=logit)",
                                 "activation(function=log_expit)", "activation"),
             .settings = table, .settings_size = sizeof(settings), .configure = configure, AX_ELEMENTWISE);
