/* Maps covariance matrices to vectors, in the tangent space at their geometric mean. */
#include "stages/learn/riemann.h"
#include "support/channel_list.h"

typedef struct {
    ax_learning learning;
} settings;

typedef struct {
    ax_learner learner;
    int dim;
    size_t size;
    double *reference, *chart;
} instance;

static const ax_setting table[] = {
    AX_LEARNING_SETTINGS,
    AX_MAX_ROWS_SETTING("2000"),
    {0},
};

static ax_status predict(ax_stage *stage, const void *memory, ax_features rows, double *out)
{
    const instance *self = memory;
    ax_manifold manifold;
    AX_TRY(ax_manifold_open(stage, &manifold, self->size));
    for (size_t row = 0; row < rows.count; row++) {
        AX_TRY(
            ax_logarithm_at(stage, &manifold, self->reference, self->chart, rows.values + row * rows.step));
        ax_eigen_compose(stage, &manifold.eigen, manifold.filled);
        for (size_t i = 0; i < self->size; i++) {
            for (size_t j = i; j < self->size; j++)
                *out++ = (i == j ? 1 : M_SQRT2) * manifold.filled[i * self->size + j];
        }
    }
    return ax_status_of(stage);
}

static ax_status write_chart(ax_stage *stage, const instance *self, const double *reference)
{
    size_t count = AX_CHART_MATRICES * self->learner.width;
    double *chart = ax_zeros(stage, 1, count);
    ax_manifold manifold;
    AX_TRY(ax_manifold_open(stage, &manifold, self->size));
    AX_TRY(ax_chart_at(stage, &manifold, reference, chart));
    return ax_write_model(stage, self->chart, chart, count);
}

/* A reference may have been loaded without its chart. */
static ax_status resume(ax_stage *stage, const void *memory)
{
    const instance *self = memory;
    return ax_is_calibrated(stage) ? ax_judge_loaded_model(stage, write_chart(stage, self, self->reference))
                                   : AX_OK;
}

static ax_status solve(ax_stage *stage, const void *memory, const ax_training_set *set, ax_fit_result *result)
{
    const instance *self = memory;
    double *mean = ax_zeros(stage, self->size, self->size), variance = 0;
    ax_manifold manifold;
    AX_TRY(ax_manifold_open(stage, &manifold, self->size));
    AX_TRY(ax_geometric_mean(stage, &manifold, &set->all, mean, &variance));
    AX_TRY(write_chart(stage, self, mean));
    ax_notice_flat_channels(stage, self->learner.layout, self->dim, &set->all);
    result->score = sqrt(variance);
    return ax_write_model(stage, self->reference, mean, self->learner.width);
}

static ax_status set_output(ax_stage *stage, const instance *self)
{
    const ax_layout *in = self->learner.layout;
    size_t size = self->size, count = size * (size + 1) / 2, at = 0;
    const char *const *channels = ax_channel_names(stage, &in->dims[self->dim], size);
    const char **pairs = ax_scratch(stage, count, sizeof *pairs);
    AX_TRY(ax_spend(stage, 1000 * (double)count));
    for (size_t i = 0; i < size; i++) {
        for (size_t j = i; j < size && ax_status_of(stage) == AX_OK; j++)
            pairs[at++] =
                ax_arena_format(ax_arena_of(stage), ax_error_of(stage), "%s:%s", channels[i], channels[j]);
    }
    return ax_set_prediction_output(stage, in, "ch", count, (ax_names){count, pairs});
}

static ax_status configure(ax_stage *stage, const void *options, void *memory, const ax_layout *const in[])
{
    static const ax_learning_method method = {
        .keeps_rows = true, .changes_meaning = true, .solve = solve, .predict = predict};
    instance *self = memory;
    AX_TRY(ax_require_matrices(stage, in[0], &self->dim));
    AX_TRY(ax_learner_open(stage, &self->learner, &method, options, in, in[0]->width, NULL));
    self->size = in[0]->dims[self->dim].length;
    self->reference = ax_model_array(stage, "reference", self->size, self->size);
    self->chart = ax_model_array(stage, "chart", AX_CHART_MATRICES, in[0]->width);
    ax_learner_expect_predicting(stage, &self->learner, self->size * (self->size + 1) / 2,
                                 ax_logarithm_operations(self->size) + pow((double)self->size, 3));
    AX_TRY(ax_learner_gather(stage, &self->learner));
    return set_output(stage, self);
}

AX_PROCESSOR(
    tangent_space,
    .summary = "Learns the mean of covariance matrices, and turns each into a vector around it.",
    .details =
        "It is pyRiemann's TangentSpace with the Riemannian metric, and goes between `covariance` and `lda` "
        "or "
        "`ridge`. It gives the upper triangle of each matrix's logarithm, row by row, labelled as C3:Cz. "
        "Directions that never vary, as after a common average, are left out; a matrix that is singular "
        "in any other gives NaN. A fit makes the learners behind it uncalibrated. Its score is the RMS "
        "distance of its rows from their mean. The model is `reference`, which is pyRiemann's reference_.",
    .keywords = AX_LIST("riemann", "riemannian"),
    .examples = AX_LIST(
        "slicer(selection=\":3\") | window(window_dur=0.05, window_shift=0.025, zero_pad_until=none) | "
        "covariance | tangent_space(refit_every=0.3, max_rows=20)"),
    .settings = table, .settings_size = sizeof(settings), .instance_size = sizeof(instance),
    .state_version = 1, .key = ax_matrix_learner_key, .configure = configure, .run = ax_learner_run,
    .fit = ax_learner_fit, .resume = resume);
