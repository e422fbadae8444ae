/* A Butterworth filter run forward and then backward, on a stream. */
#include <string.h>

#include "stages/filter/cascade.h"

enum {
    IMPULSE_ROWS = 10000, /* how far the impulse response is followed */
    LEAST_ROWS_A_SECTION = 6,
};

typedef struct {
    int64_t order;
    double cuton, cutoff, settle_cutoff, max_pad_duration;
    bool wn_hz;
    int coef_type;
    const char *axis;
} settings;

typedef struct {
    ax_cascade cascade;
    size_t pad;       /* the rows in which the backward pass settles */
    ax_history *held; /* the newest of the forward pass's output */
    int64_t *warned;  /* of coordinates that are dropped */
} instance;

static const ax_setting table[] = {
    {AX_FIELD(settings, order), .preset = "0", .min = 0, .max = AX_MAX_IIR_ORDER,
     .help = "The order of each pass, which a band-pass or band-stop doubles. 0 passes data through."},
    AX_CORNER_SETTINGS(settings),
    {AX_FIELD(settings, settle_cutoff), .preset = "0.01", .min = 0, .max = 1,
     .help = "Rows are held back for as long as the impulse response exceeds this fraction of its peak."},
    {AX_FIELD(settings, max_pad_duration), .preset = "none", .min = 0, .max = 1e9, .unit = "s",
     .help = "The longest that rows are held back."},
    AX_WN_HZ_SETTING(settings),
    AX_COEF_TYPE_SETTING(settings),
    AX_AXIS_SETTING(settings),
    {0},
};

/* How many of the first `rows` samples of the impulse response it takes to stay under `fraction` of their
 * peak. */
static size_t settling_rows(ax_stage *stage, const ax_cascade *cascade, size_t rows, double fraction)
{
    size_t doubles = 2 * rows + 2 * cascade->count;
    double *impulse = ax_scratch(stage, doubles, sizeof *impulse);
    if (!impulse || ax_spend(stage, 40.0 * (double)(rows * cascade->count)) != AX_OK)
        return 0;
    double *response = impulse + rows, *memory = response + rows, peak = 0;
    memset(impulse, 0, doubles * sizeof *impulse);
    impulse[0] = 1;
    /* The baseline kernel, so that every instruction set holds back the same rows. */
    ax_iir_kernels_for(AX_SIMD_BASELINE, AX_F64)
        ->sections(cascade->sections, cascade->count, memory,
                   &(ax_iir_rows){response, impulse, rows, 1, 1, 1});
    for (size_t i = 0; i < rows; i++)
        peak = fmax(peak, fabs(response[i]));
    while (rows > 0 && fabs(response[rows - 1]) <= fraction * peak)
        rows--;
    return rows;
}

static size_t choose_pad(ax_stage *stage, const settings *given, const ax_cascade *cascade, double rate)
{
    size_t most = IMPULSE_ROWS, least = LEAST_ROWS_A_SECTION * (((size_t)given->order + 1) / 2);
    if (given->max_pad_duration * rate < IMPULSE_ROWS)
        most = (size_t)ax_snap_count(given->max_pad_duration * rate);
    size_t pad = settling_rows(stage, cascade, most < IMPULSE_ROWS ? most + 1 : most, given->settle_cutoff);
    if (pad == IMPULSE_ROWS)
        ax_notify(stage, "not_settled",
                  "the filter has not settled in the %d rows that can be held back; downsample first",
                  IMPULSE_ROWS);
    pad = pad > least ? pad : least;
    return pad < most ? pad : most;
}

static ax_status configure(ax_stage *stage, const void *options, void *memory, const ax_layout *const in[])
{
    const settings *given = options;
    instance *self = memory;
    bool has_corner = !isnan(given->cuton) || !isnan(given->cutoff);
    if (given->order == 0 || !has_corner)
        return ax_pass_unfiltered(stage, has_corner, "an order");
    double rate = ax_filter_rate(stage, in[0], given->axis);
    if (rate == 0)
        return ax_status_of(stage);
    AX_TRY(ax_cascade_butterworth(stage, &self->cascade, in[0], (size_t)given->order, given->cuton,
                                  given->cutoff, given->wn_hz));
    self->pad = choose_pad(stage, given, &self->cascade, rate);
    self->held = ax_channel_history(stage, "held", in[0]->dtype, (ax_per_channel){0}, self->pad);
    self->warned = ax_counter(stage, "warned", 1, 0, 1);
    ax_fact_integer(stage, "held_rows", (int64_t)self->pad);
    ax_fact_integer(stage, "passes", 2);
    ax_expect_work(stage, ax_cascade_operations(&self->cascade, 1), 1);
    ax_expect_work(stage, ax_cascade_operations(&self->cascade, self->pad), INFINITY);
    ax_mark_holding_back(stage);
    ax_set_delay(stage, (double)self->pad / rate);
    ax_mark_chunk_sensitive(stage);
    ax_notify(
        stage, "not_filtfilt",
        "this gives ezmsg's numbers, which can be far from SciPy's sosfiltfilt; for those, use filtfilt");
    return ax_status_of(stage);
}

/* Runs from the newest of `total` rows to the oldest, and keeps the results for all but the newest `pad`. */
static ax_status run_backward(ax_stage *stage, const instance *self, char *out, size_t total, size_t pad)
{
    const ax_cascade *cascade = &self->cascade;
    size_t row_bytes = cascade->width * cascade->sample_size, rows = total - pad;
    double *memory = ax_scratch(stage, 2 * cascade->count * cascade->width, sizeof *memory);
    void *discarded = ax_scratch(stage, 1, row_bytes);
    if (!discarded || row_bytes == 0)
        return ax_status_of(stage);
    const char *held = ax_history_data(self->held);
    ptrdiff_t back = -(ptrdiff_t)cascade->width;
    ax_iir_rows kept = {
        out + (rows - 1) * row_bytes, held + (rows - 1) * row_bytes, rows, cascade->width, back, back};
    ax_iir_rows settling = {discarded, held + (total - 1) * row_bytes, pad, cascade->width, 0, back};
    if (pad > 0)
        AX_TRY(ax_cascade_filter(stage, cascade, memory, true, settling));
    return ax_cascade_filter(stage, cascade, memory, pad == 0, kept);
}

static ax_status run(ax_stage *stage, const void *memory, unsigned port, const ax_chunk *in)
{
    (void)port;
    const instance *self = memory;
    if (in->row_axis_count > 0 && !*self->warned) {
        ax_notify(stage, "coordinates_dropped",
                  "per-sample coordinates, such as \"%.60s\", do not pass this stage", in->row_axes[0].name);
        *self->warned = 1;
    }
    size_t earlier = ax_history_rows(self->held), total = earlier + in->rows;
    void *forward = ax_history_extend(stage, self->held, in->rows);
    if (!forward)
        return ax_status_of(stage);
    AX_TRY(ax_cascade_take(stage, &self->cascade, forward, in));
    if (total <= self->pad)
        return AX_OK;
    ax_emission *out = ax_emit(stage, 0, in, total - self->pad);
    if (!out)
        return ax_status_of(stage);
    out->chunk.offset = in->offset - (double)earlier * ax_layout_gain(in->layout);
    return run_backward(stage, self, out->data, total, self->pad);
}

static ax_status finish(ax_stage *stage, const void *memory)
{
    const instance *self = memory;
    ax_chunk end = ax_end_of_input(stage);
    size_t rows = ax_history_rows(self->held);
    ax_emission *out = rows ? ax_emit(stage, 0, &end, rows) : NULL;
    if (!out)
        return ax_status_of(stage);
    out->chunk.offset -= (double)rows * ax_layout_gain(end.layout);
    return run_backward(stage, self, out->data, rows, 0);
}

AX_PROCESSOR(
    butterworth_zero_phase,
    .summary = "Runs a Butterworth filter forward and backward, which cancels its phase.",
    .details =
        "It gives ezmsg's numbers, and says so in the notice not_filtfilt. They are not those of SciPy's "
        "sosfiltfilt: a 1 Hz high-pass of drifting noise at 2,048 Hz is off by 48% of the output's RMS. Use "
        "`filtfilt` unless you must match ezmsg. "
        "The gain is the square of one pass's, so -6 dB at each corner. The newest rows are held back "
        "while the backward pass settles in them: 61 for an order 4 high-pass at 250 Hz of 30 kHz, and "
        "never more than 10,000. Output is late by that much, but its stamps are those of its samples. "
        "Per-sample coordinates are dropped. It recovers from NaN as `butterworth_filter` does.",
    .chunking = "The backward pass starts afresh from the end of each chunk, so output varies with the cut. "
                "With a low corner, it does so by far more than `settle_cutoff`.",
    .examples = AX_LIST("butterworth_zero_phase(order=4, cuton=100)",
                        "butterworth_zero_phase(order=3, cuton=30, cutoff=90, max_pad_duration=0.02)",
                        "butterworth_zero_phase(order=2, cutoff=100, max_pad_duration=0)"),
    .settings = table, .settings_size = sizeof(settings), .instance_size = sizeof(instance),
    .takes = {AX_TAKES_COMPLEX}, .state_version = 1, .key = ax_filter_key, .configure = configure, .run = run,
    .finish = finish);
