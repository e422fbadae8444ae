/* Common spatial patterns: the mixtures of channels whose power differs most between classes.
 *
 * A row of features is an epoch's mean products of channels, and then each channel's variance. */
#include <string.h>

#include "stages/learn/classifier.h"
#include "stages/learn/estimators.h"

enum {
    MOST_SWEEPS = 15
};

typedef struct {
    ax_learning learning;
    int64_t components;
    double shrinkage;
} settings;

typedef struct {
    ax_learner learner;
    const settings *given;
    ax_epoch_shape shape;
    double *filters;
} instance;

/* Candidate filters, and each class's covariance behind them. */
typedef struct {
    size_t count, channels, classes;
    double *filters;     /* count x channels */
    double *covariances; /* classes x count x count */
} basis;

static const ax_setting table[] = {
    {AX_FIELD(settings, components), .preset = "4", .min = 1, .max = AX_MOST_COVARYING,
     .help = "How many filters it keeps."},
    {AX_FIELD(settings, shrinkage), .preset = "0", .min = 0, .max = 1, .live = true,
     .help = "How far a fit draws each class's covariance toward the identity; MNE's reg."},
    AX_LEARNING_SETTINGS,
    AX_TARGET_BUFFER_SETTING,
    AX_MAX_ROWS_SETTING("2000"),
    {0},
};

static ax_status summarise(ax_stage *stage, const void *memory, ax_features *rows)
{
    const instance *self = memory;
    size_t channels = self->shape.channels, samples = self->shape.samples, width = self->learner.width;
    double *features = ax_zeros(stage, rows->count, width), *epoch = ax_zeros(stage, 2, rows->step);
    AX_TRY(ax_status_of(stage));
    for (size_t row = 0; row < rows->count; row++) {
        double *products = features + row * width, *means = epoch + rows->step;
        ax_read_epoch(stage, &self->shape, AX_F64, rows->values + row * rows->step, epoch, means);
        ax_centre_columns(stage, epoch, samples, channels, means);
        ax_mean_products(stage, products, epoch, samples, channels, (double)samples);
        for (size_t i = 0; i < channels; i++) {
            products[channels * channels + i] = products[i * channels + i];
            ax_algebra_kernels(stage)->add_scaled(products + i * channels, means[i], means, channels);
        }
    }
    *rows = (ax_features){features, rows->count, width};
    return AX_OK;
}

static ax_status predict(ax_stage *stage, const void *memory, ax_features rows, double *out)
{
    const instance *self = memory;
    size_t channels = self->shape.channels;
    double *half = ax_zeros(stage, 1, channels);
    for (size_t row = 0; half && row < rows.count; row++) {
        for (size_t i = 0; i < (size_t)self->given->components; i++, out++) {
            const double *filter = self->filters + i * channels;
            for (size_t j = 0; j < channels; j++)
                ax_weigh_row(stage, half + j, filter, 1, rows.values + row * rows.step + j * channels,
                             channels);
            ax_weigh_row(stage, out, filter, 1, half, channels);
            *out = log(*out);
        }
    }
    return ax_status_of(stage);
}

/* Replaces the filters with `count` mixtures of them. */
static ax_status change_basis(ax_stage *stage, basis *self, const double *mixtures, size_t count)
{
    size_t before = self->count;
    double *filters = ax_zeros(stage, count, self->channels), *half = ax_zeros(stage, count, before);
    double *covariances = ax_zeros(stage, self->classes, count * count);
    ax_strided left = ax_as_stored(mixtures, before);
    AX_TRY(ax_status_of(stage));
    ax_set_product(stage, filters, left, ax_as_stored(self->filters, self->channels), count, before,
                   self->channels);
    for (size_t i = 0; i < self->classes; i++) {
        ax_set_product(stage, half, left, ax_as_stored(self->covariances + i * before * before, before),
                       count, before, before);
        ax_set_product(stage, covariances + i * count * count, ax_as_stored(half, before),
                       ax_transposed(mixtures, before), count, before, count);
    }
    *self = (basis){count, self->channels, self->classes, filters, covariances};
    return ax_status_of(stage);
}

/* Starts from the channels that vary. */
static ax_status open_basis(ax_stage *stage, const instance *self, const ax_training_set *set, basis *out)
{
    size_t channels = self->shape.channels, square = channels * channels, classes = set->classes.count;
    const double *overall = ax_row_set_mean(stage, &set->all, self->learner.width);
    bool *is_constant = ax_scratch(stage, channels, sizeof *is_constant);
    *out = (basis){channels, channels, classes, ax_zeros(stage, 1, square), ax_zeros(stage, classes, square)};
    AX_TRY(ax_status_of(stage));
    for (size_t i = 0; i < channels; i++) {
        is_constant[i] = overall[square + i] == 0;
        out->filters[i * channels + i] = !is_constant[i];
    }
    ax_notice_constants(stage, self->learner.layout, self->shape.channel_dim, is_constant, channels);
    for (size_t i = 0; i < classes; i++) {
        const double *mean = ax_row_set_mean(stage, &set->by_class[i], square);
        double samples = (double)set->by_class[i].count * (double)self->shape.samples;
        AX_TRY(ax_status_of(stage));
        /* MNE divides by one sample fewer. */
        ax_algebra_kernels(stage)->add_scaled(out->covariances + i * square, samples / fmax(samples - 1, 1),
                                              mean, square);
    }
    return change_basis(stage, out, out->filters, channels);
}

/* Keeps the directions that have variance in any class. */
static ax_status restrict_to_rank(ax_stage *stage, basis *self)
{
    size_t size = self->count;
    double *total = ax_zeros(stage, size, size);
    ax_eigen eigen;
    AX_TRY(ax_eigen_open(stage, &eigen, size));
    for (size_t i = 0; i < self->classes; i++)
        ax_algebra_kernels(stage)->add_scaled(total, 1, self->covariances + i * size * size, size * size);
    AX_TRY(ax_eigen_decompose(stage, &eigen, total));
    size_t rank = ax_eigen_rank(&eigen);
    return rank == size ? AX_OK : change_basis(stage, self, eigen.vectors + (size - rank) * size, rank);
}

/* Whitens the two classes' sum, and then turns to the axes of the first, which are the second's too. */
static ax_status diagonalise_two(ax_stage *stage, basis *self)
{
    size_t size = self->count;
    double *matrix = ax_zeros(stage, size, size);
    ax_eigen eigen;
    AX_TRY(ax_eigen_open(stage, &eigen, size));
    for (size_t i = 0; i < size * size; i++)
        matrix[i] = self->covariances[i] + self->covariances[size * size + i];
    AX_TRY(ax_eigen_decompose(stage, &eigen, matrix));
    for (size_t i = 0; i < size * size; i++)
        matrix[i] = eigen.vectors[i] / sqrt(eigen.values[i / size]);
    AX_TRY(change_basis(stage, self, matrix, size));
    AX_TRY(ax_eigen_decompose(stage, &eigen, self->covariances));
    return change_basis(stage, self, eigen.vectors, size);
}

/* a becomes a - from_b b, and b becomes b - from_a a. */
static void cross_subtract(double *a, double *b, size_t step, size_t count, double from_b, double from_a)
{
    for (size_t at = 0; at < count * step; at += step) {
        double former = a[at];
        a[at] -= from_b * b[at];
        b[at] -= from_a * former;
    }
}

/* One step of Pham's joint diagonalisation (SIAM J. Matrix Anal. Appl. 22, 2001), on filters i and j. Returns
 * about how much it gains. */
static double decorrelate_pair(const basis *self, size_t i, size_t j)
{
    size_t size = self->count;
    double classes = (double)self->classes, g_ij = 0, g_ji = 0, w_ij = 0, w_ji = 0;
    double *end = self->covariances + self->classes * size * size;
    for (const double *c = self->covariances; c < end; c += size * size) {
        g_ij += c[i * size + j] / c[i * size + i] / classes;
        g_ji += c[i * size + j] / c[j * size + j] / classes;
        w_ij += c[j * size + j] / c[i * size + i] / classes;
        w_ji += c[i * size + i] / c[j * size + j] / classes;
    }
    double ratio = sqrt(w_ji / w_ij), w = sqrt(w_ij * w_ji);
    double even = (ratio * g_ij + g_ji) / (w + 1), odd = (ratio * g_ij - g_ji) / fmax(w - 1, 1e-9);
    double h_ij = even + odd, h_ji = (even - odd) / ratio, divisor = 1 + sqrt(1 - h_ij * h_ji);
    for (double *c = self->covariances; c < end; c += size * size) {
        cross_subtract(c + i * size, c + j * size, 1, size, h_ij / divisor, h_ji / divisor);
        cross_subtract(c + i, c + j, size, size, h_ij / divisor, h_ji / divisor);
    }
    cross_subtract(self->filters + i * self->channels, self->filters + j * self->channels, 1, self->channels,
                   h_ij / divisor, h_ji / divisor);
    return classes * (g_ij * h_ij + g_ji * h_ji) / 2;
}

/* Scales the filters so that their variance, averaged over the classes, is 1. */
static ax_status diagonalise_many(ax_stage *stage, basis *self)
{
    size_t size = self->count;
    double *scales = ax_zeros(stage, size, size), gain = INFINITY;
    for (int sweep = 0; sweep < MOST_SWEEPS && gain >= 1e-6 * (double)(size * (size - 1)); sweep++) {
        AX_TRY(ax_spend(stage, 16 * (double)(self->classes + 1) * pow((double)self->channels, 3)));
        gain = 0;
        for (size_t i = 1; i < size; i++) {
            for (size_t j = 0; j < i; j++)
                gain += decorrelate_pair(self, i, j);
        }
    }
    for (size_t at = 0; at < size * size; at += size + 1) {
        for (size_t i = 0; i < self->classes; i++)
            scales[at] += self->covariances[i * size * size + at] / (double)self->classes;
        scales[at] = 1 / sqrt(scales[at]);
    }
    return change_basis(stage, self, scales, size);
}

/* For two classes, how unevenly they share a filter's power. For more, an approximation of its mutual
 * information with the class (Grosse-Wentrup and Buss, IEEE Trans. Biomed. Eng. 55, 2008). */
static double merit_of(const basis *self, size_t filter)
{
    const double *variances = self->covariances + filter * (self->count + 1);
    double logarithms = 0, excess = 0;
    if (self->classes == 2)
        return fabs(2 * variances[0] - 1);
    for (size_t i = 0; i < self->classes; i++) {
        double variance = variances[i * self->count * self->count];
        logarithms += log(variance) / 2 / (double)self->classes;
        excess += (variance * variance - 1) / (double)self->classes;
    }
    return -logarithms - 3.0 / 16 * excess * excess;
}

static ax_status solve(ax_stage *stage, const void *memory, const ax_training_set *set, ax_fit_result *result)
{
    const instance *self = memory;
    size_t channels = self->shape.channels, wanted = (size_t)self->given->components;
    basis found;
    AX_TRY(open_basis(stage, self, set, &found));
    AX_TRY(restrict_to_rank(stage, &found));
    if (found.count < wanted)
        return ax_refuse_fit(stage, "no_model",
                             "components=%zu, but its channels vary in only %zu directions", wanted,
                             found.count);
    for (size_t i = 0; i < found.classes; i++)
        ax_shrink(found.covariances + i * found.count * found.count, found.count, self->given->shrinkage);
    AX_TRY(found.classes == 2 ? diagonalise_two(stage, &found) : diagonalise_many(stage, &found));
    double *filters = ax_zeros(stage, wanted, channels), *merits = ax_zeros(stage, 1, found.count);
    AX_TRY(ax_status_of(stage));
    for (size_t i = 0; i < found.count; i++)
        merits[i] = merit_of(&found, i);
    for (size_t i = 0; i < wanted; i++) {
        size_t best = ax_find_largest(merits, found.count);
        ax_copy_with_fixed_sign(filters + i * channels, found.filters + best * channels, channels);
        result->score = i == 0 ? merits[best] : result->score;
        merits[best] = -INFINITY;
    }
    AX_TRY(ax_require_model(stage, filters, wanted * channels));
    return ax_write_model(stage, self->filters, filters, wanted * channels);
}

static ax_status configure(ax_stage *stage, const void *options, void *memory, const ax_layout *const in[])
{
    static const ax_learning_method method = {AX_LEARNS_CLASSES,       .keeps_rows = true,
                                              .changes_meaning = true, .prepare = summarise,
                                              .solve = solve,          .predict = predict};
    instance *self = memory;
    self->given = options;
    if (in[0])
        AX_TRY(ax_require_epochs(stage, in[0], &self->shape));
    size_t channels = self->shape.channels, count = (size_t)self->given->components;
    AX_TRY(ax_learner_open(stage, &self->learner, &method, options, in, channels * (channels + 1), NULL));
    if (!in[0])
        return AX_OK;
    if (count > channels)
        return ax_fail_to_fit(stage, "components=%zu, but its input has only %zu channels", count, channels);
    self->filters = ax_model_array(stage, "filters", count, channels);
    ax_spend_per_row(stage, (double)channels * (double)(in[0]->width + 20 * channels));
    ax_learner_expect_predicting(stage, &self->learner, count, 0);
    AX_TRY(ax_learner_gather(stage, &self->learner));
    return ax_set_prediction_output(stage, in[0], "ch", count, ax_numbered_names(stage, "csp", count));
}

AX_PROCESSOR(
    csp,
    .summary =
        "Learns spatial filters that tell classes apart, and gives each epoch's log power behind them.",
    .details =
        "It is MNE's CSP with its defaults, for band-passed (epoch, time, ch), and takes its classes as "
        "`lda` "
        "does. The outputs are csp0, csp1 and so on, the best first. A fit makes the learners behind it "
        "uncalibrated. Its score is that of the best filter: for two classes, from 0 if they have the same "
        "power to 1 if one has all; for more, its mutual information with the class. The model is `filters`, "
        "the first rows of MNE's filters_.",
    .chunking = AX_REFIT_CHUNKING, .keywords = AX_LIST("commonspatialpatterns", "motorimagery"),
    .examples = AX_LIST(AX_WINDOWS_AND_CLASSES
                        "; (windows, classes) | csp(components=2, refit_every=0.3, max_rows=30)"),
    .settings = table, .settings_size = sizeof(settings), .instance_size = sizeof(instance), .inputs = 2,
    .optional_inputs = 1, .state_version = 1, .key = ax_classifier_key, .configure = configure,
    .run = ax_learner_run, .fit = ax_learner_fit);
