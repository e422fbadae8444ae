/* Classifies covariance matrices by their distance to each class's geometric mean. */
#include "stages/learn/classifier.h"
#include "stages/learn/riemann.h"

typedef struct {
    ax_learning learning;
} settings;

typedef struct {
    ax_learner learner;
    int dim;
    size_t size;
    ax_history *means;
} instance;

static const ax_setting table[] = {
    AX_LEARNING_SETTINGS,
    AX_TARGET_BUFFER_SETTING,
    AX_MAX_ROWS_SETTING("2000"),
    {0},
};

static ax_status predict(ax_stage *stage, const void *memory, ax_features rows, double *out)
{
    const instance *self = memory;
    size_t classes = ax_history_rows(self->means), width = self->learner.width;
    double *chart = ax_zeros(stage, AX_CHART_MATRICES, width);
    ax_manifold manifold;
    AX_TRY(ax_manifold_open(stage, &manifold, self->size));
    for (size_t i = 0; i < classes; i++) {
        const double *mean = (const double *)ax_history_data(self->means) + i * width;
        AX_TRY(ax_chart_at(stage, &manifold, mean, chart));
        for (size_t row = 0; row < rows.count; row++) {
            AX_TRY(ax_logarithm_at(stage, &manifold, mean, chart, rows.values + row * rows.step));
            out[row * classes + i] = -ax_squared_distance(&manifold);
        }
    }
    for (size_t row = 0; row < rows.count; row++)
        ax_normalise_odds(out + row * classes, classes);
    return AX_OK;
}

static ax_status solve(ax_stage *stage, const void *memory, const ax_training_set *set, ax_fit_result *result)
{
    const instance *self = memory;
    size_t classes = set->classes.count, width = self->learner.width;
    double *means = ax_zeros(stage, classes, width);
    ax_manifold manifold;
    AX_TRY(ax_manifold_open(stage, &manifold, self->size));
    for (size_t i = 0; i < classes; i++)
        AX_TRY(ax_geometric_mean(stage, &manifold, &set->by_class[i], means + i * width, &(double){0}));
    ax_notice_flat_channels(stage, self->learner.layout, self->dim, &set->all);
    AX_TRY(ax_name_classes(stage, &self->learner, set->classes));
    AX_TRY(ax_write_model_rows(stage, self->means, means, classes));
    return ax_score_classifier(stage, &self->learner, set, result);
}

static ax_status resume(ax_stage *stage, const void *memory)
{
    const instance *self = memory;
    return ax_is_calibrated(stage) ? ax_set_class_output(stage, &self->learner, ax_history_rows(self->means))
                                   : AX_OK;
}

static ax_status configure(ax_stage *stage, const void *options, void *memory, const ax_layout *const in[])
{
    static const ax_learning_method method = {AX_LEARNS_CLASSES, .keeps_rows = true, .solve = solve,
                                              .predict = predict};
    instance *self = memory;
    if (in[0])
        AX_TRY(ax_require_matrices(stage, in[0], &self->dim));
    AX_TRY(ax_learner_open(stage, &self->learner, &method, options, in, in[0] ? in[0]->width : 0, NULL));
    if (!in[0])
        return AX_OK;
    self->size = in[0]->dims[self->dim].length;
    self->means = ax_model_rows(stage, "means", in[0]->width);
    size_t classes = ax_size_max(ax_model_values(stage, "means") / in[0]->width, 2);
    double each_class = (double)classes * ax_logarithm_operations(self->size);
    ax_learner_expect_predicting(stage, &self->learner, classes, each_class);
    /* The chart at each mean costs as much as a logarithm. */
    if (ax_model(stage))
        ax_expect_work(stage, each_class, INFINITY);
    return ax_learner_gather(stage, &self->learner);
}

AX_PROCESSOR(
    mdm,
    .summary = "Learns each class's mean covariance matrix, and gives probabilities by the distance to it.",
    .details =
        "It is pyRiemann's MDM with the Riemannian metric, and its predict_proba: the softmax of the "
        "negative "
        "squared distances. It follows `covariance`, and takes its classes as `lda` does. Singular matrices "
        "are treated as in `tangent_space`. Its score is the fraction of its rows that it gets right. The "
        "model is `means`, which is pyRiemann's covmeans_.",
    .chunking = AX_REFIT_CHUNKING, .keywords = AX_LIST("minimumdistancetomean", "riemann", "classifier"),
    .examples = AX_LIST(AX_WINDOWS_AND_CLASSES
                        " | covariance; (windows, classes) | mdm(refit_every=0.3, max_rows=30)"),
    .settings = table, .settings_size = sizeof(settings), .instance_size = sizeof(instance), .inputs = 2,
    .optional_inputs = 1, .state_version = 1, .key = ax_matrix_learner_key, .configure = configure,
    .run = ax_learner_run, .fit = ax_learner_fit, .resume = resume);
