/* Interpolates a signal linearly, at a fixed rate or at the times of a second input. */
#include <string.h>

#include "numerics/kernels/combine.h"
#include "stages/combine/resampling.h"

typedef struct {
    const char *axis;
    double resample_rate, max_chunk_delay, buffer_duration;
    ax_value fill_value;
    bool output_reference;
    int64_t reference_reset_after_chunks;
    int on_overflow;
} settings;

/* The elements of the state "clock". */
enum {
    HAS_TIME, /* 0, 1, or WENT_BACK */
    TIME,
    ROWS_DONE,
    STALE_CHUNKS,
    CLOCK_SIZE
};

/* The reference's clock has restarted, and the signal's has not followed. */
#define WENT_BACK 2.0

typedef struct {
    const settings *given;
    ax_backlog signal, reference;
    double step;   /* of the output, at a fixed rate; otherwise 0 */
    double *clock; /* TIME is the output's first time at a fixed rate, and else the newest reference time */
} instance;

static const ax_setting table[] = {
    {AX_FIELD(settings, axis), .preset = "none",
     .help = "Deprecated. If given, it must be the chunk dimension."},
    {AX_FIELD(settings, resample_rate), .preset = "none", .min = 1e-9, .max = 1e12, .unit = "Hz",
     .help = "The output's rate. With none, the second input gives the times."},
    AX_RESAMPLING_SETTINGS(settings),
    {AX_FIELD(settings, output_reference), .preset = "false",
     .help = "The second output gives the reference's rows at those times."},
    {0},
};

static bool fills_with(const settings *given, const char *word)
{
    return ax_value_text(&given->fill_value) && strcmp(given->fill_value.text, word) == 0;
}

static ax_status check(ax_stage *stage, const void *options)
{
    const settings *given = options;
    double number;
    if (isnan(given->resample_rate) != (ax_connected_inputs(stage) == 2))
        return ax_fail(stage,
                       "needs either resample_rate or a second input, as in: (signal, reference) | resample");
    if (given->output_reference && !isnan(given->resample_rate))
        return ax_fail(stage, "output_reference=true needs a second input in place of resample_rate");
    if (!fills_with(given, "extrapolate") && !fills_with(given, "last") && !fills_with(given, "nan") &&
        !ax_value_number(&given->fill_value, &number))
        return ax_fail(stage, "fill_value=%s must be extrapolate, last, nan or a number",
                       ax_value_summarise(&given->fill_value).text);
    return AX_OK;
}

/* For a row of output. */
static double row_operations(const instance *self)
{
    return (double)self->signal.layout->width + 64;
}

static ax_status configure(ax_stage *stage, const void *options, void *memory, const ax_layout *const in[])
{
    const settings *given = options;
    instance *self = memory;
    self->given = given;
    self->step = isnan(given->resample_rate) ? 0 : 1 / given->resample_rate;
    for (unsigned port = 0; port < AX_MAX_PORTS; port++) {
        if (in[port])
            AX_TRY(ax_require_chunk_dim(stage, in[port], given->axis));
    }
    AX_TRY(ax_backlog_open(stage, &self->signal, 0, in[0], given->buffer_duration, false));
    AX_TRY(
        ax_backlog_open(stage, &self->reference, 1, in[1], given->buffer_duration, !given->output_reference));
    ax_scope_state(stage, self->step > 0 ? AX_KEEP_WITH_INPUT_0 : AX_KEEP_WITH_INPUT_1);
    self->clock = ax_state(stage, "clock", AX_F64, CLOCK_SIZE);
    ax_mark_chunk_sensitive(stage);
    ax_exclude_lineage(stage, 0, 1);
    ax_exclude_lineage(stage, 1, 0);
    if (in[1] && given->output_reference)
        ax_set_output(stage, 1, in[1]);
    if (in[0] && (in[1] || self->step > 0)) {
        ax_layout draft = *in[0];
        draft.dims[draft.chunk_dim].axis =
            in[1] ? in[1]->dims[in[1]->chunk_dim].axis : ax_linear_axis("s", self->step, 0);
        ax_fact_number(stage, "rate", 1 / ax_layout_gain(&draft));
        ax_set_output(stage, 0, &draft);
        /* Each row of output has a time, a source and a weight. */
        double rows = ax_layout_gain(&draft) > 0 ? ceil(ax_layout_gain(in[0]) / ax_layout_gain(&draft)) : 1;
        ax_expect_scratch(stage, 0, 3 * sizeof(double) * (size_t)fmin(fmax(rows, 1), 0x1p40));
        if (self->step > 0 && self->signal.gain > 0)
            ax_expect_work(stage, row_operations(self), self->step / self->signal.gain);
    }
    return ax_status_of(stage);
}

static const double *rising_stamps(ax_stage *stage, const ax_backlog *backlog, const ax_chunk *in)
{
    const double *stamps = ax_backlog_stamps(stage, backlog, in);
    for (size_t i = 0; stamps && i < in->rows; i++) {
        if (!isfinite(stamps[i]) || (i > 0 && stamps[i] <= stamps[i - 1])) {
            ax_fail_as(stage, AX_INVALID_ARGUMENT, "bad_layout",
                       "needs a rising time for each row, and row %zu of its %s has none", i,
                       backlog->port ? "reference" : "signal");
            return NULL;
        }
    }
    return stamps;
}

/* How many of the rising stamps are not after `time`. */
static size_t count_until(const double *stamps, size_t count, double time)
{
    size_t passed = 0;
    while (passed < count && stamps[passed] <= time)
        passed++;
    return passed;
}

static ax_status take_signal(ax_stage *stage, const instance *self, ax_rows *signal, const ax_chunk *in)
{
    const double *stamps = rising_stamps(stage, &self->signal, in);
    if (!stamps)
        return ax_status_of(stage);
    double newest = signal->count ? signal->stamps[signal->count - 1] : -INFINITY;
    if (signal->count && !(fabs(stamps[0] - newest - self->signal.gain) <=
                           self->given->buffer_duration + ax_time_slack(newest, self->signal.gain))) {
        ax_notify(stage, "clock_restarted",
                  "the signal's clock jumped from %.12g s to %.12g s; it goes on from there", newest,
                  stamps[0]);
        ax_rows_skip(signal, signal->count);
        newest = -INFINITY;
        self->clock[HAS_TIME] = self->clock[HAS_TIME] != 0;
    }
    if (self->step > 0 && signal->count == 0) {
        self->clock[TIME] = stamps[0];
        self->clock[ROWS_DONE] = 0;
    }
    size_t stale = count_until(stamps, in->rows, newest + ax_time_slack(stamps[0], self->signal.gain));
    if (stale)
        ax_notify(
            stage, "rows_dropped",
            "%zu rows of the signal were dropped, as they are no later than %.12g s, which it had reached",
            stale, newest);
    return ax_rows_append(stage, signal, in, stamps, stale);
}

static ax_status take_reference(ax_stage *stage, const instance *self, ax_rows *reference, const ax_chunk *in)
{
    double *clock = self->clock;
    const double *stamps = rising_stamps(stage, &self->reference, in);
    if (!stamps)
        return ax_status_of(stage);
    size_t stale = clock[HAS_TIME] != 0 ? count_until(stamps, in->rows, clock[TIME]) : 0;
    int64_t patience = self->given->reference_reset_after_chunks;
    clock[STALE_CHUNKS] = stale == in->rows ? clock[STALE_CHUNKS] + 1 : 0;
    if (patience != AX_UNSET && clock[STALE_CHUNKS] >= (double)patience) {
        ax_notify(stage, "clock_restarted",
                  "the reference's clock went back from %.12g s to %.12g s; it goes on from there, without "
                  "the %zu rows that waited",
                  clock[TIME], stamps[0], reference->count);
        ax_rows_skip(reference, reference->count);
        clock[STALE_CHUNKS] = 0;
        clock[HAS_TIME] = WENT_BACK;
        stale = 0;
    }
    if (stale)
        ax_notify(
            stage, "rows_dropped",
            "%zu rows of the reference were dropped, as they are no later than %.12g s, which it had reached",
            stale, clock[TIME]);
    if (stale < in->rows) {
        clock[HAS_TIME] = fmax(clock[HAS_TIME], 1);
        clock[TIME] = stamps[in->rows - 1];
    }
    return ax_rows_append(stage, reference, in, stamps, stale);
}

/* Fills rows for rising `times`, and passes over the signal's rows that no later time can need. */
static ax_status interpolate(ax_stage *stage, const instance *self, ax_rows *signal, const double *times,
                             size_t count, void *out)
{
    const ax_layout *layout = self->signal.layout;
    size_t *lower = ax_scratch(stage, count, sizeof *lower), row = 0, early = 0;
    double *weights = ax_scratch(stage, count, sizeof *weights);
    if (!lower || !weights)
        return ax_status_of(stage);
    bool extrapolates = fills_with(self->given, "extrapolate");
    for (size_t i = 0; i < count; i++) {
        while (row + 2 < signal->count && signal->stamps[row + 1] <= times[i])
            row++;
        double span = signal->stamps[row + 1] - signal->stamps[row],
               weight = (times[i] - signal->stamps[row]) / span;
        /* Within rounding of a sample is on it. On a Unix clock, any more would be much of a sample. */
        double whole = weight > 0.5, rounding = ax_time_slack(times[i], 0) / (2 * span);
        weight = fabs(weight - whole) <= rounding ? whole : weight;
        early += weight < 0;
        lower[i] = row;
        weights[i] = weight < 0 && !extrapolates ? 0 : weight;
    }
    size_t parts = ax_dtype_is_complex(layout->dtype) ? 2 : 1, size = ax_dtype_size(layout->dtype);
    ax_combine_kernels_for(ax_simd_of(stage), layout->dtype)
        ->interpolate(out, signal->data, lower, weights, count, layout->width * parts);
    double fill = NAN;
    if (ax_value_number(&self->given->fill_value, &fill) || fills_with(self->given, "nan")) {
        for (size_t i = 0; i < early * layout->width; i++)
            ax_dtype_convert(layout->dtype, (char *)out + i * size, AX_F64, &fill, 1);
    }
    ax_rows_skip(signal, row);
    return AX_OK;
}

static double reach_of(const ax_rows *signal)
{
    double newest = signal->stamps[signal->count - 1];
    return newest + ax_time_slack(newest, signal->backlog->gain);
}

static ax_status emit_at_rate(ax_stage *stage, const instance *self, ax_rows *signal, const ax_chunk *in)
{
    double start = self->clock[TIME], done = self->clock[ROWS_DONE];
    double due = floor((reach_of(signal) - start) / self->step) + 1 - done;
    if (due >= 1) {
        AX_TRY(ax_spend(stage, due * row_operations(self)));
        size_t count = (size_t)fmin(due, 0x1p50);
        double *times = ax_scratch(stage, count, sizeof *times);
        ax_emission *out = ax_emit(stage, 0, in, count);
        if (!times || !out)
            return ax_status_of(stage);
        for (size_t i = 0; i < count; i++)
            times[i] = start + (done + (double)i) * self->step;
        out->chunk.offset = start + done * self->step;
        self->clock[ROWS_DONE] += due;
        AX_TRY(interpolate(stage, self, signal, times, count, out->data));
    }
    ax_rows_skip(signal, signal->count - 2);
    return AX_OK;
}

static ax_status emit_at_reference(ax_stage *stage, const instance *self, ax_rows *signal, ax_rows *reference)
{
    size_t lost = count_until(reference->stamps, reference->count,
                              signal->stamps[0] - self->given->buffer_duration - self->signal.gain);
    if (lost && self->clock[HAS_TIME] == WENT_BACK) {
        ax_notify(stage, "rows_before_signal",
                  "%zu rows of the reference lie more than buffer_duration before the signal, and get its "
                  "fill_value",
                  lost);
    } else if (lost) {
        ax_notify(
            stage, "rows_dropped",
            "%zu rows of the reference were dropped, as they lie more than buffer_duration before the signal",
            lost);
        ax_rows_skip(reference, lost);
    } else {
        self->clock[HAS_TIME] = 1;
    }
    for (size_t due = count_until(reference->stamps, reference->count, reach_of(signal)); due > 0;) {
        size_t count = ax_rows_contiguous(reference, due);
        ax_map attrs;
        AX_TRY(ax_spend(stage, (double)count * row_operations(self)));
        AX_TRY(ax_rows_attrs(stage, signal, &attrs));
        ax_emission *out = ax_emit_at(stage, 0, reference, count, attrs);
        if (!out || (self->given->output_reference && !ax_emit_rows(stage, 1, reference, count)))
            return ax_status_of(stage);
        AX_TRY(interpolate(stage, self, signal, reference->stamps, count, out->data));
        ax_rows_skip(reference, count);
        due -= count;
    }
    return AX_OK;
}

static ax_status run(ax_stage *stage, const void *memory, unsigned port, const ax_chunk *in)
{
    const instance *self = memory;
    ax_rows signal = ax_backlog_rows(&self->signal), reference = ax_backlog_rows(&self->reference);
    AX_TRY(port == 0 ? take_signal(stage, self, &signal, in) : take_reference(stage, self, &reference, in));
    if (signal.count >= 2 && self->step > 0)
        AX_TRY(emit_at_rate(stage, self, &signal, in));
    else if (signal.count >= 2 && reference.count > 0)
        AX_TRY(emit_at_reference(stage, self, &signal, &reference));
    AX_TRY(ax_rows_keep(stage, &signal, (ax_overflow)self->given->on_overflow));
    return ax_rows_keep(stage, &reference, (ax_overflow)self->given->on_overflow);
}

static ax_status finish(ax_stage *stage, const void *memory)
{
    ax_backlog_finish(stage, &((const instance *)memory)->reference);
    return ax_status_of(stage);
}

AX_PROCESSOR(
    resample, .summary = "Interpolates a signal linearly, at a fixed rate or at the times of a second input.",
    .details = "There is no anti-alias filter: put a low-pass before it to lower the rate. A row comes out "
               "once the signal "
               "has reached its time. Either input may have irregular times. Rows whose times have already "
               "passed are "
               "dropped with a notice.",
    .chunking = "Only in the last digits, since each row's time is computed from its chunk's offset.",
    .examples = AX_LIST(
        "resample(resample_rate=441)",
        "inputs a, b; slow = b | downsample(factor=3); x, y = (a, slow) | resample(output_reference=true)"),
    .settings = table, .settings_size = sizeof(settings), .instance_size = sizeof(instance), .inputs = 2,
    .optional_inputs = 1, .outputs = 2, .takes = {AX_TAKES_COMPLEX, AX_TAKES_ANY}, .state_version = 1,
    .check = check, .configure = configure, .run = run, .finish = finish);
