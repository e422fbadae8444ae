/* Linear discriminant analysis: Gaussian classes that share a covariance, which is shrunk. */
#include <string.h>

#include "stages/learn/classifier.h"
#include "stages/learn/estimators.h"

enum {
    ODDS_OPERATIONS = 100 /* for each class of a row */
};

typedef struct {
    ax_learning learning;
    ax_value shrinkage;
} settings;

typedef struct {
    ax_learner learner;
    double shrinkage; /* NaN for auto */
    ax_history *weights,
        *intercept; /* a row for each class; or one, for the second of two against the first */
} instance;

static const ax_setting table[] = {
    {AX_FIELD(settings, shrinkage), .preset = "auto", .nullable = true, .live = true,
     .help =
         "How far a fit draws each class's covariance toward the identity: from 0 to 1, none for 0, or auto "
         "for Ledoit and Wolf's rule on standardised features."},
    AX_LEARNING_SETTINGS,
    AX_TARGET_BUFFER_SETTING,
    AX_MAX_ROWS_SETTING("100000"),
    {0},
};

static bool read_shrinkage(const settings *given, double *shrinkage)
{
    const char *word = ax_value_text(&given->shrinkage);
    *shrinkage = word ? NAN : 0;
    return word ? strcmp(word, "auto") == 0
                : given->shrinkage.kind == AX_VALUE_NONE ||
                      (ax_value_number(&given->shrinkage, shrinkage) && *shrinkage >= 0 && *shrinkage <= 1);
}

static ax_status check(ax_stage *stage, const void *options)
{
    const settings *given = options;
    if (read_shrinkage(given, &(double){0}))
        return AX_OK;
    return ax_fail(stage, "shrinkage is %s, but must be auto, none or a number from 0 to 1",
                   ax_value_summarise(&given->shrinkage).text);
}

static ax_status predict(ax_stage *stage, const void *memory, ax_features rows, double *out)
{
    const instance *self = memory;
    const double *intercept = ax_history_data(self->intercept);
    size_t count = ax_history_rows(self->weights), classes = ax_size_max(count, 2);
    AX_TRY(ax_spend(stage, ODDS_OPERATIONS * (double)rows.count * (double)classes));
    for (size_t row = 0; row < rows.count; row++, out += classes) {
        double *odds = out + classes - count;
        out[0] = 0;
        ax_weigh_row(stage, odds, ax_history_data(self->weights), count, rows.values + row * rows.step,
                     self->learner.width);
        for (size_t i = 0; i < count; i++)
            odds[i] += intercept[i];
        ax_normalise_odds(out, classes);
    }
    return AX_OK;
}

/* Room for one class. */
typedef struct {
    double *deviations, *covariance, *scales;
    const bool *is_constant; /* in all classes */
} class_scratch;

/* Rows of `deviations` are scaled by the roots of their shares of the weight. */
static void shrink_by_rule(const class_scratch *work, const ax_row_set *rows, size_t width)
{
    double *covariance = work->covariance, *scales = work->scales;
    double weight = ax_row_set_weight(rows), fourth_moment = 0, squared_shares = 0;
    for (size_t i = 0; i < width; i++)
        scales[i] = covariance[i * width + i] > 0 ? sqrt(covariance[i * width + i]) : 1;
    for (size_t row = 0; row < rows->count; row++) {
        double share = rows->weights[row] / weight, squares = 0;
        for (size_t i = 0; i < width; i++) {
            double standardised = work->deviations[row * width + i] / scales[i];
            squares += standardised * standardised;
        }
        fourth_moment += squares * squares / share;
        squared_shares += share * share;
    }
    for (size_t i = 0; i < width * width; i++)
        covariance[i] /= scales[i / width] * scales[i % width];
    ax_shrink(covariance, width,
              ax_ledoit_wolf_shrinkage(covariance, width, 1 / squared_shares, fourth_moment));
    for (size_t i = 0; i < width * width; i++)
        covariance[i] *= scales[i / width] * scales[i % width];
}

static ax_status estimate_class(ax_stage *stage, const instance *self, const ax_row_set *rows,
                                const double *mean, const class_scratch *work)
{
    size_t width = self->learner.width;
    double weight = ax_row_set_weight(rows);
    AX_TRY(ax_spend(stage, ((double)rows->count / 2 + 100) * (double)width * (double)(width + 40)));
    for (size_t row = 0; row < rows->count; row++) {
        double root = sqrt(rows->weights[row] / weight);
        for (size_t i = 0; i < width; i++)
            work->deviations[row * width + i] =
                work->is_constant[i] ? 0 : root * (rows->rows[row][i] - mean[i]);
    }
    ax_mean_products(stage, work->covariance, work->deviations, rows->count, width, 1);
    if (isnan(self->shrinkage))
        shrink_by_rule(work, rows, width);
    else
        ax_shrink(work->covariance, width, self->shrinkage);
    return AX_OK;
}

/* Gives each class's mean and the logarithm of its prior, and their covariance. */
static ax_status pool_classes(ax_stage *stage, const instance *self, const ax_training_set *set,
                              const bool *is_constant, double *means, double *log_priors, double *pooled)
{
    size_t width = self->learner.width, most = 0;
    for (size_t i = 0; i < set->classes.count; i++)
        most = ax_size_max(most, set->by_class[i].count);
    class_scratch work = {ax_zeros(stage, most, width), ax_zeros(stage, width, width),
                          ax_zeros(stage, 1, width), is_constant};
    for (size_t i = 0; i < set->classes.count; i++) {
        const double *mean = ax_row_set_mean(stage, &set->by_class[i], width);
        double prior = ax_row_set_weight(&set->by_class[i]) / ax_row_set_weight(&set->all);
        AX_TRY(estimate_class(stage, self, &set->by_class[i], mean, &work));
        ax_algebra_kernels(stage)->add_scaled(pooled, prior, work.covariance, width * width);
        memcpy(means + i * width, mean, width * sizeof *means);
        log_priors[i] = log(prior);
    }
    return AX_OK;
}

/* A filter turns a constant into one that varies in its last digits. */
static void find_constants(const ax_row_set *rows, bool *is_constant, size_t width)
{
    memset(is_constant, true, width);
    for (size_t row = 1; row < rows->count; row++) {
        for (size_t i = 0; i < width; i++)
            is_constant[i] &= fabs(rows->rows[row][i] - rows->rows[0][i]) <= 1e-13 * fabs(rows->rows[0][i]);
    }
}

static ax_status solve(ax_stage *stage, const void *memory, const ax_training_set *set, ax_fit_result *result)
{
    const instance *self = memory;
    const ax_layout *layout = self->learner.layout;
    const ax_matrix_kernels *kernels = ax_algebra_kernels(stage);
    size_t width = self->learner.width, count = set->classes.count;
    double *means = ax_zeros(stage, count, width), *weights = ax_zeros(stage, count, width);
    double *intercept = ax_zeros(stage, 1, count), *pooled = ax_zeros(stage, width, width);
    bool *is_constant = ax_scratch(stage, width, sizeof *is_constant);
    AX_TRY(ax_status_of(stage));
    find_constants(&set->all, is_constant, width);
    AX_TRY(pool_classes(stage, self, set, is_constant, means, intercept, pooled));
    for (size_t i = 0; i < count * width; i++)
        weights[i] = is_constant[i % width] ? 0 : means[i];
    AX_TRY(ax_solve_symmetric(stage, pooled, width, weights, count, NULL));
    for (size_t i = 0; i < count; i++)
        intercept[i] -= kernels->dot(means + i * width, weights + i * width, width) / 2;
    if (count == 2) {
        kernels->add_scaled(weights + width, -1, weights, width);
        intercept[1] -= intercept[0];
        weights += width;
        intercept++;
        count = 1;
    }
    AX_TRY(ax_require_model(stage, weights, count * width));
    ax_notice_constants(stage, layout, ax_layout_channel_dim(layout), is_constant, width);
    AX_TRY(ax_name_classes(stage, &self->learner, set->classes));
    AX_TRY(ax_write_model_rows(stage, self->weights, weights, count));
    AX_TRY(ax_write_model_rows(stage, self->intercept, intercept, count));
    return ax_score_classifier(stage, &self->learner, set, result);
}

static ax_status resume(ax_stage *stage, const void *memory)
{
    const instance *self = memory;
    if (!ax_is_calibrated(stage))
        return AX_OK;
    size_t count = ax_history_rows(self->weights);
    if (ax_history_rows(self->intercept) != count)
        return ax_fail_as(stage, AX_INVALID_ARGUMENT, "bad_state",
                          "its weights have %zu rows, so intercept must have as many values, not %zu", count,
                          ax_history_rows(self->intercept));
    return ax_set_class_output(stage, &self->learner, ax_size_max(count, 2));
}

static ax_status configure(ax_stage *stage, const void *options, void *memory, const ax_layout *const in[])
{
    static const ax_learning_method method = {AX_LEARNS_CLASSES, .keeps_rows = true, .matrices = 4,
                                              .solve = solve, .predict = predict};
    instance *self = memory;
    size_t width = in[0] ? in[0]->width : 0;
    read_shrinkage(options, &self->shrinkage);
    if (width > AX_MOST_FEATURES)
        return ax_fail(stage, "takes up to %d features in a row, not %zu", AX_MOST_FEATURES, width);
    AX_TRY(ax_learner_open(stage, &self->learner, &method, options, in, width, NULL));
    if (!in[0])
        return AX_OK;
    self->learner.least_rows = 3;
    self->weights = ax_model_rows(stage, "weights", width);
    self->intercept = ax_model_rows(stage, "intercept", 1);
    size_t classes = ax_size_max(ax_model_values(stage, "intercept"), 2);
    ax_learner_expect_predicting(stage, &self->learner, classes, ODDS_OPERATIONS * (double)classes);
    return ax_learner_gather(stage, &self->learner);
}

AX_PROCESSOR(
    lda, .summary = "Learns a linear discriminant, and gives each class's probability.",
    .details =
        "It is scikit-learn's LinearDiscriminantAnalysis(solver=\"lsqr\") and its predict_proba. The classes "
        "are the epochs' labels, or with a second input its numbers; there may be 256. All but the chunk "
        "dimension are features, up to 4,096. The output's dimension `class` has the classes' names, sorted. "
        "Its score is the fraction of its rows that it gets right. The model is `weights` and `intercept`, "
        "which are scikit-learn's coef_ and intercept_.",
    .chunking = AX_REFIT_CHUNKING, .keywords = AX_LIST("slda", "lineardiscriminantanalysis", "classifier"),
    .examples = AX_LIST(
        "inputs features, cue; classes = cue | slicer(selection=\":1\") | expr(formula=\"x > 0\"); "
        "(features, classes) | lda(refit_every=0.2, max_rows=300)"),
    .settings = table, .settings_size = sizeof(settings), .instance_size = sizeof(instance), .inputs = 2,
    .optional_inputs = 1, .state_version = 1, .check = check, .key = ax_classifier_key,
    .configure = configure, .run = ax_learner_run, .fit = ax_learner_fit, .resume = resume);
