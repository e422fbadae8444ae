/* Cuts a stream into windows of a fixed length. */
#include "support/along.h"
#include "support/positions.h"

#define MAX_SAMPLES 1e12

enum {
    PAD_FULL,
    PAD_INPUT,
    PAD_SHIFT,
    PAD_NONE,
};

enum {
    ANCHOR_BEGINNING,
    ANCHOR_END,
    ANCHOR_MIDDLE,
};

typedef struct {
    const char *axis, *newaxis;
    double window_dur, window_shift;
    int zero_pad_until, anchor;
    bool batch_windows;
} settings;

typedef struct {
    const settings *options;
    size_t length, shift;    /* in samples; a shift of 0 gives one window for each chunk */
    size_t outer, row_bytes; /* `outer` counts the cells of the dimensions before the chunk dimension */
    double gain, anchor_seconds;
    ax_history *past;
    int64_t *started, *skip, *warned;
} instance;

static const ax_setting table[] = {
    AX_CHUNK_AXIS_SETTING(settings),
    {AX_FIELD(settings, newaxis), .preset = "none",
     .help = "The new chunk dimension, which counts windows; by default win."},
    {AX_FIELD(settings, window_dur), .preset = "none", .min = 1e-9, .max = 1e9, .unit = "s",
     .help = "A window's length, rounded down to samples. With none, data passes through."},
    {AX_FIELD(settings, window_shift), .preset = "none", .min = 1e-9, .max = 1e9, .unit = "s",
     .help = "From one window to the next, rounded down to samples. With none, each chunk gives the window "
             "that ends with it."},
    {AX_FIELD(settings, zero_pad_until), .preset = "full",
     .choices = AX_LIST("full", "input", "shift", "none"),
     .help =
         "Zeros before the stream complete the first window at the end of the first chunk (full, input) or "
         "after one shift (shift); none adds no zeros."},
    {AX_FIELD(settings, anchor), .preset = "beginning", .choices = AX_LIST("beginning", "end", "middle"),
     .live = true, .help = "The point of a window that its stamp gives, and where its own time is 0."},
    {AX_FIELD(settings, batch_windows), .preset = "false",
     .help = "Adds no dimension, but holds samples back until they make up whole windows."},
    {0},
};

static ax_status check(ax_stage *stage, const void *values)
{
    const settings *options = values;
    if (!options->batch_windows)
        return AX_OK;
    if (options->newaxis)
        return ax_fail(stage, "newaxis must be none with batch_windows, which adds no dimension");
    if (!isnan(options->window_dur) && options->window_shift != options->window_dur)
        return ax_fail(stage, "window_shift must equal window_dur (%g s) with batch_windows",
                       options->window_dur);
    if (options->anchor != ANCHOR_BEGINNING)
        return ax_fail(stage, "anchor must be beginning with batch_windows, whose samples keep their times");
    return AX_OK;
}

static ax_status count_samples(ax_stage *stage, const char *setting, double seconds, double gain,
                               size_t *count)
{
    double samples = floor(ax_snap_count(seconds * (1 / gain)));
    if (!(samples >= 1 && samples <= MAX_SAMPLES))
        return ax_fail(stage, "%s is %g s, but at %g Hz it must be from one sample (%g s) to %g s", setting,
                       seconds, 1 / gain, gain, gain * MAX_SAMPLES);
    *count = (size_t)samples;
    return AX_OK;
}

static ax_status set_windowed_output(ax_stage *stage, const instance *self, const ax_layout *in)
{
    ax_layout out = *in;
    ax_dim *inner = &out.dims[in->chunk_dim];
    inner->length = self->length;
    inner->axis.offset = 0 - self->anchor_seconds;
    ax_dim windows = {.name = self->options->newaxis ? self->options->newaxis : "win",
                      .axis = ax_linear_axis(inner->axis.unit, self->gain * (double)self->shift, 0)};
    AX_TRY(ax_add_dim(stage, &out, in->chunk_dim, "newaxis", windows));
    ax_layout_set_chunk_dim(&out, in->chunk_dim);
    return ax_set_moved_output(stage, &out);
}

static double window_operations(const instance *self, const ax_layout *in)
{
    return 4 * (double)self->length * (double)in->width;
}

static ax_status configure(ax_stage *stage, const void *values, void *memory, const ax_layout *const in[])
{
    const settings *options = values;
    instance *self = memory;
    if (isnan(options->window_dur))
        return ax_pass_through(stage);
    AX_TRY(ax_require_chunk_dim(stage, in[0], options->axis));
    self->options = options;
    self->gain = ax_require_gain(stage, in[0]);
    AX_TRY(ax_status_of(stage));
    AX_TRY(count_samples(stage, "window_dur", options->window_dur, self->gain, &self->length));
    if (!isnan(options->window_shift))
        AX_TRY(count_samples(stage, "window_shift", options->window_shift, self->gain, &self->shift));
    if (options->anchor != ANCHOR_BEGINNING)
        self->anchor_seconds = options->window_dur / (options->anchor == ANCHOR_END ? 1 : 2);
    self->outer = options->batch_windows ? 1 : ax_layout_split(in[0], in[0]->chunk_dim).outer;
    self->row_bytes = in[0]->width * ax_dtype_size(in[0]->dtype);

    self->past = ax_channel_history(stage, "past", in[0]->dtype, (ax_per_channel){0}, self->length - 1);
    self->started = ax_counter(stage, "started", 1, 0, 1);
    self->skip = ax_counter(stage, "skip", 1, 0, (int64_t)self->shift);
    self->warned = ax_counter(stage, "warned", 1, 0, 1);
    if (!self->shift || options->zero_pad_until <= PAD_INPUT)
        ax_mark_chunk_sensitive(stage);
    ax_expect_work(stage, window_operations(self, in[0]), self->shift ? (double)self->shift : INFINITY);
    if (options->batch_windows)
        ax_expect_blocks(stage, (double)self->length);
    if (self->outer == 1 && (!self->shift || self->shift == self->length))
        ax_expect_views(stage);
    ax_set_delay(stage, self->gain * (double)(self->length - 1) / 2);
    ax_fact_integer(stage, "window_samples", (int64_t)self->length);
    if (self->shift) {
        ax_fact_integer(stage, "shift_samples", (int64_t)self->shift);
        ax_fact_number(stage, "rate", 1 / (self->gain * (double)self->shift));
    }
    return options->batch_windows ? ax_set_moved_output(stage, in[0])
                                  : set_windowed_output(stage, self, in[0]);
}

static ax_status pad_start(ax_stage *stage, const instance *self, size_t rows)
{
    bool is_short = !self->shift && ax_history_rows(self->past) + rows < self->length;
    if (*self->started && !is_short)
        return AX_OK;
    *self->started = 1;
    ax_history_drop(self->past, SIZE_MAX);
    size_t awaited = rows;
    if (self->shift && self->options->zero_pad_until >= PAD_SHIFT)
        awaited = self->options->zero_pad_until == PAD_SHIFT ? self->shift : self->length;
    return awaited < self->length ? ax_history_push(stage, self->past, NULL, self->length - awaited) : AX_OK;
}

/* Emits `count` windows from the start of the history, whose first row is at `start` seconds. */
static ax_status emit_windows(ax_stage *stage, const instance *self, const ax_chunk *in, size_t count,
                              double start)
{
    AX_TRY(ax_spend(stage, (double)count * window_operations(self, in->layout)));
    const char *past = ax_history_data(self->past);
    ax_chunk windows = {.rows = self->options->batch_windows ? count * self->length : count,
                        .offset = start + self->anchor_seconds,
                        .data = past,
                        .attrs = in->attrs};
    if (self->outer == 1 && (count == 1 || self->shift == self->length))
        return ax_emit_view(stage, 0, &windows) ? AX_OK : ax_status_of(stage);
    ax_emission *out = ax_emit(stage, 0, &windows, windows.rows);
    if (!out)
        return ax_status_of(stage);
    for (size_t i = 0; self->row_bytes && i < count; i++)
        ax_transpose((char *)out->data + i * self->length * self->row_bytes,
                     past + i * self->shift * self->row_bytes, self->length, self->outer,
                     self->row_bytes / self->outer);
    return AX_OK;
}

static ax_status run(ax_stage *stage, const void *memory, unsigned port, const ax_chunk *in)
{
    (void)port;
    const instance *self = memory;
    if (in->row_axis_count && !*self->warned) {
        *self->warned = 1;
        ax_notify(stage, "coordinates_dropped",
                  "the coordinates \"%s\" of each sample are not carried into windows", in->row_axes[0].name);
    }
    AX_TRY(pad_start(stage, self, in->rows));
    size_t skipped = ax_size_min((size_t)*self->skip, in->rows);
    *self->skip -= (int64_t)skipped;
    double start = in->offset + self->gain * ((double)skipped - (double)ax_history_rows(self->past));
    AX_TRY(ax_history_push(stage, self->past, (const char *)in->data + skipped * self->row_bytes,
                           in->rows - skipped));
    size_t held = ax_history_rows(self->past);
    if (held < self->length)
        return AX_OK;
    if (!self->shift) {
        ax_history_drop(self->past, held - self->length);
        return emit_windows(stage, self, in, 1, start + self->gain * (double)(held - self->length));
    }
    size_t count = (held - self->length) / self->shift + 1, advance = count * self->shift;
    AX_TRY(emit_windows(stage, self, in, count, start));
    ax_history_drop(self->past, advance);
    *self->skip = advance > held ? (int64_t)(advance - held) : 0;
    return AX_OK;
}

static ax_status finish(ax_stage *stage, const void *memory)
{
    const instance *self = memory;
    size_t held = ax_history_rows(self->past), overlap = ax_size_excess(self->length, self->shift);
    /* A window leaves the overlap behind, so with less there has been none. */
    size_t unused = held >= overlap ? held - overlap : held;
    if (self->shift && unused) {
        ax_notify(stage, "rows_dropped", "the last %zu rows make no whole window, and are left out", unused);
        ax_notice_number(stage, "rows", (double)unused);
    }
    return ax_status_of(stage);
}

AX_PROCESSOR(
    window, .summary = "Cuts the stream into windows, which may overlap.",
    .details = "(time, ch) becomes (win, time, ch), and win becomes the chunk dimension. Its gain is the "
               "shift in whole samples, or 0 with no shift. Stamps follow each chunk's offset. "
               "Coordinates of single samples are dropped, with a notice.",
    .chunking = "unless there is a window_shift and zero_pad_until is shift or none",
    .examples =
        AX_LIST("window(window_dur=0.05, window_shift=0.01, zero_pad_until=shift)",
                "window(window_dur=0.008, window_shift=0.021, zero_pad_until=none, anchor=end)",
                "window(window_dur=0.02)", "window(window_dur=0.03, window_shift=0.02)",
                "window(window_dur=0.01, window_shift=0.01, zero_pad_until=none, batch_windows=true)"),
    .settings = table, .settings_size = sizeof(settings), .instance_size = sizeof(instance),
    .takes = {AX_TAKES_ANY}, .state_version = 1, .check = check, .configure = configure, .run = run,
    .finish = finish);
