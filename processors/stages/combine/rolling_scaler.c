/* Standardises a signal by the mean and deviation of the last chunks that were fitted. */
#include <string.h>

#include "api/processor.h"
#include "array/matching.h"
#include "numerics/kernels/combine.h"

enum {
    MOMENTS = 3
};

typedef struct {
    const char *axis;
    int64_t k_samples, min_samples;
    double window_size, min_seconds, artifact_z_thresh, clip;
    bool update_with_signal;
} settings;

typedef struct {
    const settings *given;
    const ax_layout *layout; /* of the signal; NULL until that is known */
    size_t batch_limit;      /* 0 for no limit */
    double warm_rows;
    ax_column_moments total;
    ax_history *batches; /* a row is a fitted chunk's counts, then its means, then its squares */
    int64_t *removals;   /* since the total was last summed afresh */

    bool can_fit;          /* the second input has the signal's channels */
    const size_t *sources; /* for each element of a row, its place in the second input's; NULL if the same */
} instance;

static const ax_setting table[] = {
    {AX_FIELD(settings, axis), .preset = "none",
     .help = "Deprecated. If given, it must be the chunk dimension."},
    {AX_FIELD(settings, k_samples), .preset = "20", .nullable = true, .min = 1, .max = 1e9,
     .help = "How many of the last fitted chunks count; none for all."},
    {AX_FIELD(settings, window_size), .preset = "none", .min = 0, .max = 1e9, .unit = "s",
     .help = "Sets k_samples to this many seconds of rows, which is meant for chunks of one row."},
    {AX_FIELD(settings, update_with_signal), .preset = "false", .live = true,
     .help = "Fits each chunk of the signal too, after scaling it."},
    {AX_FIELD(settings, min_samples), .preset = "1", .min = 0, .max = 1e9,
     .help = "The signal passes unscaled until this many rows are fitted; at most k_samples."},
    {AX_FIELD(settings, min_seconds), .preset = "1", .min = 0, .max = 1e9, .unit = "s",
     .help = "Takes the place of min_samples when window_size is given."},
    {AX_FIELD(settings, artifact_z_thresh), .preset = "none", .min = 0, .max = INFINITY, .live = true,
     .help = "A row of the signal with a z-score beyond this is not fitted."},
    {AX_FIELD(settings, clip), .preset = "10", .nullable = true, .min = 0, .max = INFINITY, .live = true,
     .help = "The largest z-score that comes out."},
    {0},
};

/* What is fitted need only have the signal's channels. */
static void key(const void *options, unsigned port, const ax_layout *in, ax_state_key *state_key)
{
    (void)options, (void)in;
    if (port == 1)
        state_key->rule = (ax_hash_rule){.chunk_dim_only = true};
}

/* Adds to `sources` the steps along one dimension of the signal, which the fitted rows have by that name. */
static ax_status follow_dim(ax_stage *stage, instance *self, size_t *sources, int dim,
                            const ax_layout *fitted)
{
    const ax_dim *ours = &self->layout->dims[dim];
    int twin = ax_layout_find(fitted, ours->name);
    const ax_dim *theirs = &fitted->dims[twin];
    ax_matching matching = {0};
    if (ours->axis.coords && theirs->axis.coords && !ax_dim_is_same(ours, theirs)) {
        ax_names from, to;
        AX_TRY(ax_dim_labels(theirs, ax_arena_of(stage), &from, ax_error_of(stage)));
        AX_TRY(ax_dim_labels(ours, ax_arena_of(stage), &to, ax_error_of(stage)));
        AX_TRY(ax_match_labels(from, to, ax_arena_of(stage), &matching, ax_error_of(stage)));
        self->can_fit &= matching.kept.count == ours->length;
    }
    self->can_fit &= ours->length == theirs->length;
    ax_split split = ax_layout_split(self->layout, dim);
    size_t step = ax_layout_split(fitted, twin).inner;
    for (size_t i = 0; self->can_fit && i < self->layout->width; i++) {
        size_t index = i / split.inner % split.length;
        sources[i] += step * (matching.sources ? matching.sources[index] : index);
    }
    return AX_OK;
}

/* Dimensions go by name and channels by label. Rows with other names go by position, if they are as wide. */
static ax_status match_fitted(ax_stage *stage, instance *self, const ax_layout *fitted)
{
    const ax_layout *signal = self->layout;
    bool has_same_names = true;
    self->can_fit = signal->width == fitted->width;
    for (int dim = 0; dim < signal->rank; dim++) {
        int twin = ax_layout_find(fitted, signal->dims[dim].name);
        has_same_names &= dim == signal->chunk_dim || (twin != AX_NO_DIM && twin != fitted->chunk_dim);
    }
    size_t *sources = ax_derived(stage, signal->width, sizeof *sources);
    for (int dim = 0; sources && dim < signal->rank; dim++) {
        int twin = ax_layout_find(fitted, signal->dims[dim].name);
        if (has_same_names && dim != signal->chunk_dim)
            AX_TRY(follow_dim(stage, self, sources, dim, fitted));
        else if (twin != AX_NO_DIM && signal->dims[dim].axis.coords && fitted->dims[twin].axis.coords)
            self->can_fit &= ax_dim_is_same(&signal->dims[dim], &fitted->dims[twin]);
    }
    for (size_t i = 0; sources && has_same_names && i < signal->width; i++)
        self->sources = sources[i] != i ? sources : self->sources;
    return ax_status_of(stage);
}

static ax_status configure(ax_stage *stage, const void *options, void *memory, const ax_layout *const in[])
{
    const settings *given = options;
    instance *self = memory;
    self->given = given;
    self->layout = in[0];
    ax_mark_chunk_sensitive(stage);
    if (!in[0])
        return AX_OK;
    AX_TRY(ax_require_chunk_dim(stage, in[0], given->axis));
    double limit = given->k_samples == AX_UNSET ? INFINITY : (double)given->k_samples,
           warm = (double)given->min_samples;
    if (!isnan(given->window_size)) {
        double gain = ax_require_gain(stage, in[0]);
        AX_TRY(ax_status_of(stage));
        limit = fmin(fmax(ceil(ax_snap_count(given->window_size / gain)), 1), 0x1p40);
        warm = ceil(ax_snap_count(given->min_seconds / gain));
    }
    self->batch_limit = isinf(limit) ? 0 : (size_t)limit;
    self->warm_rows = fmax(fmin(warm, limit), 1);
    ax_fact_number(stage, "k_samples", limit);
    ax_fact_number(stage, "min_samples", self->warm_rows);

    /* What is fitted from the signal itself is recent history. */
    ax_scope_state(stage, given->update_with_signal ? AX_KEEP_WITH_INPUT_0 : AX_KEEP_AS_CALIBRATION);
    self->total.count = ax_channel_state(stage, "count", AX_F64, (ax_per_channel){0});
    self->total.mean = ax_channel_state(stage, "mean", AX_F64, (ax_per_channel){0});
    self->total.squares = ax_channel_state(stage, "squares", AX_F64, (ax_per_channel){0});
    self->batches = ax_channel_queue(stage, "batches", AX_F64, (ax_per_channel){MOMENTS}, self->batch_limit);
    self->removals = ax_counter(stage, "removals", 1, 0, (int64_t)self->batch_limit);
    if (given->update_with_signal)
        ax_reserve(stage, self->batches);
    ax_exclude_lineage(stage, 0, 1);
    ax_set_output(stage, 0, in[0]);
    return in[1] ? match_fitted(stage, self, in[1]) : ax_status_of(stage);
}

static ax_column_moments batch_at(const instance *self, size_t index)
{
    size_t width = self->layout->width;
    double *row = (double *)ax_history_data(self->batches) + index * MOMENTS * width;
    return (ax_column_moments){row, row + width, row + 2 * width};
}

/* Taking batches away leaves rounding behind, most of all after an artefact, so once in each turn of the
 * window the total is summed afresh. */
static ax_status forget_oldest(ax_stage *stage, const instance *self, const ax_combine_kernels *kernels)
{
    size_t width = self->layout->width;
    kernels->pool(self->total, batch_at(self, 0), -1, width);
    ax_history_drop(self->batches, 1);
    if (*self->removals < (int64_t)self->batch_limit) {
        ++*self->removals;
        return AX_OK;
    }
    *self->removals = 0;
    memset(self->total.count, 0, width * sizeof(double));
    memset(self->total.mean, 0, width * sizeof(double));
    memset(self->total.squares, 0, width * sizeof(double));
    for (size_t i = 0; i < ax_history_rows(self->batches); i++)
        kernels->pool(self->total, batch_at(self, i), 1, width);
    return ax_status_of(stage);
}

static ax_status fit(ax_stage *stage, const instance *self, const ax_chunk *in, const bool *use)
{
    const ax_combine_kernels *kernels = ax_combine_kernels_for(ax_simd_of(stage), in->layout->dtype);
    size_t width = self->layout->width;
    if (!memchr(use, true, in->rows))
        return AX_OK;
    AX_TRY(ax_modify(stage, self->total.count, width * sizeof(double)));
    AX_TRY(ax_modify(stage, self->total.mean, width * sizeof(double)));
    AX_TRY(ax_modify(stage, self->total.squares, width * sizeof(double)));
    AX_TRY(ax_modify(stage, self->removals, sizeof *self->removals));
    if (self->batch_limit && ax_history_rows(self->batches) >= self->batch_limit)
        AX_TRY(forget_oldest(stage, self, kernels));
    if (!ax_history_extend(stage, self->batches, 1))
        return ax_status_of(stage);
    ax_column_moments batch = batch_at(self, ax_history_rows(self->batches) - 1);
    kernels->measure(batch, in->data, use, in->rows, width);
    kernels->pool(self->total, batch, 1, width);
    return AX_OK;
}

/* Puts a chunk of the second input in the order of the signal. */
static ax_status conform(ax_stage *stage, const instance *self, ax_chunk *fitted)
{
    const ax_layout *signal = self->layout;
    if (!signal)
        return ax_fail_as(
            stage, AX_FAILED_PRECONDITION, "no_state",
            "cannot fit before it knows the signal; send a chunk of that first, which may be empty");
    if (!self->can_fit)
        return ax_fail_as(stage, AX_INVALID_ARGUMENT, "bad_layout",
                          "what it fits, %s, must have the channels and labels of the signal, %s",
                          ax_layout_summarise(fitted->layout).text, ax_layout_summarise(signal).text);
    size_t size = ax_dtype_size(fitted->layout->dtype), width = signal->width;
    char *ordered = self->sources ? ax_scratch(stage, ax_chunk_elements(fitted), size) : NULL;
    for (size_t i = 0; ordered && i < ax_chunk_elements(fitted); i++)
        memcpy(ordered + i * size,
               (const char *)fitted->data + (i - i % width + self->sources[i % width]) * size, size);
    fitted->data = ordered ? ordered : fitted->data;
    return ax_status_of(stage);
}

static ax_status scale(ax_stage *stage, const instance *self, const ax_chunk *in, bool *calm)
{
    const settings *given = self->given;
    size_t width = self->layout->width;
    double fitted_rows = 0;
    for (size_t i = 0; i < width; i++)
        fitted_rows = self->total.count[i] > fitted_rows ? self->total.count[i] : fitted_rows;
    double *scratch = ax_scratch(stage, width, sizeof *scratch);
    void *out = ax_emit_like(stage, in);
    if (!out)
        return ax_status_of(stage);
    if (fitted_rows > 0)
        ax_combine_kernels_for(ax_simd_of(stage), in->layout->dtype)
            ->standardise(out, calm, in->data, self->total, scratch, given->clip, given->artifact_z_thresh,
                          in->rows, width);
    if (fitted_rows < self->warm_rows)
        memcpy(out, in->data, ax_chunk_bytes(in));
    return AX_OK;
}

static ax_status run(ax_stage *stage, const void *memory, unsigned port, const ax_chunk *in)
{
    const instance *self = memory;
    bool *use = ax_scratch(stage, in->rows, sizeof *use);
    if (!use)
        return ax_status_of(stage);
    memset(use, true, in->rows);
    ax_chunk fitted = *in;
    AX_TRY(port == 0 ? scale(stage, self, in, use) : conform(stage, self, &fitted));
    return self->layout && (port == 1 || self->given->update_with_signal) ? fit(stage, self, &fitted, use)
                                                                          : AX_OK;
}

AX_PROCESSOR(
    rolling_scaler,
    .summary = "Standardises a signal by the mean and deviation of the last chunks that were fitted.",
    .details =
        "Chunks on the second input, such as epochs of rest, are fitted and give no output. The signal "
        "passes unscaled "
        "until enough rows are fitted. The deviation is at least 1e-8. Samples that are not finite are left "
        "out of "
        "the fit and come out as NaN. Its state is count, mean and squares (the sum of squared deviations). "
        "Without update_with_signal, "
        "those are calibration.",
    .chunking = "Always: each fitted chunk is one of the k_samples, and counts only from the next chunk on.",
    .examples = AX_LIST("rolling_scaler(k_samples=5, update_with_signal=true)",
                        "inputs signal, fit; (signal, fit) | rolling_scaler(k_samples=3)"),
    .settings = table, .settings_size = sizeof(settings), .instance_size = sizeof(instance), .inputs = 2,
    .optional_inputs = 1, .state_version = 1, .key = key, .configure = configure, .run = run);
