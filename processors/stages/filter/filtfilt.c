/* SciPy's sosfiltfilt of a whole recording, computed on a stream.
 *
 * The forward pass is exact. The backward pass gives one block of rows at a time, and starts far enough
 * beyond the block to have forgotten how it started. Blocks are counted from the stream's first row, so the
 * cuts between chunks do not matter. */
#include <string.h>

#include "stages/filter/cascade.h"
#include "support/delay_line.h"

enum {
    MOST_SETTLING_ROWS = 1 << 24,
    IMPULSE_PIECES = 1024,
    COMFORTABLE_BLOCK_ROWS = 4096,
    CHUNK_ROOM_ROWS = 8192, /* so that a chunk usually fits beside the rows that are held */
};

/* The backward pass's error follows the size of its input, which may be this many times that of its output.
 */
#define HEADROOM 100

typedef struct {
    int64_t order;
    double cuton, cutoff, accuracy;
} settings;

typedef struct {
    ax_cascade cascade;
    ax_cascade wide; /* the same sections and memory, for rows of float64 */
    ax_dtype dtype;
    size_t edge;          /* rows by which the recording is extended at each end */
    size_t settle, block; /* rows in which the backward pass settles, and that it then gives */
    ax_history *recent;   /* the newest edge + 1 rows of input; until it is full, nothing is filtered */
    ax_history *held;     /* the forward pass's output, from the start of the next block */
    int64_t *warned;      /* of coordinates that are dropped */
} instance;

static const ax_setting table[] = {
    {AX_FIELD(settings, order), .preset = "4", .min = 1, .max = AX_MAX_IIR_ORDER,
     .help = "The order of each pass, which a band-pass or band-stop doubles."},
    AX_CORNER_SETTINGS(settings),
    {AX_FIELD(settings, accuracy), .preset = "1e-5", .min = 1e-12, .max = 0.1,
     .help = "The largest error, as a fraction of the output's RMS. A larger one shortens the delay."},
    {0},
};

static ax_status check(ax_stage *stage, const void *options)
{
    const settings *given = options;
    if (isnan(given->cuton) && isnan(given->cutoff))
        return ax_fail(stage, "needs cuton for a high-pass, cutoff for a low-pass, or both");
    return AX_OK;
}

/* SciPy's default padlen. */
static size_t edge_rows(const ax_cascade *cascade)
{
    size_t short_numerators = 0, short_denominators = 0;
    for (size_t i = 0; i < cascade->count; i++) {
        short_numerators += cascade->sections[i].b2 == 0;
        short_denominators += cascade->sections[i].a2 == 0;
    }
    return 3 * (2 * cascade->count + 1 - ax_size_min(short_numerators, short_denominators));
}

/* The rows in which the slowest pole decays by a factor of e. */
static double time_constant(const ax_cascade *cascade)
{
    double radius = 0;
    for (const ax_section *each = cascade->sections; each < cascade->sections + cascade->count; each++) {
        double discriminant = each->a1 * each->a1 - 4 * each->a2;
        radius = fmax(radius, discriminant < 0 ? sqrt(each->a2) : (fabs(each->a1) + sqrt(discriminant)) / 2);
    }
    return -1 / log(radius);
}

/* Finds after how many rows the rest of the impulse response sums, in size, to less than `tail`. */
static ax_status find_settling_rows(ax_stage *stage, const ax_cascade *cascade, double tail, size_t *rows)
{
    double expected = time_constant(cascade) * -log(tail);
    if (!(expected >= 0 && expected < MOST_SETTLING_ROWS))
        return ax_fail(stage,
                       "the filter needs about %.3g rows to settle, but %d can be held; downsample first",
                       expected, MOST_SETTLING_ROWS);
    size_t piece = (size_t)(2 * expected) / IMPULSE_PIECES + 1;
    double sums[IMPULSE_PIECES] = {0}, memory[2 * AX_MAX_IIR_ORDER] = {0};
    double *impulse = ax_scratch(stage, piece, 2 * sizeof *impulse);
    AX_TRY(ax_spend(stage, 40.0 * (double)(IMPULSE_PIECES * piece * cascade->count)));
    double *response = impulse + piece;
    memset(impulse, 0, piece * sizeof *impulse);
    for (size_t i = 0; i < IMPULSE_PIECES; i++) {
        impulse[0] = i == 0;
        /* The baseline kernel, so that every instruction set holds back the same rows. */
        ax_iir_kernels_for(AX_SIMD_BASELINE, AX_F64)
            ->sections(cascade->sections, cascade->count, memory,
                       &(ax_iir_rows){response, impulse, piece, 1, 1, 1});
        for (size_t row = 0; row < piece; row++)
            sums[i] += fabs(response[row]);
    }
    size_t pieces = IMPULSE_PIECES;
    while (pieces > 1 && sums[pieces - 1] < tail)
        tail -= sums[--pieces];
    *rows = pieces * piece;
    return AX_OK;
}

/* Each block costs a settling pass, so long blocks are fast, and short ones save delay and memory. The choice
 * must not depend on the number of channels, or adding one would change the others' bits. */
static size_t choose_block(size_t settle)
{
    return ax_size_max(ax_size_min(3 * settle, COMFORTABLE_BLOCK_ROWS), settle / 3);
}

static ax_status configure(ax_stage *stage, const void *options, void *memory, const ax_layout *const in[])
{
    const settings *given = options;
    instance *self = memory;
    double rate = ax_filter_rate(stage, in[0], NULL);
    AX_TRY(ax_status_of(stage));
    AX_TRY(ax_cascade_butterworth(stage, &self->cascade, in[0], (size_t)given->order, given->cuton,
                                  given->cutoff, true));
    self->wide = self->cascade;
    self->wide.kernels = ax_iir_kernels_for(ax_simd_of(stage), AX_F64);
    self->wide.sample_size = sizeof(double);
    self->dtype = in[0]->dtype;
    self->edge = edge_rows(&self->cascade);
    AX_TRY(find_settling_rows(stage, &self->cascade, given->accuracy / HEADROOM, &self->settle));
    self->settle = ax_size_max(self->settle, self->edge + 1);
    self->block = choose_block(self->settle);
    size_t most_held = self->block + self->settle - 1;
    self->recent = ax_channel_history(stage, "recent", self->dtype,
                                      (ax_per_channel){.starts_as_first_row = true}, self->edge + 1);
    self->held = ax_channel_history(stage, "held", self->dtype, (ax_per_channel){0},
                                    most_held + ax_size_min(most_held, CHUNK_ROOM_ROWS));
    self->warned = ax_counter(stage, "warned", 1, 0, 1);
    ax_mark_bookkeeping(stage, self->recent);
    ax_fact_integer(stage, "held_rows", (int64_t)most_held);
    ax_fact_integer(stage, "block_rows", (int64_t)self->block);
    ax_fact_integer(stage, "passes", 2);
    ax_fact_number(stage, "settling_time", (double)self->settle / rate);
    ax_mark_holding_back(stage);
    ax_expect_blocks(stage, (double)self->block);
    ax_expect_work(stage, ax_cascade_operations(&self->cascade, self->settle + self->block),
                   (double)self->block);
    ax_set_delay(stage, (double)most_held / rate);
    return ax_status_of(stage);
}

static size_t row_bytes(const instance *self)
{
    return self->cascade.width * self->cascade.sample_size;
}

/* Continues the forward pass through an extension of the recording: the recent rows, turned half a circle
 * about the first of them or about the last. Returns the result, one row fewer than those, or NULL. */
static const double *filter_extension(ax_stage *stage, const instance *self, bool at_end)
{
    size_t width = self->cascade.width, rows = ax_history_rows(self->recent) - 1;
    double *recent = ax_scratch(stage, 3 * rows + 1, width * sizeof *recent);
    if (!recent)
        return NULL;
    double *extension = recent + (rows + 1) * width, *filtered = extension + rows * width;
    ax_dtype_convert(AX_F64, recent, self->dtype, ax_history_data(self->recent), (rows + 1) * width);
    const double *pivot = at_end ? recent + rows * width : recent;
    for (size_t row = 0; row < rows; row++) {
        const double *mirrored = recent + (rows - row - at_end) * width;
        for (size_t i = 0; i < width; i++)
            extension[row * width + i] = 2 * pivot[i] - mirrored[i];
    }
    return rows == 0 || ax_cascade_apply(stage, &self->wide, filtered, extension, rows) == AX_OK ? filtered
                                                                                                 : NULL;
}

/* Filters the extension at the start, and the rows that have waited for it. */
static ax_status begin(ax_stage *stage, const instance *self)
{
    if (!filter_extension(stage, self, false))
        return ax_status_of(stage);
    size_t rows = ax_history_rows(self->recent);
    void *out = ax_history_extend(stage, self->held, rows);
    return out ? ax_cascade_apply(stage, &self->cascade, out, ax_history_data(self->recent), rows)
               : ax_status_of(stage);
}

/* Memory for the backward pass, and behind it one row of float64 for output that is thrown away. */
static double *backward_memory(ax_stage *stage, const instance *self)
{
    return ax_scratch(stage, 2 * self->cascade.count + 1, self->cascade.width * sizeof(double));
}

/* Starts a backward pass at the last of `rows` rows, and takes it to their first. */
static ax_status settle_backward(ax_stage *stage, const ax_cascade *cascade, double *memory, const char *in,
                                 size_t rows)
{
    size_t width = cascade->width;
    return ax_cascade_filter(stage, cascade, memory, true,
                             (ax_iir_rows){memory + 2 * cascade->count * width,
                                           in + (rows - 1) * width * cascade->sample_size, rows, width, 0,
                                           -(ptrdiff_t)width});
}

/* Takes the backward pass on through the oldest `rows` that are held, and lets go of those. */
static ax_status release_backward(ax_stage *stage, const instance *self, double *memory, char *out,
                                  size_t rows)
{
    const ax_cascade *cascade = &self->cascade;
    size_t last = (rows - 1) * row_bytes(self);
    ptrdiff_t back = -(ptrdiff_t)cascade->width;
    const char *held = ax_history_data(self->held);
    AX_TRY(ax_cascade_filter(stage, cascade, memory, false,
                             (ax_iir_rows){out + last, held + last, rows, cascade->width, back, back}));
    ax_history_drop(self->held, rows);
    return AX_OK;
}

static ax_status emit_blocks(ax_stage *stage, const instance *self, const ax_chunk *in)
{
    size_t held = ax_history_rows(self->held);
    size_t blocks = held < self->settle ? 0 : (held - self->settle) / self->block;
    if (blocks == 0)
        return AX_OK;
    ax_emission *out = ax_emit_late(stage, in, held, blocks * self->block);
    double *memory = backward_memory(stage, self);
    AX_TRY(ax_status_of(stage));
    size_t block_bytes = self->block * row_bytes(self);
    for (size_t i = 0; i < blocks; i++) {
        const char *beyond = (const char *)ax_history_data(self->held) + block_bytes;
        AX_TRY(settle_backward(stage, &self->cascade, memory, beyond, self->settle));
        AX_TRY(release_backward(stage, self, memory, (char *)out->data + i * block_bytes, self->block));
    }
    return AX_OK;
}

/* The rows of a chunk from `first` to before `end`. */
static ax_chunk rows_between(const ax_chunk *in, size_t first, size_t end)
{
    size_t skipped = first * in->layout->width * ax_dtype_size(in->layout->dtype);
    return (ax_chunk){in->layout, end - first, .data = (const char *)in->data + skipped};
}

static ax_status remember(ax_stage *stage, const instance *self, ax_chunk rows)
{
    void *added = ax_history_extend(stage, self->recent, rows.rows);
    if (added)
        ax_dtype_convert(self->dtype, added, rows.layout->dtype, rows.data, ax_chunk_elements(&rows));
    return ax_status_of(stage);
}

static ax_status filter_forward(ax_stage *stage, const instance *self, ax_chunk rows)
{
    void *out = ax_history_extend(stage, self->held, rows.rows);
    return out && rows.rows ? ax_cascade_take(stage, &self->cascade, out, &rows) : ax_status_of(stage);
}

static ax_status run(ax_stage *stage, const void *memory, unsigned port, const ax_chunk *in)
{
    (void)port;
    const instance *self = memory;
    ax_warn_of_row_axes(stage, in, self->warned);
    size_t lacking = self->edge + 1 - ax_history_rows(self->recent), taken = ax_size_min(lacking, in->rows);
    AX_TRY(remember(stage, self, rows_between(in, 0, taken)));
    if (taken < lacking)
        return AX_OK;
    if (lacking > 0)
        AX_TRY(begin(stage, self));
    AX_TRY(filter_forward(stage, self, rows_between(in, taken, in->rows)));
    size_t newest = ax_size_min(in->rows - taken, self->edge + 1);
    AX_TRY(remember(stage, self, rows_between(in, in->rows - newest, in->rows)));
    return emit_blocks(stage, self, in);
}

static ax_status finish(ax_stage *stage, const void *memory)
{
    const instance *self = memory;
    size_t recent = ax_history_rows(self->recent);
    if (recent > 0 && recent <= self->edge)
        AX_TRY(begin(stage, self));
    size_t held = ax_history_rows(self->held);
    if (recent == 0 || held == 0)
        return AX_OK;
    const double *extension = filter_extension(stage, self, true);
    ax_chunk end = ax_end_of_input(stage);
    ax_emission *out = ax_emit_late(stage, &end, held, held);
    double *backward = backward_memory(stage, self);
    AX_TRY(ax_status_of(stage));
    if (recent > 1)
        AX_TRY(settle_backward(stage, &self->wide, backward, (const char *)extension, recent - 1));
    else
        AX_TRY(settle_backward(stage, &self->cascade, backward, ax_history_data(self->held), 1));
    return release_backward(stage, self, backward, out->data, held);
}

AX_PROCESSOR(
    filtfilt,
    .summary = "Filters forward and backward with a Butterworth design, as SciPy's sosfiltfilt does.",
    .details =
        "Its output equals that of scipy.signal.sosfiltfilt on the whole recording, ends included, within "
        "`accuracy`. The gain is -6 dB at each corner, and no phase is shifted. Rows come out late, in "
        "blocks, "
        "with their own stamps, and the last ones at the finish. The stated delay is the longest wait: at "
        "order 4, about 11 s for a corner at 1 Hz, and 0.1 s for one at 300 Hz. The rows that wait take "
        "memory, so downsample before a very low corner. In a closed loop, use `butterworth_filter`. Unlike "
        "in SciPy, a sample that is not finite spoils only itself: it comes out as NaN, and both passes "
        "start "
        "again around it. A recording that SciPy refuses as too short is extended by as many rows as it has. "
        "Per-sample coordinates are dropped.",
    .keywords = AX_LIST("sosfiltfilt", "zerophase"),
    .examples = AX_LIST("filtfilt(order=4, cuton=100)",
                        "filtfilt(order=3, cuton=60, cutoff=200, accuracy=0.001)",
                        "filtfilt(order=1, cutoff=250)"),
    .settings = table, .settings_size = sizeof(settings), .instance_size = sizeof(instance),
    .state_version = 1, .check = check, .configure = configure, .run = run, .finish = finish);
