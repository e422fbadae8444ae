/* Bin m holds the rows from floor(m r) up to floor((m + 1) r), where r is the rows per bin. */
#include "support/bins.h"

#include <string.h>

#include "support/cast.h"
#include "support/elementwise.h"

/* These keep every row number exact in a double, and the bins of a chunk in proportion to it. */
#define MOST_ROWS 0x1p52
#define MOST_ROWS_PER_BIN 1e12
#define FEWEST_ROWS_PER_BIN 1e-3

static ax_status plan_schedule(ax_stage *stage, ax_bins *bins, const ax_layout *in)
{
    double duration = bins->plan.duration;
    bins->row_gain = ax_require_gain(stage, in);
    AX_TRY(ax_status_of(stage));
    double rate = 1 / bins->row_gain;
    double asked = duration * rate;
    double rows = bins->plan.fractional ? ax_snap_count(asked) : fmax(floor(ax_snap_count(asked)), 1);
    if (!(rows >= FEWEST_ROWS_PER_BIN && rows <= MOST_ROWS_PER_BIN))
        return ax_fail(stage,
                       "bin_duration is %g s, or %g samples at %g Hz, but must be from %g to %g samples",
                       duration, asked, rate, FEWEST_ROWS_PER_BIN, MOST_ROWS_PER_BIN);
    if (ax_snap_count(asked) < 1)
        ax_notify(stage, "short_bins", "bin_duration is %g s, less than a sample at %g Hz, so %s", duration,
                  rate, rows < 1 ? "some bins are empty" : "each bin is one sample");
    bins->rows_per_bin = rows;
    bins->bin_gain = bins->plan.fractional && fabs(rows - asked) <= 1e-12 * asked ? duration : rows / rate;
    bins->closed = ax_counter(stage, "closed_bins", 1, 0, (int64_t)(MOST_ROWS / fmax(rows, 1)));
    bins->open_rows = ax_counter(stage, "open_rows", 1, 0, (int64_t)ceil(rows));
    ax_fact_number(stage, "samples_per_bin", rows);
    ax_fact_number(stage, "output_rate", 1 / bins->bin_gain);
    ax_set_delay(stage, bins->bin_gain);
    return ax_status_of(stage);
}

ax_status ax_bins_configure(ax_stage *stage, ax_bins *bins, const ax_bin_plan *plan, const ax_layout *in,
                            ax_layout *draft)
{
    bins->plan = *plan;
    bins->divisor = 1;
    AX_TRY(plan_schedule(stage, bins, in));
    bool streams = true;
    bool only_counts = in->dtype == AX_BOOL;
    bool skips_nan = false;
    for (size_t i = 0; i < plan->operation_count; i++) {
        ax_operation operation = plan->operations[i];
        AX_TRY(ax_operation_check(stage, operation, in->dtype));
        ax_spend_per_row(stage, 100 / bins->rows_per_bin);
        ax_expect_work(stage, ax_reduction_operations(operation, bins->rows_per_bin * (double)in->width),
                       bins->rows_per_bin);
        streams &= ax_operation_streams(operation);
        only_counts &= operation == AX_SUM || operation == AX_MEAN || operation == AX_NON_ZERO;
        skips_nan |= operation == AX_NAN_SUM || operation == AX_NAN_MEAN;
    }
    bins->sample_dtype = only_counts ? AX_BOOL : ax_dtype_for_arithmetic(in->dtype);
    bins->width = ax_size_multiply(in->width, ax_parts_of(in->dtype));
    bins->kernels = ax_fold_kernels_for(ax_simd_of(stage), bins->sample_dtype);
    bins->out_kernels = ax_fold_kernels_for(ax_simd_of(stage), plan->dtype);

    size_t capacity = (size_t)ceil(bins->rows_per_bin);
    const ax_per_channel folds = {plan->operation_count, ax_parts_of(in->dtype)};
    ax_scope_state(stage, AX_KEEP_WITH_LAYOUT);
    bins->incomplete = ax_counter(stage, "incomplete", 1, 0, 1);
    if (streams) {
        bins->folded_rows = ax_counter(stage, "folded_rows", 1, 0, (int64_t)capacity);
        bins->values = ax_channel_state(stage, "values", AX_F64, folds);
        bins->counts = skips_nan ? ax_channel_state(stage, "counts", AX_F64, folds) : NULL;
    } else {
        bins->rows =
            ax_channel_queue(stage, "rows", bins->sample_dtype,
                             (ax_per_channel){.starts_as_first_row = in->dtype != AX_BOOL}, capacity);
        ax_reserve(stage, bins->rows);
    }
    /* A row of float64 for each operation's results, and three for one that is under way. */
    ax_expect_scratch(stage, ax_size_multiply(bins->width, (plan->operation_count + 3) * sizeof(double)), 0);
    *draft = *in;
    draft->dtype = plan->dtype;
    draft->dims[in->chunk_dim].axis.gain = bins->bin_gain;
    return ax_status_of(stage);
}

static double first_row_of(const ax_bins *bins, int64_t bin)
{
    return (double)(int64_t)((double)bin * bins->rows_per_bin);
}

/* How many more rows close a bin that has had `open_rows`. */
static size_t rows_wanted(const ax_bins *bins, int64_t bin, int64_t open_rows)
{
    int64_t wanted = (int64_t)(first_row_of(bins, bin + 1) - first_row_of(bins, bin)) - open_rows;
    return wanted > 0 ? (size_t)wanted : 0;
}

static size_t count_closing(const ax_bins *bins, size_t rows)
{
    size_t count = 0;
    size_t wanted = rows_wanted(bins, *bins->closed, *bins->open_rows);
    for (; wanted <= rows; wanted = rows_wanted(bins, *bins->closed + (int64_t)++count, 0))
        rows -= wanted;
    return count;
}

/* The time of the open bin, by the clock of a chunk that is about to join it. */
static double open_bin_time(const ax_bins *bins, const ax_chunk *in)
{
    double fraction = (double)*bins->closed * bins->rows_per_bin - first_row_of(bins, *bins->closed);
    return in->offset + (fraction - (double)*bins->open_rows) * bins->row_gain;
}

/* The schedule can outlast the rows of the open bin, which belong to one set of channels. */
static void notice_lost_rows(ax_stage *stage, const ax_bins *bins, const ax_chunk *in)
{
    int64_t kept = bins->rows ? (int64_t)ax_history_rows(bins->rows) : *bins->folded_rows;
    if (kept == *bins->open_rows || *bins->incomplete)
        return;
    *bins->incomplete = 1;
    ax_notify(stage, "bin_dropped", "the bin at %.9g s straddles a change of layout, and is left out",
              open_bin_time(bins, in));
    ax_notice_number(stage, "time", open_bin_time(bins, in));
}

static ax_fold_state fold_state(const ax_bins *bins, size_t operation)
{
    size_t at = operation * bins->width;
    return (ax_fold_state){bins->values + at, bins->counts ? bins->counts + at : NULL};
}

static void fold_rows(const ax_bins *bins, const void *data, size_t rows)
{
    for (size_t i = 0; i < bins->plan.operation_count; i++) {
        ax_fold fold = ax_operation_fold(bins->plan.operations[i]);
        const ax_fold_state state = fold_state(bins, i);
        if (*bins->open_rows == 0)
            ax_fold_start(fold, &state, bins->width);
        if (bins->sample_dtype == AX_BOOL)
            bins->kernels->count_flags(state.values, data, rows, bins->width);
        else
            bins->kernels->folds[fold](&state, data, rows, bins->width);
    }
    *bins->folded_rows = *bins->open_rows + (int64_t)rows;
}

/* A channel that joins in the middle of a bin counts as having had no events, or else its first value. */
static ax_status catch_up_newcomers(ax_stage *stage, const ax_bins *bins, const ax_chunk *in,
                                    const void *first_row)
{
    const bool *newcomers = ax_newcomers(stage);
    if (!newcomers || bins->rows || *bins->open_rows == 0)
        return AX_OK;
    size_t width = bins->width, parts = ax_parts_of(in->layout->dtype);
    const ax_fold_state earlier = {ax_scratch(stage, width, sizeof(double)),
                                   ax_scratch(stage, width, sizeof(double))};
    const void *zeros = ax_arena_zeroed(ax_arena_of(stage), width, sizeof(double), ax_error_of(stage));
    AX_TRY(ax_spend(stage,
                    (double)bins->plan.operation_count * (double)*bins->open_rows * (double)(width + 64)));
    for (size_t i = 0; bins->sample_dtype != AX_BOOL && i < bins->plan.operation_count; i++) {
        ax_fold fold = ax_operation_fold(bins->plan.operations[i]);
        const ax_fold_state state = fold_state(bins, i);
        memset(earlier.companions, 0, width * sizeof(double));
        ax_fold_start(fold, &earlier, width);
        for (int64_t row = 0; row < *bins->open_rows; row++)
            bins->kernels->folds[fold](&earlier, in->layout->dtype == AX_BOOL ? zeros : first_row, 1, width);
        for (size_t at = 0; at < width; at++) {
            state.values[at] = newcomers[at / parts] ? earlier.values[at] : state.values[at];
            if (state.companions && newcomers[at / parts])
                state.companions[at] = earlier.companions[at];
        }
    }
    return AX_OK;
}

/* Some rows of a chunk, all in the open bin. */
typedef struct {
    const char *data;
    size_t rows;
    double time;
} piece;

/* Writes a row of results for each operation in turn. */
static ax_status close_bin(ax_stage *stage, const ax_bins *bins, piece last, char *out)
{
    size_t rows = (size_t)*bins->open_rows + last.rows;
    ax_reduced_span stretch = {
        .data = last.data,
        .dtype = ax_dtype_of_part(bins->sample_dtype),
        .shape = {1, rows, bins->width},
        .count = rows,
        .positions = {.origin = last.time - (double)*bins->open_rows * bins->row_gain,
                      .step = bins->row_gain},
    };
    if (!bins->rows) {
        fold_rows(bins, last.data, last.rows);
    } else if (*bins->open_rows > 0) {
        AX_TRY(ax_history_push(stage, bins->rows, last.data, last.rows));
        stretch.data = ax_history_data(bins->rows);
    }
    size_t out_bytes = bins->width * ax_dtype_size(ax_dtype_of_part(bins->plan.dtype));
    for (size_t i = 0; i < bins->plan.operation_count; i++, out += out_bytes) {
        if (bins->rows) {
            AX_TRY(ax_reduce(stage, bins->plan.operations[i], stretch, bins->plan.dtype, out));
            continue;
        }
        const ax_fold_state state = fold_state(bins, i);
        ax_operation_finish(bins->plan.operations[i], bins->kernels, &state, bins->width, rows);
        if (bins->divisor != 1)
            bins->kernels->divide(state.values, bins->width, NULL, bins->divisor, false);
        bins->out_kernels->narrow(out, state.values, bins->width);
    }
    return AX_OK;
}

static void open_next_bin(const ax_bins *bins)
{
    ++*bins->closed;
    *bins->open_rows = 0;
    *bins->incomplete = 0;
    if (bins->rows)
        ax_history_drop(bins->rows, SIZE_MAX);
    else
        *bins->folded_rows = 0;
}

/* Closes `closing` bins, and leaves in `rest` the rows that come after them. */
static ax_status emit_bins(ax_stage *stage, const ax_bins *bins, const ax_chunk *in, size_t closing,
                           piece *rest)
{
    size_t operations = bins->plan.operation_count;
    size_t width = in->layout->width;
    size_t cell_bytes = ax_dtype_size(bins->plan.dtype);
    size_t dropped = (size_t)*bins->incomplete;
    ax_emission *emission = ax_emit(stage, 0, in, closing - dropped);
    char *unmixed = operations > 1 ? ax_scratch(stage, operations * width, cell_bytes) : NULL;
    AX_TRY(ax_status_of(stage));
    emission->chunk.offset = open_bin_time(bins, in) + (double)dropped * bins->bin_gain;
    for (size_t i = 0; i < closing; i++) {
        piece last = {rest->data, rows_wanted(bins, *bins->closed, *bins->open_rows),
                      in->offset + (double)(in->rows - rest->rows) * bins->row_gain};
        if (i >= dropped) {
            char *out = (char *)emission->data + (i - dropped) * operations * width * cell_bytes;
            AX_TRY(close_bin(stage, bins, last, unmixed ? unmixed : out));
            if (unmixed)
                ax_transpose(out, unmixed, operations, width, cell_bytes);
        }
        open_next_bin(bins);
        rest->data += last.rows * width * ax_dtype_size(bins->sample_dtype);
        rest->rows -= last.rows;
    }
    return AX_OK;
}

/* The chunk's data as `sample_dtype`, or NULL on failure. */
static const void *samples_of(ax_stage *stage, const ax_bins *bins, const ax_chunk *in)
{
    if (in->layout->dtype == bins->sample_dtype)
        return in->data;
    size_t count = ax_chunk_elements(in);
    void *samples = ax_scratch(stage, count, ax_dtype_size(bins->sample_dtype));
    if (samples)
        ax_convert(stage, bins->sample_dtype, samples, in->layout->dtype, in->data, count);
    return samples;
}

ax_status ax_bins_run(ax_stage *stage, const void *instance, unsigned port, const ax_chunk *in)
{
    (void)port;
    const ax_bins *bins = instance;
    piece rest = {samples_of(stage, bins, in), in->rows};
    AX_TRY(ax_status_of(stage));
    notice_lost_rows(stage, bins, in);
    AX_TRY(catch_up_newcomers(stage, bins, in, rest.data));
    size_t closing = count_closing(bins, in->rows);
    if (closing > 0)
        AX_TRY(emit_bins(stage, bins, in, closing, &rest));
    if (rest.rows > 0 && !*bins->incomplete) {
        if (bins->rows)
            AX_TRY(ax_history_push(stage, bins->rows, rest.data, rest.rows));
        else
            fold_rows(bins, rest.data, rest.rows);
    }
    *bins->open_rows += (int64_t)rest.rows;
    return AX_OK;
}

ax_status ax_bins_finish(ax_stage *stage, const void *instance)
{
    const ax_bins *bins = instance;
    ax_chunk end = ax_end_of_input(stage);
    if (*bins->open_rows == 0 || *bins->incomplete)
        return AX_OK;
    ax_notify(stage, "bin_dropped",
              "the bin at %.9g s has only %lld rows as the stream ends, and is left out",
              open_bin_time(bins, &end), (long long)*bins->open_rows);
    ax_notice_number(stage, "time", open_bin_time(bins, &end));
    ax_notice_number(stage, "rows", (double)*bins->open_rows);
    return ax_status_of(stage);
}
