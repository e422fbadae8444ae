/* The one way to learn: gathers rows, pairs them with targets, forgets, refits and emits predictions. A stage
 * adds a model, and the two functions that solve for it and apply it. See stages/learn/ridge.c.
 *
 * Its settings start with an ax_learning, and its instance with an ax_learner. */
#ifndef AX_SUPPORT_LEARNER_H
#define AX_SUPPORT_LEARNER_H

#include "array/matching.h"
#include "support/algebra.h"
#include "support/binding.h"
#include "support/kept_rows.h"
#include "support/model.h"
#include "support/scatter.h"
#include "support/targets.h"

enum {
    AX_MOST_FEATURES = 4096
};

typedef struct {
    bool learn;
    double refit_every, half_life, buffer_dur;
    int64_t max_rows;
    int on_missing;
} ax_learning;

/* clang-format off */
#define AX_LEARNING_SETTINGS                                                                                 \
    {AX_FIELD(ax_learning, learn), .preset = "true", .live = true,                                           \
     .help = "Whether it gathers rows for `fit`."},                                                          \
    {AX_FIELD(ax_learning, refit_every), .preset = "none", .min = 1e-6, .max = 1e9, .unit = "s",             \
     .live = true, .help = "While it learns, it fits by itself after each such stretch of signal."},         \
    {AX_FIELD(ax_learning, half_life), .preset = "none", .min = 1e-6, .max = 1e9, .unit = "s", .live = true, \
     .help = "A row counts half as much as one that is this much newer."},                                   \
    AX_ON_MISSING_SETTING(ax_learning)

/* For a learner with a second input. */
#define AX_TARGET_BUFFER_SETTING                                                                             \
    {AX_FIELD(ax_learning, buffer_dur), .preset = "none", .min = 0, .max = 1e9, .unit = "s", .live = true,   \
     .help = "How far one input may run ahead of the other, beside its newest chunk, before rows are left "  \
             "out of training. By default, as far as 16 MiB holds."}

/* For a learner that keeps its rows. */
#define AX_MAX_ROWS_SETTING(usual)                                                                           \
    {AX_FIELD(ax_learning, max_rows), .preset = (usual), .min = 2, .max = 1e9, .live = true,                 \
     .help = "It keeps its training rows. Past this many, the oldest go."}
/* clang-format on */

#define AX_REFIT_CHUNKING "with refit_every and a second input, as a new model waits for its targets"

typedef struct {
    enum {
        AX_LEARNS_ALONE,
        AX_LEARNS_NUMBERS, /* from the second input */
        AX_LEARNS_CLASSES, /* from the second input, or without one from the rows' axis `label` */
    } targets;
    bool keeps_rows;      /* in `kept`; otherwise it sums them, followed by their targets, in `scatter` */
    bool keeps_channels;  /* each comes out again */
    bool passes_unfitted; /* its input is its output until it has a model */
    bool changes_meaning; /* a fit takes the calibration of later stages */
    size_t matrices; /* the scratch of `solve`, in squares as wide as the features and targets together */

    /* Optional: turns the input's rows into the features that the other functions see. */
    ax_status (*prepare)(ax_stage *stage, const void *instance, ax_features *rows);

    /* Optional: a row has been gathered, with this target. `follows` if the one before it was too. */
    ax_status (*gathered)(ax_stage *stage, const void *instance, const double *target, double time,
                          bool follows);

    /* Sets the score, and writes the model. It refuses with ax_refuse_fit, and only before it writes. `set`
     * is for one that keeps its rows, and has two classes or more for one that learns classes. */
    ax_status (*solve)(ax_stage *stage, const void *instance, const ax_training_set *set,
                       ax_fit_result *result);

    /* Fills a row of `out` for each row. */
    ax_status (*predict)(ax_stage *stage, const void *instance, ax_features rows, double *out);
} ax_learning_method;

typedef struct {
    const ax_learning_method *method;
    const ax_learning *given;
    const ax_layout *layout, *target_layout; /* either may be unknown */
    size_t width, target_width;              /* of a row of features, and of a target; 0 if unknown */
    size_t least_rows;                       /* 2, unless the stage raises it */
    bool starts_afresh;                      /* set by the stage: the first row after a fit clears the sums */

    ax_scatter scatter;
    ax_kept_rows kept;
    ax_targets pairs;
    double *position, *tallies;
} ax_learner;

/* ---- For a processor's table ---- */

/* The usual `key`; that of a learner of classes; and that of one that keeps its channels. */
void ax_learner_key(const void *settings, unsigned port, const ax_layout *in, ax_state_key *key);
void ax_classifier_key(const void *settings, unsigned port, const ax_layout *in, ax_state_key *key);
void ax_channel_learner_key(const void *settings, unsigned port, const ax_layout *in, ax_state_key *key);

ax_status ax_learner_run(ax_stage *stage, const void *instance, unsigned port, const ax_chunk *in);
ax_status ax_learner_fit(ax_stage *stage, const void *instance, ax_fit_result *result);

/* ---- In `configure`, in this order ---- */

/* `width` is the number of features in a row, or 0 while the first input is unknown. A learner of numbers
 * names a block of its model that has `width` values for each target, as a loaded model may be all that tells
 * their number. Leaves the scope at the first input's. */
AX_MUST_CHECK ax_status ax_learner_open(ax_stage *stage, ax_learner *self, const ax_learning_method *method,
                                        const void *settings, const ax_layout *const in[], size_t width,
                                        const char *block_by_targets);

/* Whether the sizes of the model are known. If so, the stage declares it now, weights first. */
static inline bool ax_learner_has_sizes(const ax_learner *self)
{
    return self->width && (self->target_width || self->method->targets != AX_LEARNS_NUMBERS);
}

/* Optional: `solve` takes so many float64 values of scratch, beside its method's `matrices`. */
void ax_learner_expect_solving(ax_stage *stage, const ax_learner *self, size_t values);

/* The operations that `solve` spends at least, and that `predict` spends on a row with so many outputs. Each
 * counts only if the stream will come to it without a call of `fit`. */
void ax_learner_expect_refitting(ax_stage *stage, const ax_learner *self, double operations);
void ax_learner_expect_predicting(ax_stage *stage, const ax_learner *self, size_t outputs, double operations);

/* Declares what it gathers into. */
AX_MUST_CHECK ax_status ax_learner_gather(ax_stage *stage, ax_learner *self);

#endif
