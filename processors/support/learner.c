/* Opens a learner, and takes its chunks and its fits. */
#include "support/learner.h"

#include <string.h>

#include "base/text.h"
#include "support/backlog.h"
#include "support/cast.h"
#include "support/labels.h"

/* In `position`, which starts again with the first input. */
enum {
    ROWS_SO_FAR,
    ROWS_UNCOUNTED, /* offered before the tallies existed */
    LAST_NUMBER,    /* of the newest row that was gathered, */
    LAST_TIME,      /* and its time */
    POSITION_COUNT
};

/* In `tallies`, which are calibration. */
enum {
    ROWS_OFFERED,
    ROWS_GATHERED,
    SECONDS,           /* of signal, up to the newest row that was gathered */
    SECONDS_SINCE_FIT, /* or since a refit was skipped */
    ROWS_SINCE_FIT,
    TALLY_COUNT
};

/* A row whose squares sum to more would overflow the sums. */
#define MOST_ENERGY 1e280

void ax_learner_key(const void *settings, unsigned port, const ax_layout *in, ax_state_key *key)
{
    (void)in;
    key->binds_to_model = true;
    key->binding.missing_is_zero =
        port == 0 && ((const ax_learning *)settings)->on_missing == AX_MISSING_IS_ZERO;
}

void ax_classifier_key(const void *settings, unsigned port, const ax_layout *in, ax_state_key *key)
{
    if (port == 0)
        ax_learner_key(settings, port, in, key);
}

void ax_channel_learner_key(const void *settings, unsigned port, const ax_layout *in, ax_state_key *key)
{
    ax_learner_key(settings, port, in, key);
    key->binding.refuses_extra = true;
}

static ax_status count_targets(ax_stage *stage, ax_learner *self, const char *block)
{
    const ax_layout *layout = self->target_layout;
    bool takes_classes = self->method->targets == AX_LEARNS_CLASSES;
    if (layout && (layout->rank - (layout->chunk_dim != AX_NO_DIM) > 1 || layout->width == 0 ||
                   (takes_classes && layout->width != 1)))
        return ax_fail_as(stage, AX_INVALID_ARGUMENT, "bad_layout",
                          "its second input is %s, but must have %s", ax_layout_summarise(layout).text,
                          takes_classes ? "one channel, with a number for each class"
                                        : "a channel for each target, and no other dimension but time");
    self->target_width = layout ? layout->width : takes_classes ? 1 : ax_model_outputs(stage).count;
    if (!self->target_width && self->width && block)
        self->target_width = ax_model_values(stage, block) / self->width;
    if (self->target_width > AX_MOST_FEATURES)
        return ax_fail(stage, "takes up to %d targets, not %zu", AX_MOST_FEATURES, self->target_width);
    return AX_OK;
}

ax_status ax_learner_open(ax_stage *stage, ax_learner *self, const ax_learning_method *method,
                          const void *settings, const ax_layout *const in[], size_t width,
                          const char *block_by_targets)
{
    *self = (ax_learner){method, settings, in[0], in[1], width, .least_rows = 2};
    if (in[0] && in[0]->width == 0)
        return ax_fail_as(stage, AX_INVALID_ARGUMENT, "bad_layout",
                          "its input, %s, has nothing to learn from", ax_layout_summarise(in[0]).text);
    if (in[0] && method->keeps_channels && (in[0]->rank != 2 || in[0]->chunk_dim == AX_NO_DIM))
        return ax_fail_as(stage, AX_INVALID_ARGUMENT, "bad_layout", "takes (time, ch), not %s",
                          ax_layout_summarise(in[0]).text);
    if (width > AX_MOST_FEATURES && !method->keeps_rows)
        return ax_fail(stage, "takes up to %d features in a row, not %zu", AX_MOST_FEATURES, width);
    if (method->targets != AX_LEARNS_ALONE) {
        AX_TRY(count_targets(stage, self, block_by_targets));
        self->pairs = (ax_targets){{width, self->target_width}};
        AX_TRY(ax_targets_open(stage, &self->pairs, in, self->given->buffer_dur));
        ax_exclude_lineage(stage, 0, 1);
    }
    if (ax_connected_inputs(stage) == 2 && !isnan(self->given->refit_every))
        ax_mark_chunk_sensitive(stage);
    ax_mark_mixing(stage);
    ax_scope_state(stage, AX_KEEP_WITH_INPUT_0);
    self->position = ax_state(stage, "position", AX_F64, POSITION_COUNT);
    return ax_status_of(stage);
}

static bool refits(const ax_learner *self)
{
    return self->given->learn && !isnan(self->given->refit_every);
}

/* What `emit` spends on a row, beside what the method does. */
static double weighing_operations(const ax_learner *self, size_t outputs)
{
    return (double)outputs * (double)(self->method->keeps_channels ? 1 : self->width);
}

void ax_learner_expect_refitting(ax_stage *stage, const ax_learner *self, double operations)
{
    double gain = ax_layout_gain(self->layout);
    if (refits(self))
        ax_expect_work(stage, operations,
                       gain > 0 ? fmax(ceil(ax_snap_count(self->given->refit_every / gain)), 1) : INFINITY);
}

void ax_learner_expect_predicting(ax_stage *stage, const ax_learner *self, size_t outputs, double operations)
{
    if (refits(self) || ax_model(stage))
        ax_expect_work(stage, weighing_operations(self, outputs) + operations, 1);
}

void ax_learner_expect_solving(ax_stage *stage, const ax_learner *self, size_t values)
{
    if (refits(self))
        ax_expect_scratch(stage, ax_size_multiply(values, sizeof(double)), 0);
}

ax_status ax_learner_gather(ax_stage *stage, ax_learner *self)
{
    const ax_learning *given = self->given;
    size_t width = self->width + self->target_width;
    /* Rows are widened to float64 on their way in and out, and each has a time. */
    ax_expect_scratch(stage, 0, (2 * width + 1) * sizeof(double));
    ax_learner_expect_solving(stage, self, ax_size_multiply(self->method->matrices * width, width));
    self->tallies = ax_model_array(stage, "tallies", 1, TALLY_COUNT);
    if (self->method->keeps_rows) {
        self->kept = (ax_kept_rows){self->width, (size_t)given->max_rows, given->half_life};
        return ax_kept_rows_open(stage, &self->kept);
    }
    self->scatter.width = self->width + self->target_width;
    self->scatter.half_life = given->half_life;
    AX_TRY(ax_scatter_open(stage, &self->scatter, AX_SCATTER_NAMES("gathered")));
    /* Targets without a rate may cover few of the rows. */
    bool has_targets = self->target_layout && ax_layout_gain(self->target_layout) > 0;
    if (given->learn && (self->method->targets == AX_LEARNS_ALONE || has_targets))
        ax_scatter_expect_rows(stage, &self->scatter);
    return ax_status_of(stage);
}

/* ---- Fitting ---- */

static ax_status refuse_too_few(ax_stage *stage, const ax_learner *self, double rows)
{
    double left_out = self->tallies ? self->tallies[ROWS_OFFERED] - self->tallies[ROWS_GATHERED]
                                    : self->position[ROWS_UNCOUNTED];
    bool has_one_input = ax_connected_inputs(stage) == 1;
    const char *why = self->method->targets == AX_LEARNS_ALONE ? "as they are not finite"
                      : !has_one_input ? "as they have no target at their time, or are not finite"
                      : self->method->targets == AX_LEARNS_CLASSES
                          ? "as they have no axis `label`, or are not finite"
                          : "as the stage has no second input to give their targets";
    if (left_out > 0)
        return ax_refuse_fit(stage, "too_few_rows",
                             "needs at least %zu rows to fit, and has %.0f; %.0f were left out, %s",
                             self->least_rows, rows, left_out, why);
    return ax_refuse_fit(stage, "too_few_rows", "needs at least %zu rows to fit, and has %.0f%s",
                         self->least_rows, rows, self->given->learn ? "" : "; set learn=true");
}

static ax_status solve_from_sums(ax_stage *stage, const ax_learner *self, ax_fit_result *result)
{
    bool *is_constant = ax_scratch(stage, self->width, sizeof *is_constant);
    AX_TRY(ax_scatter_settle(stage, &self->scatter));
    AX_TRY(self->method->solve(stage, self, NULL, result));
    for (size_t i = 0; is_constant && i < self->width; i++)
        is_constant[i] = ax_scatter_is_constant(&self->scatter, i);
    ax_notice_constants(stage, self->layout, ax_layout_channel_dim(self->layout), is_constant, self->width);
    return ax_status_of(stage);
}

static ax_status solve(ax_stage *stage, const ax_learner *self, ax_fit_result *result)
{
    const ax_learning_method *method = self->method;
    ax_training_set set = {0};
    if (!self->tallies)
        return refuse_too_few(stage, self, 0);
    if (method->keeps_rows)
        AX_TRY(ax_kept_rows_read(stage, &self->kept, &set));
    double rows = method->keeps_rows ? (double)set.all.count : self->tallies[ROWS_GATHERED];
    if (!(rows >= (double)self->least_rows))
        return refuse_too_few(stage, self, rows);
    if (method->targets == AX_LEARNS_CLASSES && set.classes.count < 2)
        return ax_refuse_fit(stage, "one_class", "needs two classes or more, and all of its %.0f rows are %s",
                             rows, ax_names_summarise(set.classes).text);
    result->rows = (uint64_t)fmin(rows, 0x1p62);
    AX_TRY(method->keeps_rows ? method->solve(stage, self, &set, result)
                              : solve_from_sums(stage, self, result));
    if (method->changes_meaning)
        ax_mark_new_meaning(stage);
    AX_TRY(ax_modify(stage, self->tallies, TALLY_COUNT * sizeof *self->tallies));
    self->tallies[SECONDS_SINCE_FIT] = self->tallies[ROWS_SINCE_FIT] = 0;
    return AX_OK;
}

ax_status ax_learner_fit(ax_stage *stage, const void *instance, ax_fit_result *result)
{
    const ax_learner *self = instance;
    AX_TRY(solve(stage, self, result));
    double left_out = self->tallies[ROWS_OFFERED] - self->tallies[ROWS_GATHERED];
    double forgotten = self->tallies[ROWS_GATHERED] - (double)result->rows;
    if (left_out > 0) {
        ax_notify(stage, "rows_left_out", "%.0f rows were left out, as they have no target or are not finite",
                  left_out);
        ax_notice_number(stage, "rows", left_out);
    }
    if (self->method->keeps_rows && forgotten > 0) {
        ax_notify(stage, "rows_dropped", "the oldest %.0f rows were dropped, as max_rows=%zu", forgotten,
                  self->kept.most);
        ax_notice_number(stage, "rows", forgotten);
    }
    return ax_add_fit_fact(stage, result, "left_out", left_out);
}

static bool is_refit_due(const ax_learner *self)
{
    const double rounding = 1e-9;
    return self->tallies[SECONDS_SINCE_FIT] >= self->given->refit_every * (1 - rounding);
}

/* Rows that give no model must not stop the stream. */
static ax_status refit(ax_stage *stage, const ax_learner *self)
{
    ax_error *error = ax_error_of(stage);
    /* The model of a learner that keeps its rows lies in histories. */
    bool reuses_scratch = !self->method->keeps_rows;
    const void *mark = reuses_scratch ? ax_scratch_mark(stage) : NULL;
    ax_status status = solve(stage, self, &(ax_fit_result){0});
    if (reuses_scratch)
        ax_scratch_release(stage, mark);
    if (status != AX_FAILED_PRECONDITION)
        return ax_status_of(stage);
    ax_error refusal = *error;
    error->code = AX_OK;
    ax_notify(stage, "refit_skipped", "it stays as it is: %s", refusal.message);
    AX_TRY(ax_modify(stage, self->tallies, TALLY_COUNT * sizeof *self->tallies));
    self->tallies[SECONDS_SINCE_FIT] = 0;
    return AX_OK;
}

/* ---- Gathering ---- */

static bool is_usable(const ax_stage *stage, const double *values, size_t count)
{
    return ax_algebra_kernels(stage)->dot(values, values, count) < MOST_ENERGY;
}

/* Moves the learner's time on to a row. */
static ax_status advance(ax_stage *stage, const ax_learner *self, ax_training_row row)
{
    double *position = self->position, gain = ax_layout_gain(self->layout);
    if (isnan(row.time) && !(isnan(self->given->half_life) && isnan(self->given->refit_every)))
        return ax_fail(stage, "half_life and refit_every count seconds, and its input's rows have no times");
    double seconds = gain > 0                     ? gain * (row.number - position[LAST_NUMBER])
                     : position[LAST_NUMBER] == 0 ? 0
                                                  : row.time - position[LAST_TIME];
    self->tallies[SECONDS] += fmax(seconds, 0);
    /* After a long pause the count starts again, or a refit would have one new row and only faded ones beside
     * it. Two pauses running are just targets that come seldom. */
    double *since_fit = &self->tallies[SECONDS_SINCE_FIT];
    bool has_paused = row.number > position[LAST_NUMBER] + 1 && seconds > self->given->refit_every;
    bool had_paused = *since_fit == 0 && self->tallies[ROWS_SINCE_FIT] > 0;
    *since_fit = has_paused && !had_paused ? 0 : *since_fit + fmax(seconds, 0);
    position[LAST_NUMBER] = row.number;
    position[LAST_TIME] = gain > 0 ? 0 : row.time;
    return AX_OK;
}

/* A row has a target or a class, as the learner needs. */
static ax_status gather(ax_stage *stage, const ax_learner *self, ax_training_row row, const double *target,
                        const char *class_name)
{
    double *tallies = self->tallies;
    if (!is_usable(stage, row.values, self->width) ||
        (target && !is_usable(stage, target, self->target_width)))
        return AX_OK;
    bool follows = row.number > 1 && row.number == self->position[LAST_NUMBER] + 1;
    AX_TRY(ax_modify(stage, tallies, TALLY_COUNT * sizeof *tallies));
    AX_TRY(advance(stage, self, row));
    if (self->starts_afresh && tallies[ROWS_SINCE_FIT] == 0) {
        AX_TRY(ax_scatter_clear(stage, &self->scatter));
        tallies[ROWS_OFFERED] -= tallies[ROWS_GATHERED];
        tallies[ROWS_GATHERED] = 0;
    }
    tallies[ROWS_GATHERED]++;
    tallies[ROWS_SINCE_FIT]++;
    if (self->method->keeps_rows)
        return ax_kept_rows_add(stage, &self->kept, row.values, class_name, tallies[SECONDS]);
    AX_TRY(ax_scatter_add(stage, &self->scatter, row.values, self->width, target, tallies[SECONDS]));
    return self->method->gathered ? self->method->gathered(stage, self, target, tallies[SECONDS], follows)
                                  : AX_OK;
}

static ax_status gather_pairs(ax_stage *stage, const ax_learner *self)
{
    ax_training_row row;
    for (const double *target; self->tallies && (target = ax_targets_next(&self->pairs, &row));) {
        char class_name[32] = "";
        if (self->method->targets == AX_LEARNS_CLASSES)
            ax_text_format(class_name, sizeof class_name, "%.15g", *target + 0);
        AX_TRY(gather(stage, self, row, target, class_name));
        if (is_refit_due(self))
            AX_TRY(refit(stage, self));
    }
    return AX_OK;
}

static ax_status count_offered(ax_stage *stage, const ax_learner *self, size_t rows)
{
    self->position[ROWS_UNCOUNTED] += (double)rows;
    if (!self->tallies || self->position[ROWS_UNCOUNTED] == 0)
        return AX_OK;
    AX_TRY(ax_modify(stage, self->tallies, TALLY_COUNT * sizeof *self->tallies));
    self->tallies[ROWS_OFFERED] += self->position[ROWS_UNCOUNTED];
    self->position[ROWS_UNCOUNTED] = 0;
    return AX_OK;
}

/* ---- Predicting ---- */

/* Gives the emission its times, and the row axes that still apply. */
static ax_status place_rows(ax_stage *stage, const ax_learner *self, ax_emission *out, const ax_chunk *in,
                            size_t first)
{
    size_t count = out->chunk.rows;
    out->chunk.offset += (double)first * ax_layout_gain(in->layout);
    if (in->row_axis_count == 0)
        return AX_OK;
    ax_row_axis *axes = ax_scratch(stage, in->row_axis_count, sizeof *axes);
    size_t *indices = ax_scratch(stage, count, sizeof *indices);
    AX_TRY(ax_status_of(stage));
    for (size_t i = 0; i < count; i++)
        indices[i] = first + i;
    for (const ax_row_axis *axis = in->row_axes; axis < in->row_axes + in->row_axis_count; axis++) {
        if (axis->coords->rank == 1 || self->method->keeps_channels)
            axes[out->chunk.row_axis_count++] =
                (ax_row_axis){axis->name, ax_coords_take(ax_arena_of(stage), axis->coords,
                                                         in->layout->dims[in->layout->chunk_dim].name,
                                                         indices, count, ax_error_of(stage))};
    }
    out->chunk.row_axes = axes;
    return ax_status_of(stage);
}

/* Emits the predictions for a chunk's rows from `first` to `end`. */
static ax_status emit(ax_stage *stage, const ax_learner *self, const ax_chunk *in, ax_features rows,
                      size_t first, size_t end)
{
    bool is_fitted = ax_is_calibrated(stage);
    if (first == end || !(is_fitted || self->method->passes_unfitted))
        return AX_OK;
    ax_emission *out = ax_emit(stage, 0, in, end - first);
    if (!out)
        return ax_status_of(stage);
    ax_dtype dtype = in->layout->dtype;
    size_t count = ax_chunk_elements(&out->chunk);
    rows = (ax_features){rows.values + first * rows.step, end - first, rows.step};
    AX_TRY(place_rows(stage, self, out, in, first));
    const void *mark = ax_scratch_mark(stage);
    double *values = dtype == AX_F64 ? out->data : ax_scratch(stage, count, sizeof *values);
    AX_TRY(ax_spend(stage, weighing_operations(self, count)));
    if (is_fitted)
        AX_TRY(self->method->predict(stage, self, rows, values));
    else
        memcpy(values, rows.values, count * sizeof *values);
    if (dtype != AX_F64)
        ax_convert(stage, dtype, out->data, AX_F64, values, count);
    ax_scratch_release(stage, mark);
    return AX_OK;
}

/* ---- Chunks ---- */

/* With one input, a refit takes effect at the very next row. */
static ax_status learn_and_emit(ax_stage *stage, const ax_learner *self, const ax_chunk *in, ax_features rows,
                                const double *times, double first_number)
{
    bool needs_labels = self->method->targets != AX_LEARNS_ALONE;
    const ax_coords *axis =
        self->method->targets == AX_LEARNS_CLASSES ? ax_chunk_row_axis(in, "label") : NULL;
    const ax_column *column = axis && axis->rank == 1 ? ax_label_column(axis) : NULL;
    const char *const *labels = column ? ax_column_labels(stage, column, in->rows) : NULL;
    size_t done = 0;
    AX_TRY(ax_status_of(stage));
    for (size_t i = 0; i < rows.count; i++) {
        if (needs_labels && !(labels && labels[i][0]))
            continue;
        ax_training_row row = {times[i], first_number + (double)i, rows.values + i * rows.step};
        AX_TRY(gather(stage, self, row, NULL, labels ? labels[i] : ""));
        if (!is_refit_due(self))
            continue;
        AX_TRY(emit(stage, self, in, rows, done, i + 1));
        AX_TRY(refit(stage, self));
        done = i + 1;
    }
    return emit(stage, self, in, rows, done, rows.count);
}

static ax_status take_rows(ax_stage *stage, const ax_learner *self, const ax_chunk *in, ax_features rows,
                           const double *times)
{
    double first_number = self->position[ROWS_SO_FAR] + 1;
    self->position[ROWS_SO_FAR] += (double)in->rows;
    if (self->method->prepare)
        AX_TRY(self->method->prepare(stage, self, &rows));
    if (self->given->learn && ax_connected_inputs(stage) == 1)
        return learn_and_emit(stage, self, in, rows, times, first_number);
    if (self->given->learn)
        AX_TRY(
            ax_targets_add_rows(stage, &self->pairs, rows.values, rows.step, times, first_number, in->rows));
    return emit(stage, self, in, rows, 0, rows.count);
}

ax_status ax_learner_run(ax_stage *stage, const void *instance, unsigned port, const ax_chunk *in)
{
    const ax_learner *self = instance;
    const double *values = ax_widen_chunk(stage, in), *times = ax_row_times(stage, in);
    bool has_targets = ax_connected_inputs(stage) == 2;
    AX_TRY(ax_status_of(stage));
    AX_TRY(count_offered(stage, self, port == 0 && self->given->learn ? in->rows : 0));
    if (has_targets)
        ax_targets_begin(stage, &self->pairs, port, times, in->rows);
    AX_TRY(port == 0 ? take_rows(stage, self, in, (ax_features){values, in->rows, in->layout->width}, times)
                     : ax_targets_add(stage, &self->pairs, values, times, in->rows));
    if (!has_targets)
        return AX_OK;
    AX_TRY(gather_pairs(stage, self));
    /* Without times, they would pair with the wrong rows later. */
    if (!self->given->learn && isnan(times[0]))
        ax_targets_drop_unwanted(&self->pairs);
    return AX_OK;
}
