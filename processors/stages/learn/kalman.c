/* A Kalman filter whose model is fitted from features z and states x: x' = A x + w, and z = H x + q.
 *
 * It runs in information form. With HᵀQ⁻¹ worked out at the fit, a step inverts only a matrix of the state's
 * size, and costs one multiply-add for each feature and state. */
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "stages/learn/riccati.h"
#include "support/learner.h"

enum {
    MOST_STATES = AX_MOST_SMALL_SIZE
};

typedef struct {
    ax_learning learning;
    bool steady_state, refit;
    double noise_scale;
} settings;

typedef struct {
    double *observation, *observation_noise; /* H and Q */
    double *transition, *process_noise;      /* A and W */
    double *projection, *information;        /* HᵀQ⁻¹ and HᵀQ⁻¹H */
    double *riccati;                         /* the steady covariance of a prediction */
} kalman_model;

typedef struct {
    ax_learner learner;
    const settings *given;
    kalman_model model;
    double *start;
    int64_t *solved_for; /* a hash of H, Q, A and W, from which the rest of the model follows */
    ax_scatter steps;    /* of each state, and the next */

    /* Of a fixed size, so that they outlast the arrival of the first target. */
    double *previous_target, *state, *covariance;
    int64_t *has_started;
} instance;

static const ax_setting table[] = {
    {AX_FIELD(settings, steady_state), .preset = "false", .live = true,
     .help = "Whether the gain is the steady one from the first row on."},
    {AX_FIELD(settings, refit), .preset = "false", .live = true,
     .help =
         "A fit keeps the dynamics that it has, as ReFIT does. Without a half_life, it also uses only the "
         "rows since the last fit, so set this before they come."},
    {AX_FIELD(settings, noise_scale), .preset = "1.2", .min = 1e-9, .max = 1e9, .live = true,
     .help = "What a fit multiplies the features' noise by. More gives a smoother and slower output."},
    AX_LEARNING_SETTINGS,
    AX_TARGET_BUFFER_SETTING,
    {0},
};

static ax_dynamics dynamics_of(const instance *self, const kalman_model *model)
{
    return (ax_dynamics){self->learner.target_width, model->transition, model->process_noise,
                         model->information};
}

/* ---- Predicting ---- */

/* x = Ax + P (HᵀQ⁻¹z - HᵀQ⁻¹H Ax). A row that is not finite tells nothing, and leaves the prediction. */
static void step(ax_stage *stage, const instance *self, const double *row, const double *steady)
{
    const ax_dynamics dynamics = dynamics_of(self, &self->model);
    size_t states = dynamics.size;
    double predicted[MOST_STATES], evidence[MOST_STATES], expected[MOST_STATES];
    ax_weigh_row(stage, predicted, dynamics.transition, states, self->state, states);
    ax_weigh_row(stage, evidence, self->model.projection, states, row, self->learner.width);
    ax_weigh_row(stage, expected, dynamics.information, states, predicted, states);
    bool is_observed = ax_are_finite(evidence, states);
    if (!steady)
        ax_covariance_predict(&dynamics, self->covariance);
    if (!steady && is_observed)
        ax_covariance_correct(&dynamics, self->covariance);
    for (size_t i = 0; i < states; i++)
        evidence[i] = is_observed ? evidence[i] - expected[i] : 0;
    ax_weigh_row(stage, self->state, steady ? steady : self->covariance, states, evidence, states);
    for (size_t i = 0; i < states; i++)
        self->state[i] += predicted[i];
}

static double *steady_covariance(ax_stage *stage, const instance *self, const kalman_model *model)
{
    const ax_dynamics dynamics = dynamics_of(self, model);
    double *covariance = ax_zeros(stage, dynamics.size, dynamics.size);
    if (covariance)
        ax_covariance_correct(&dynamics, memcpy(covariance, model->riccati,
                                                dynamics.size * dynamics.size * sizeof *covariance));
    return covariance;
}

static double step_operations(size_t states)
{
    return 1000 + 40 * (double)(states * states * states);
}

static ax_status predict(ax_stage *stage, const void *memory, ax_features rows, double *out)
{
    const instance *self = memory;
    size_t states = self->learner.target_width;
    const double *steady = self->given->steady_state ? steady_covariance(stage, self, &self->model) : NULL;
    AX_TRY(ax_spend(stage, (double)rows.count * step_operations(states)));
    for (size_t row = 0; row < rows.count; row++) {
        /* A long run of NaN can carry unstable dynamics past all bounds. */
        if (!*self->has_started || !ax_are_finite(self->state, states)) {
            memcpy(self->state, self->start, states * sizeof *out);
            memcpy(self->covariance, self->model.riccati, states * states * sizeof *out);
            *self->has_started = 1;
        }
        step(stage, self, rows.values + row * rows.step, steady);
        memcpy(out + row * states, self->state, states * sizeof *out);
    }
    return AX_OK;
}

/* ---- What follows from H, Q, A and W ---- */

static int64_t hash_of(const instance *self, const kalman_model *model)
{
    size_t width = self->learner.width, states = self->learner.target_width;
    uint64_t hash = XXH3_64bits(model->observation_noise, width * width * sizeof(double));
    hash = XXH3_64bits_withSeed(model->observation, width * states * sizeof(double), hash);
    hash = XXH3_64bits_withSeed(model->transition, states * states * sizeof(double), hash);
    return (int64_t)(XXH3_64bits_withSeed(model->process_noise, states * states * sizeof(double), hash) >> 1);
}

static double riccati_operations(size_t states)
{
    return 5000 * pow((double)states, 3);
}

static ax_status derive(ax_stage *stage, const instance *self, kalman_model *model)
{
    size_t width = self->learner.width, states = self->learner.target_width;
    double *noise = ax_scratch(stage, width * width, sizeof *noise);
    model->projection = ax_zeros(stage, states, width);
    model->information = ax_zeros(stage, states, states);
    model->riccati = ax_zeros(stage, states, states);
    AX_TRY(ax_spend(stage, riccati_operations(states)));
    memcpy(noise, model->observation_noise, width * width * sizeof *noise);
    ax_transpose(model->projection, model->observation, width, states, sizeof(double));
    AX_TRY(ax_solve_symmetric(stage, noise, width, model->projection, states, NULL));
    ax_set_product(stage, model->information, ax_as_stored(model->projection, width),
                   ax_as_stored(model->observation, states), states, width, states);
    ax_mirror(model->information, states);
    const ax_dynamics dynamics = dynamics_of(self, model);
    if (!ax_solve_riccati(&dynamics, model->riccati))
        return ax_refuse_fit(stage, "no_model",
                             "its model has no steady gain, as a state grows that the features do not show");
    return ax_require_model(stage, model->projection, states * width);
}

static ax_status write_derived(ax_stage *stage, const instance *self, const kalman_model *model)
{
    size_t width = self->learner.width, states = self->learner.target_width;
    AX_TRY(ax_write_model(stage, self->model.projection, model->projection, states * width));
    AX_TRY(ax_write_model(stage, self->model.information, model->information, states * states));
    AX_TRY(ax_write_model(stage, self->model.riccati, model->riccati, states * states));
    AX_TRY(ax_modify(stage, self->solved_for, sizeof *self->solved_for));
    *self->solved_for = hash_of(self, model);
    memcpy(self->covariance, model->riccati, states * states * sizeof(double));
    return AX_OK;
}

static bool is_all_zero(const double *values, size_t count)
{
    while (count > 0 && values[count - 1] == 0)
        count--;
    return count == 0;
}

/* A model may have been loaded without the rest, or changed since that was worked out. */
static ax_status resume(ax_stage *stage, const void *memory)
{
    const instance *self = memory;
    kalman_model model = self->model;
    if (!ax_is_calibrated(stage) || *self->solved_for == hash_of(self, &model))
        return AX_OK;
    size_t square = self->learner.target_width * self->learner.target_width;
    if (is_all_zero(model.process_noise, square))
        return ax_fail_as(stage, AX_INVALID_ARGUMENT, "bad_state",
                          "its model has no `process_noise`, so the features would never move its state");
    AX_TRY(ax_judge_loaded_model(stage, derive(stage, self, &model)));
    return write_derived(stage, self, &model);
}

/* ---- Fitting ---- */

static ax_status gather_step(ax_stage *stage, const void *memory, const double *target, double time,
                             bool follows)
{
    const instance *self = memory;
    size_t states = self->learner.target_width;
    if (follows)
        AX_TRY(ax_scatter_add(stage, &self->steps, self->previous_target, states, target, time));
    memcpy(self->previous_target, target, states * sizeof *target);
    return AX_OK;
}

/* The least squares without an intercept, of `count` columns from `first` on the state's columns. */
typedef struct {
    const ax_scatter *sums;
    size_t first, count, first_state;
    double noise_scale;
} regression;

/* Gives the weights, and the covariance of what they leave. A column that is constant gets 0 in both. */
static ax_status regress(ax_stage *stage, size_t states, regression of, double **weights, double **noise)
{
    /* Features without any noise would have no inverse. */
    const double least_noise = 1e-13;
    size_t count = of.count;
    AX_TRY(ax_scatter_settle(stage, of.sums));
    double *gram =
        ax_scatter_block(stage, of.sums, of.first_state, states, of.first_state, states, AX_ABOUT_ZERO);
    double *cross = ax_scatter_block(stage, of.sums, of.first, count, of.first_state, states, AX_ABOUT_ZERO);
    double *explained = ax_scratch(stage, count * count, sizeof *explained);
    *noise = ax_scatter_block(stage, of.sums, of.first, count, of.first, count, AX_ABOUT_ZERO_IF_VARYING);
    *weights = ax_zeros(stage, count, states);
    AX_TRY(ax_status_of(stage));
    for (size_t i = 0; i < count; i++) {
        if (ax_scatter_is_constant(of.sums, of.first + i))
            memset(cross + i * states, 0, states * sizeof *cross);
    }
    memcpy(*weights, cross, count * states * sizeof *cross);
    AX_TRY(ax_solve_symmetric(stage, gram, states, *weights, count, NULL));
    ax_set_product(stage, explained, ax_as_stored(*weights, states), ax_transposed(cross, states), count,
                   states, count);
    AX_TRY(ax_status_of(stage));
    for (size_t i = 0; i < count; i++)
        explained[i * count + i] =
            fmin(explained[i * count + i], (1 - least_noise) * (*noise)[i * count + i]);
    for (size_t i = 0; i < count * count; i++)
        (*noise)[i] = ((*noise)[i] - explained[i]) * (of.noise_scale / ax_scatter_weight(of.sums));
    ax_mirror(*noise, count);
    return AX_OK;
}

/* A target that is constant, such as a column of ones for an offset, starts at its value and keeps it. */
static ax_status fit_dynamics(ax_stage *stage, const instance *self, kalman_model *model, double *start)
{
    size_t states = self->learner.target_width;
    if (!(ax_scatter_weight(&self->steps) > 0) && *self->steps.batch_rows == 0)
        return ax_refuse_fit(stage, "too_few_rows", "needs rows that follow each other, to fit its dynamics");
    AX_TRY(regress(stage, states, (regression){&self->steps, states, states, 0, 1}, &model->transition,
                   &model->process_noise));
    for (size_t i = 0; i < states; i++) {
        bool is_constant = ax_scatter_is_constant(&self->steps, states + i);
        start[i] = is_constant ? self->steps.mean[states + i] : 0;
        model->transition[i * states + i] += is_constant;
    }
    return AX_OK;
}

static double expected_score(ax_stage *stage, const instance *self, const kalman_model *model)
{
    const ax_scatter *sums = &self->learner.scatter;
    size_t width = self->learner.width, states = self->learner.target_width, varying = 0;
    const double *errors = steady_covariance(stage, self, model);
    double score = 0;
    for (size_t i = 0; errors && i < states; i++) {
        double variance = ax_scatter_at(sums, width + i, width + i, AX_ABOUT_MEAN) / ax_scatter_weight(sums);
        score += variance > 0 ? 1 - errors[i * states + i] / variance : 0;
        varying += variance > 0;
    }
    return varying ? score / (double)varying : 0;
}

static ax_status solve(ax_stage *stage, const void *memory, const ax_training_set *set, ax_fit_result *result)
{
    (void)set;
    const instance *self = memory;
    size_t width = self->learner.width, states = self->learner.target_width;
    bool keeps_dynamics = self->given->refit && ax_is_calibrated(stage);
    kalman_model model = self->model;
    double start[MOST_STATES];
    AX_TRY(regress(stage, states,
                   (regression){&self->learner.scatter, 0, width, width, self->given->noise_scale},
                   &model.observation, &model.observation_noise));
    AX_TRY(ax_require_model(stage, model.observation, width * states));
    if (!keeps_dynamics)
        AX_TRY(fit_dynamics(stage, self, &model, start));
    AX_TRY(derive(stage, self, &model));
    result->score = expected_score(stage, self, &model);
    *self->has_started &= ax_is_calibrated(stage);
    AX_TRY(ax_write_model(stage, self->model.observation, model.observation, width * states));
    AX_TRY(ax_write_model(stage, self->model.observation_noise, model.observation_noise, width * width));
    if (!keeps_dynamics) {
        AX_TRY(ax_write_model(stage, self->model.transition, model.transition, states * states));
        AX_TRY(ax_write_model(stage, self->model.process_noise, model.process_noise, states * states));
        AX_TRY(ax_write_model(stage, self->start, start, states));
    }
    return write_derived(stage, self, &model);
}

/* The largest parts of what `solve` spends. */
static double fit_operations(size_t width, size_t states)
{
    double regressing =
        (AX_SCATTER_CELL_OPERATIONS + (double)states) * (double)width * (double)(width + states);
    return regressing + ax_solve_operations(width, states) + riccati_operations(states);
}

static ax_status declare_model(ax_stage *stage, instance *self)
{
    size_t width = self->learner.width, states = self->learner.target_width;
    self->model.observation = ax_model_array(stage, "observation", width, states);
    self->model.observation_noise = ax_model_array(stage, "observation_noise", width, width);
    self->model.transition = ax_model_array(stage, "transition", states, states);
    self->model.process_noise = ax_model_array(stage, "process_noise", states, states);
    self->start = ax_model_array(stage, "start", 1, states);
    self->model.projection = ax_model_array(stage, "projection", states, width);
    self->model.information = ax_model_array(stage, "information", states, states);
    self->model.riccati = ax_model_array(stage, "riccati", states, states);
    self->solved_for = ax_counter(stage, "solved_for", 1, 0, INT64_MAX);
    self->steps = (ax_scatter){2 * states, self->given->learning.half_life};
    return ax_scatter_open(stage, &self->steps, AX_SCATTER_NAMES("steps"));
}

static ax_status configure(ax_stage *stage, const void *options, void *memory, const ax_layout *const in[])
{
    static const ax_learning_method method = {AX_LEARNS_NUMBERS, .gathered = gather_step, .matrices = 4,
                                              .solve = solve, .predict = predict};
    instance *self = memory;
    ax_learner *learner = &self->learner;
    self->given = options;
    AX_TRY(ax_learner_open(stage, learner, &method, options, in, in[0] ? in[0]->width : 0, "observation"));
    if (learner->target_width > MOST_STATES)
        return ax_fail(stage, "takes up to %d states, and its second input has %zu", MOST_STATES,
                       learner->target_width);
    learner->least_rows = learner->width + learner->target_width + 1;
    learner->starts_afresh = self->given->refit && isnan(self->given->learning.half_life);
    self->previous_target = ax_state(stage, "previous_target", AX_F64, MOST_STATES);
    self->state = ax_state(stage, "state", AX_F64, MOST_STATES);
    self->covariance = ax_state(stage, "covariance", AX_F64, (size_t)MOST_STATES * MOST_STATES);
    self->has_started = ax_counter(stage, "started", 1, 0, 1);
    if (!ax_learner_has_sizes(learner))
        return ax_status_of(stage);
    AX_TRY(declare_model(stage, self));
    ax_learner_expect_refitting(stage, learner, fit_operations(learner->width, learner->target_width));
    ax_learner_expect_predicting(stage, learner, learner->target_width,
                                 step_operations(learner->target_width));
    AX_TRY(ax_learner_gather(stage, learner));
    return ax_set_prediction_output(stage, in[0], "ch", learner->target_width, ax_model_outputs(stage));
}

AX_PROCESSOR(
    kalman,
    .summary = "Learns a Kalman filter that tracks its second input, such as a velocity, from its first.",
    .details =
        "It gives the numbers of ezmsg-learn's RefitKalmanFilter, for up to 32 states and 4,096 features. A "
        "fit "
        "needs more rows than features and states together. Nothing is centred: give it features of zero "
        "mean, or "
        "add a target that is always 1. The state starts at 0, and again after a reset. For a row with a NaN "
        "it "
        "gives what the dynamics alone predict. Its score is the R² that the model expects of its own "
        "output. "
        "The model is `observation` (H, features x states), `observation_noise` (Q), `transition` (A) and "
        "`process_noise` (W), and optionally the state's `start`; the rest is worked out when they are "
        "loaded.",
    .chunking = AX_REFIT_CHUNKING, .keywords = AX_LIST("refitkalmanfilter", "refit", "decoder", "cursor"),
    .examples = AX_LIST("inputs features, intent; intended = intent | slicer(selection=\":2\"); "
                        "(features, intended) | kalman(refit_every=0.2)",
                        "inputs a, b; x = b | slicer(selection=\":3\"); "
                        "(a, x) | kalman(steady_state=true, refit=true, refit_every=0.25)"),
    .settings = table, .settings_size = sizeof(settings), .instance_size = sizeof(instance), .inputs = 2,
    .optional_inputs = 1, .state_version = 1, .key = ax_learner_key, .configure = configure,
    .run = ax_learner_run, .fit = ax_learner_fit, .resume = resume);
