/* Decorrelates the channels and gives each unit variance, changing them as little as that allows (ZCA). */
#include "support/learner.h"

typedef struct {
    ax_learning learning;
    bool apply_mean;
    double eps;
} settings;

typedef struct {
    ax_learner learner;
    const settings *given;
    double *weights, *mean;
} instance;

static const ax_setting table[] = {
    {AX_FIELD(settings, apply_mean), .preset = "false", .live = true,
     .help = "Whether a fit centres the channels, so that their means are taken off too."},
    {AX_FIELD(settings, eps), .preset = "0", .min = 0, .max = 1e300, .live = true,
     .help = "What a fit adds to the variance in each direction, so that weak ones are not blown up."},
    AX_LEARNING_SETTINGS,
    {0},
};

static ax_status predict(ax_stage *stage, const void *memory, ax_features rows, double *out)
{
    const instance *self = memory;
    size_t width = self->learner.width;
    AX_TRY(ax_centre_rows(stage, &rows, self->mean, width));
    return ax_mix_rows(stage, out, self->weights, width, rows, 0, width);
}

static ax_status solve(ax_stage *stage, const void *memory, const ax_training_set *set, ax_fit_result *result)
{
    (void)set;
    const instance *self = memory;
    const ax_scatter *sums = &self->learner.scatter;
    size_t width = self->learner.width;
    bool centres = self->given->apply_mean;
    double *matrix =
        ax_scatter_block(stage, sums, 0, width, 0, width, centres ? AX_ABOUT_MEAN : AX_ABOUT_ZERO_IF_VARYING);
    const double *mean = centres ? sums->mean : ax_zeros(stage, 1, width);
    ax_eigen eigen;
    AX_TRY(ax_eigen_open(stage, &eigen, width));
    AX_TRY(ax_eigen_decompose(stage, &eigen, matrix));
    size_t rank = ax_eigen_rank(&eigen);
    for (size_t i = 0; i < width; i++)
        eigen.values[i] =
            i < width - rank ? 0 : 1 / sqrt(eigen.values[i] / ax_scatter_weight(sums) + self->given->eps);
    ax_eigen_compose(stage, &eigen, matrix);
    AX_TRY(ax_require_model(stage, matrix, width * width));
    if (rank < width)
        ax_notify(stage, "rank_deficient",
                  "%zu of its %zu directions have next to no variance, as after a common average or with "
                  "channels in very different units, and become 0",
                  width - rank, width);
    result->score = (double)rank / (double)width;
    AX_TRY(ax_write_model(stage, self->weights, matrix, width * width));
    AX_TRY(ax_write_model(stage, self->mean, mean, width));
    return ax_add_fit_fact(stage, result, "rank", (double)rank);
}

static ax_status configure(ax_stage *stage, const void *options, void *memory, const ax_layout *const in[])
{
    static const ax_learning_method method = {
        .keeps_channels = true, .matrices = 5, .solve = solve, .predict = predict};
    instance *self = memory;
    size_t width = in[0]->width;
    self->given = options;
    AX_TRY(ax_learner_open(stage, &self->learner, &method, options, in, width, NULL));
    self->weights = ax_model_array(stage, "weights", width, width);
    self->mean = ax_model_array(stage, "mean", 1, width);
    ax_set_output(stage, 0, in[0]);
    double cells = pow((double)width, 2);
    ax_learner_expect_refitting(stage, &self->learner,
                                (AX_SCATTER_CELL_OPERATIONS + (double)width) * cells +
                                    ax_eigen_operations(width));
    ax_learner_expect_predicting(stage, &self->learner, width, cells);
    return ax_learner_gather(stage, &self->learner);
}

AX_PROCESSOR(
    whiten, .summary = "Learns to decorrelate the channels, and to give each a variance of 1.",
    .details =
        "It is SpikeInterface's global whitening, y = (x - mean)W, for (time, ch), from all the rows "
        "that it has gathered. A direction without variance, as after a common average, becomes 0. As its "
        "output is in other units than its input, it emits nothing until it is fitted. Its score is the "
        "fraction of directions that have variance. The model is `weights` and `mean`, which are "
        "SpikeInterface's W and M.",
    .keywords = AX_LIST("zca", "sphering", "decorrelate"),
    .examples = AX_LIST("whiten(refit_every=0.2)", "whiten(apply_mean=true, eps=0.01, refit_every=0.3)"),
    .settings = table, .settings_size = sizeof(settings), .instance_size = sizeof(instance),
    .state_version = 1, .key = ax_channel_learner_key, .configure = configure, .run = ax_learner_run,
    .fit = ax_learner_fit);
