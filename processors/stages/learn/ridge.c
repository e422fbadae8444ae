/* Ridge regression with an intercept, from the present row and some earlier ones. */
#include "support/learner.h"

typedef struct {
    ax_learning learning;
    double alpha;
    int64_t lags;
} settings;

typedef struct {
    ax_learner learner;
    const settings *given;
    ax_history *earlier;
    double *weights, *intercept;
} instance;

static const ax_setting table[] = {
    {AX_FIELD(settings, alpha), .preset = "1", .min = 0, .max = 1e300, .live = true,
     .help = "The penalty on the squared weights, at the next fit. 0 is least squares."},
    {AX_FIELD(settings, lags), .preset = "0", .min = 0, .max = AX_MOST_FEATURES - 1,
     .help = "How many earlier rows it also weighs. Before the first row, they are 0."},
    AX_LEARNING_SETTINGS,
    AX_TARGET_BUFFER_SETTING,
    {0},
};

/* In the history, a row and those before it already lie side by side. */
static ax_status add_lags(ax_stage *stage, const void *memory, ax_features *rows)
{
    const instance *self = memory;
    size_t lags = (size_t)self->given->lags, held = lags ? ax_history_rows(self->earlier) : 0;
    if (lags == 0)
        return AX_OK;
    if (held < lags)
        AX_TRY(ax_history_push(stage, self->earlier, NULL, lags - held));
    AX_TRY(ax_history_push(stage, self->earlier, rows->values, rows->count));
    size_t first = ax_history_rows(self->earlier) - rows->count - lags;
    rows->values = (const double *)ax_history_data(self->earlier) + first * rows->step;
    return AX_OK;
}

static ax_status predict(ax_stage *stage, const void *memory, ax_features rows, double *out)
{
    const instance *self = memory;
    size_t targets = self->learner.target_width;
    for (size_t row = 0; row < rows.count; row++, out += targets) {
        ax_weigh_row(stage, out, self->weights, targets, rows.values + row * rows.step, self->learner.width);
        for (size_t i = 0; i < targets; i++)
            out[i] += self->intercept[i];
    }
    return AX_OK;
}

/* (XᵀX + alpha I) w = Xᵀy, about the means. The residual's squares then sum to yᵀy - wᵀXᵀy - alpha wᵀw. */
static ax_status solve(ax_stage *stage, const void *memory, const ax_training_set *set, ax_fit_result *result)
{
    (void)set;
    const instance *self = memory;
    const ax_scatter *sums = &self->learner.scatter;
    const ax_matrix_kernels *kernels = ax_algebra_kernels(stage);
    size_t width = self->learner.width, targets = self->learner.target_width, rank = 0;
    double *gram = ax_scatter_block(stage, sums, 0, width, 0, width, AX_ABOUT_MEAN);
    double *cross = ax_scatter_block(stage, sums, width, targets, 0, width, AX_ABOUT_MEAN);
    double *weights = ax_scatter_block(stage, sums, width, targets, 0, width, AX_ABOUT_MEAN);
    double *intercept = ax_zeros(stage, 1, targets), alpha = self->given->alpha;
    AX_TRY(ax_status_of(stage));
    for (size_t i = 0; i < width; i++)
        gram[i * width + i] += alpha;
    AX_TRY(ax_solve_symmetric(stage, gram, width, weights, targets, &rank));
    AX_TRY(ax_require_model(stage, weights, targets * width));
    for (size_t i = 0; i < targets; i++) {
        const double *own = weights + i * width;
        double total = ax_scatter_at(sums, width + i, width + i, AX_ABOUT_MEAN);
        double explained =
            kernels->dot(own, cross + i * width, width) + alpha * kernels->dot(own, own, width);
        intercept[i] = sums->mean[width + i] - kernels->dot(own, sums->mean, width);
        result->score += (total > 0 ? explained / total : 1) / (double)targets;
    }
    AX_TRY(ax_write_model(stage, self->weights, weights, targets * width));
    AX_TRY(ax_write_model(stage, self->intercept, intercept, targets));
    return ax_add_fit_fact(stage, result, "rank", (double)rank);
}

static ax_status configure(ax_stage *stage, const void *options, void *memory, const ax_layout *const in[])
{
    static const ax_learning_method method = {AX_LEARNS_NUMBERS, .prepare = add_lags, .matrices = 2,
                                              .solve = solve, .predict = predict};
    instance *self = memory;
    ax_learner *learner = &self->learner;
    self->given = options;
    size_t lags = (size_t)self->given->lags, channels = in[0] ? in[0]->width : 0;
    AX_TRY(ax_learner_open(stage, learner, &method, options, in, ax_size_multiply(channels, lags + 1),
                           "weights"));
    if (lags)
        self->earlier = ax_history_new(stage, "earlier_rows", AX_F64, channels, lags);
    if (!ax_learner_has_sizes(learner))
        return ax_status_of(stage);
    self->weights = ax_model_array(stage, "weights", learner->target_width, learner->width);
    self->intercept = ax_model_array(stage, "intercept", 1, learner->target_width);
    double cells = (double)learner->width * (double)(learner->width + 2 * learner->target_width);
    ax_learner_expect_refitting(stage, learner,
                                AX_SCATTER_CELL_OPERATIONS * cells +
                                    ax_solve_operations(learner->width, learner->target_width));
    ax_learner_expect_predicting(stage, learner, learner->target_width, 0);
    AX_TRY(ax_learner_gather(stage, learner));
    return ax_set_prediction_output(stage, in[0], "ch", learner->target_width, ax_model_outputs(stage));
}

AX_PROCESSOR(
    ridge, .summary = "Learns to predict its second input from its first, by ridge regression.",
    .details =
        "It is scikit-learn's Ridge, with an intercept that is not penalised. With alpha=0 it is least "
        "squares, and takes the weights of least norm where several fit. With `lags` it is a Wiener "
        "filter, whose features are the oldest row's first. A row has up to 4,096 features. Its score is "
        "R², averaged over the targets. The model is `weights` (targets x features) and `intercept`, "
        "which are scikit-learn's coef_ and intercept_.",
    .chunking = AX_REFIT_CHUNKING, .keywords = AX_LIST("regression", "linearregressor", "wiener", "decoder"),
    .examples = AX_LIST("inputs features, intent; (features, intent) | ridge(alpha=10, refit_every=0.2)",
                        "inputs a, b; (a, b) | ridge(alpha=0, lags=2, half_life=0.5, refit_every=0.4)"),
    .settings = table, .settings_size = sizeof(settings), .instance_size = sizeof(instance), .inputs = 2,
    .optional_inputs = 1, .state_version = 1, .key = ax_learner_key, .configure = configure,
    .run = ax_learner_run, .fit = ax_learner_fit);
