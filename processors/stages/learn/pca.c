/* Projects rows on the directions in which they vary most. */
#include "support/learner.h"

typedef struct {
    ax_learning learning;
    int64_t components;
    bool whiten;
} settings;

typedef struct {
    ax_learner learner;
    const settings *given;
    size_t count;
    double *components, *mean, *variances;
} instance;

static const ax_setting table[] = {
    {AX_FIELD(settings, components), .preset = "none", .min = 1, .max = AX_MOST_FEATURES,
     .help = "How many it gives. By default, as many as a row has features."},
    {AX_FIELD(settings, whiten), .preset = "false", .help = "Whether each is scaled to a variance of 1."},
    AX_LEARNING_SETTINGS,
    {0},
};

static ax_status predict(ax_stage *stage, const void *memory, ax_features rows, double *out)
{
    const instance *self = memory;
    size_t width = self->learner.width;
    AX_TRY(ax_centre_rows(stage, &rows, self->mean, width));
    for (size_t row = 0; row < rows.count; row++, out += self->count) {
        ax_weigh_row(stage, out, self->components, self->count, rows.values + row * width, width);
        for (size_t i = 0; self->given->whiten && i < self->count; i++)
            out[i] = self->variances[i] > 0 ? out[i] / sqrt(self->variances[i]) : 0;
    }
    return AX_OK;
}

static ax_status solve(ax_stage *stage, const void *memory, const ax_training_set *set, ax_fit_result *result)
{
    (void)set;
    const instance *self = memory;
    const ax_scatter *sums = &self->learner.scatter;
    size_t width = self->learner.width;
    const double *scatter = ax_scatter_block(stage, sums, 0, width, 0, width, AX_ABOUT_MEAN);
    double *components = ax_zeros(stage, self->count, width), *variances = ax_zeros(stage, 1, self->count);
    ax_eigen eigen;
    AX_TRY(ax_eigen_open(stage, &eigen, width));
    AX_TRY(ax_eigen_decompose(stage, &eigen, scatter));
    size_t rank = ax_eigen_rank(&eigen);
    double total = 0, kept = 0;
    for (size_t i = 0; i < rank; i++)
        total += eigen.values[width - 1 - i];
    for (size_t i = 0; i < ax_size_min(self->count, rank); i++) {
        ax_copy_with_fixed_sign(components + i * width, eigen.vectors + (width - 1 - i) * width, width);
        variances[i] = eigen.values[width - 1 - i] / fmax(ax_scatter_weight(sums) - 1, 1);
        kept += eigen.values[width - 1 - i];
    }
    AX_TRY(ax_require_model(stage, components, self->count * width));
    if (rank < self->count)
        ax_notify(stage, "rank_deficient", "its rows vary in only %zu directions, so %zu components are 0",
                  rank, self->count - rank);
    result->score = kept / total;
    AX_TRY(ax_write_model(stage, self->components, components, self->count * width));
    AX_TRY(ax_write_model(stage, self->mean, sums->mean, width));
    return ax_write_model(stage, self->variances, variances, self->count);
}

static ax_status resume(ax_stage *stage, const void *memory)
{
    const instance *self = memory;
    if (self->given->whiten && ax_is_calibrated(stage) && !(self->variances[0] > 0))
        return ax_fail_as(stage, AX_INVALID_ARGUMENT, "bad_state",
                          "whiten=true needs `variances` in its model");
    return AX_OK;
}

static ax_status configure(ax_stage *stage, const void *options, void *memory, const ax_layout *const in[])
{
    static const ax_learning_method method = {
        .changes_meaning = true, .matrices = 5, .solve = solve, .predict = predict};
    instance *self = memory;
    size_t width = in[0]->width;
    self->given = options;
    self->count = self->given->components == AX_UNSET ? width : (size_t)self->given->components;
    AX_TRY(ax_learner_open(stage, &self->learner, &method, options, in, width, NULL));
    if (self->count > width)
        return ax_fail_to_fit(stage, "components=%zu, but a row has only %zu features", self->count, width);
    self->learner.least_rows = ax_size_max(self->count, 2);
    self->components = ax_model_array(stage, "components", self->count, width);
    self->mean = ax_model_array(stage, "mean", 1, width);
    self->variances = ax_model_array(stage, "variances", 1, self->count);
    ax_learner_expect_refitting(stage, &self->learner,
                                AX_SCATTER_CELL_OPERATIONS * pow((double)width, 2) +
                                    ax_eigen_operations(width));
    ax_learner_expect_predicting(stage, &self->learner, self->count, 0);
    AX_TRY(ax_learner_gather(stage, &self->learner));
    return ax_set_prediction_output(stage, in[0], "ch", self->count,
                                    ax_numbered_names(stage, "pca", self->count));
}

AX_PROCESSOR(
    pca, .summary = "Learns the principal components of its rows, and gives each row's scores.",
    .details =
        "It is scikit-learn's PCA of all the rows that it has gathered, however they were cut. All but the "
        "chunk dimension are features, up to 4,096. The outputs are pca0, pca1 and so on. A fit makes the "
        "learners behind it uncalibrated. Its score is the fraction of the variance that it keeps. The "
        "model is `components`, `mean` and `variances`, which are scikit-learn's components_, mean_ and "
        "explained_variance_.",
    .keywords = AX_LIST("incrementalpca", "principalcomponents", "decomposition"),
    .examples = AX_LIST("pca(components=2, refit_every=0.2)",
                        "pca(whiten=true, refit_every=0.3, half_life=0.5)"),
    .settings = table, .settings_size = sizeof(settings), .instance_size = sizeof(instance),
    .state_version = 1, .key = ax_learner_key, .configure = configure, .run = ax_learner_run,
    .fit = ax_learner_fit, .resume = resume);
