/* Takes from each channel what the others of its group predict of it. */
#include "support/channel_groups.h"
#include "support/learner.h"

enum {
    CELL_OPERATIONS = 100, /* to fill a value of a group's matrix, and to take a weight from its inverse */
    LEAST_MEMBERS = 3
};

typedef struct {
    ax_learning learning;
    ax_value channel_groups;
    int64_t block_size;
    double ridge_lambda;
} settings;

typedef struct {
    ax_learner learner;
    const settings *given;
    ax_channel_groups groups;
    double *weights;
} instance;

/* Of one group, before and after. */
typedef struct {
    double before, after;
} power;

static const ax_setting table[] = {
    {AX_FIELD(settings, channel_groups), .preset = "none",
     .help = "The groups, as in common_rereference: a column of the channel map, or lists of indices."},
    {AX_FIELD(settings, block_size), .preset = "none", .min = 1, .max = 1e9,
     .help = "Without channel_groups, each so many adjacent channels are a group."},
    {AX_FIELD(settings, ridge_lambda), .preset = "0", .min = 0, .max = 1e300, .live = true,
     .help = "What a fit adds to each channel's sum of squares."},
    AX_LEARNING_SETTINGS,
    {0},
};

static ax_status check(ax_stage *stage, const void *options)
{
    return ax_check_channel_groups(stage, &((const settings *)options)->channel_groups);
}

static ax_status predict(ax_stage *stage, const void *memory, ax_features rows, double *out)
{
    const instance *self = memory;
    const size_t *span_ends = self->learner.scatter.span_ends;
    size_t width = self->learner.width;
    for (size_t first = 0; first < width; first = span_ends[first])
        AX_TRY(ax_mix_rows(stage, out, self->weights, width, rows, first, span_ends[first]));
    for (size_t i = 0; i < rows.count * width; i++)
        out[i] = rows.values[i] - out[i];
    return AX_OK;
}

/* With G the inverse of the members' sums, W[i][j] = -G[i][j] / G[j][j]. Adds the rank that they lack to
 * `deficit`. */
static ax_status solve_group(ax_stage *stage, const instance *self, const size_t *members, size_t count,
                             double *weights, power *left, size_t *deficit)
{
    const ax_scatter *sums = &self->learner.scatter;
    double *gram = ax_zeros(stage, count, count), *inverse = ax_zeros(stage, count, count);
    size_t rank = 0;
    AX_TRY(ax_spend(stage, CELL_OPERATIONS * (double)count * (double)count));
    for (size_t i = 0; i < count; i++) {
        for (size_t j = i; j < count; j++)
            gram[i * count + j] = ax_scatter_at(sums, members[i], members[j], AX_ABOUT_ZERO);
        left->before += gram[i * count + i];
        gram[i * count + i] += self->given->ridge_lambda;
        inverse[i * count + i] = 1;
    }
    AX_TRY(ax_solve_symmetric(stage, gram, count, inverse, count, &rank));
    *deficit += count - rank;
    for (size_t j = 0; j < count; j++) {
        const double *column = inverse + j * count;
        double squares = ax_algebra_kernels(stage)->dot(column, column, count);
        left->after += (column[j] - self->given->ridge_lambda * squares) / column[j] / column[j];
        for (size_t i = 0; i < count; i++)
            weights[members[i] * self->learner.width + members[j]] = i == j ? 0 : -column[i] / column[j];
    }
    return AX_OK;
}

/* To list the members of every group. */
static double listing_operations(const instance *self)
{
    return 8 * (double)self->learner.width * (double)self->groups.count;
}

static ax_status solve(ax_stage *stage, const void *memory, const ax_training_set *set, ax_fit_result *result)
{
    (void)set;
    const instance *self = memory;
    size_t width = self->learner.width, deficit = 0;
    size_t *members = ax_scratch(stage, width, sizeof *members);
    double *weights = ax_zeros(stage, width, width);
    power left = {0};
    AX_TRY(ax_spend(stage, listing_operations(self)));
    for (size_t group = 0; group < self->groups.count; group++) {
        size_t count = 0;
        for (size_t i = 0; i < width; i++) {
            if (self->groups.group_of[i] == group && !ax_scatter_is_constant(&self->learner.scatter, i))
                members[count++] = i;
        }
        if (count >= LEAST_MEMBERS)
            AX_TRY(solve_group(stage, self, members, count, weights, &left, &deficit));
    }
    if (left.before == 0)
        return ax_refuse_fit(stage, "no_model", "needs a group with %d channels or more that vary",
                             LEAST_MEMBERS);
    AX_TRY(ax_require_model(stage, weights, width * width));
    if (deficit)
        ax_notify(stage, "rank_deficient",
                  "%zu of its channels are sums of others, as after a common average, and so it uses a "
                  "pseudo-inverse",
                  deficit);
    result->score = 1 - left.after / left.before;
    return ax_write_model(stage, self->weights, weights, width * width);
}

/* Weights that were loaded must not go unused. */
static ax_status resume(ax_stage *stage, const void *memory)
{
    const instance *self = memory;
    const size_t *span_ends = self->learner.scatter.span_ends;
    size_t width = self->learner.width;
    for (size_t i = 0; i < width; i++) {
        for (size_t j = span_ends[i]; j < width; j++) {
            if (self->weights[i * width + j] != 0 || self->weights[j * width + i] != 0)
                return ax_fail_as(stage, AX_INVALID_ARGUMENT, "bad_state",
                                  "its weights join channels %zu and %zu, which are in different groups", i,
                                  j);
        }
    }
    return AX_OK;
}

static ax_status find_groups(ax_stage *stage, instance *self, const ax_dim *dim)
{
    const settings *given = self->given;
    bool has_blocks = given->channel_groups.kind == AX_VALUE_NONE && given->block_size != AX_UNSET;
    AX_TRY(ax_resolve_channel_groups(stage, &given->channel_groups, dim, dim->length, &self->groups));
    size_t *group_of = ax_derived(stage, dim->length, sizeof *group_of);
    for (size_t i = 0; group_of && i < dim->length; i++) {
        group_of[i] = has_blocks ? i / (size_t)given->block_size : self->groups.group_of[i];
        self->groups.count = has_blocks ? group_of[i] + 1 : self->groups.count;
    }
    self->groups.group_of = group_of;
    return ax_status_of(stage);
}

/* Cuts the channels wherever that parts no group, so that work and memory grow with the groups' sizes. */
static const size_t *find_spans(ax_stage *stage, const ax_channel_groups *groups, size_t width)
{
    size_t *ends = ax_derived(stage, width, sizeof *ends),
           *last = ax_scratch(stage, groups->count, sizeof *last);
    if (!last)
        return NULL;
    for (size_t i = 0; i < width; i++) {
        if (groups->group_of[i] != AX_NO_GROUP)
            last[groups->group_of[i]] = i;
    }
    for (size_t i = 0, first = 0, end = 0; i < width; i++) {
        end = ax_size_max(end, 1 + (groups->group_of[i] == AX_NO_GROUP ? i : last[groups->group_of[i]]));
        for (; end == i + 1 && first < end; first++)
            ends[first] = end;
    }
    return ends;
}

static ax_status expect_refitting(ax_stage *stage, const instance *self)
{
    double *members = ax_zeros(stage, 1, self->groups.count), operations = listing_operations(self);
    AX_TRY(ax_status_of(stage));
    for (size_t i = 0; i < self->learner.width; i++) {
        if (self->groups.group_of[i] != AX_NO_GROUP)
            members[self->groups.group_of[i]]++;
    }
    for (const double *count = members; count < members + self->groups.count; count++)
        operations += CELL_OPERATIONS * *count * *count + ax_solve_operations((size_t)*count, (size_t)*count);
    ax_learner_expect_refitting(stage, &self->learner, operations);
    return AX_OK;
}

static ax_status configure(ax_stage *stage, const void *options, void *memory, const ax_layout *const in[])
{
    static const ax_learning_method method = {
        .keeps_channels = true, .passes_unfitted = true, .matrices = 1, .solve = solve, .predict = predict};
    instance *self = memory;
    size_t width = in[0]->width;
    self->given = options;
    AX_TRY(ax_learner_open(stage, &self->learner, &method, options, in, width, NULL));
    AX_TRY(find_groups(stage, self, &in[0]->dims[1 - in[0]->chunk_dim]));
    const size_t *span_ends = self->learner.scatter.span_ends = find_spans(stage, &self->groups, width);
    /* Each group is solved with four squares. */
    double cells = 0;
    for (size_t first = 0; span_ends && first < width; first = span_ends[first]) {
        size_t size = span_ends[first] - first;
        ax_learner_expect_solving(stage, &self->learner, 4 * size * size);
        cells += (double)(size * size);
    }
    ax_learner_expect_predicting(stage, &self->learner, width, cells);
    AX_TRY(expect_refitting(stage, self));
    self->weights = ax_model_array(stage, "weights", width, width);
    ax_set_output(stage, 0, in[0]);
    return ax_learner_gather(stage, &self->learner);
}

AX_PROCESSOR(
    lrr, .summary = "Learns to re-reference each channel to what the others of its group predict of it.",
    .details =
        "It is ezmsg-learn's linear regression re-reference, y = x - xW, for (time, ch). Nothing is "
        "centred, so high-pass the signal first. Until it is fitted the signal passes unchanged, as do "
        "groups of fewer than three channels, and channels in none. A NaN reaches only its group. Its "
        "score is the fraction of the power that it takes out. The model is `weights`, W, with a row for "
        "each input and a column for each output. Set learn=false once it is fitted, to save time.",
    .keywords = AX_LIST("regressionrereference", "linearregressionreference"),
    .examples = AX_LIST("lrr(refit_every=0.2)",
                        "lrr(block_size=4, ridge_lambda=1, refit_every=0.3, half_life=1)"),
    .settings = table, .settings_size = sizeof(settings), .instance_size = sizeof(instance),
    .state_version = 1, .check = check, .key = ax_channel_learner_key, .configure = configure,
    .run = ax_learner_run, .fit = ax_learner_fit, .resume = resume);
