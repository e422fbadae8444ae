/* The power spectral density by Welch's method, over fixed stretches or over the whole stream. */
#include <string.h>

#include "support/along.h"
#include "support/delay_line.h"
#include "support/periodograms.h"

#define MOST_AVERAGED_ROWS 1e15

enum {
    SPARE_ROWS = 4096
};

typedef struct {
    double window_dur, overlap, average_dur;
    int window;
} settings;

typedef struct {
    ax_periodograms periodograms;
    const ax_layout *layout;
    size_t row_bytes, step;
    size_t stretch;    /* the rows of one average; without average_dur, more than any stream has */
    bool is_endless;   /* so: there is no average_dur */
    ax_history *rows;  /* from the start of the next window */
    int64_t *taken;    /* rows of this stretch so far */
    int64_t *averaged; /* windows in the sums */
    int64_t *warned;   /* of coordinates that are dropped */
    double *sums;
} instance;

static const ax_setting table[] = {
    {AX_FIELD(settings, window_dur), .min = 1e-9, .max = 1e9, .unit = "s",
     .help = "The length of each window. The bins are 1 / window_dur apart."},
    {AX_FIELD(settings, overlap), .preset = "0.5", .min = 0, .max = 0.999,
     .help = "The fraction of a window that the next one shares."},
    {AX_FIELD(settings, average_dur), .preset = "none", .min = 1e-9, .max = 1e9, .unit = "s",
     .help = "The stretch that each spectrum covers. With none, the whole stream gives one, at the finish."},
    {AX_FIELD(settings, window), .preset = "hann", .choices = ax_window_names,
     .help = "The taper, as scipy.signal.get_window gives it."},
    {0},
};

static ax_status check(ax_stage *stage, const void *options)
{
    const settings *given = options;
    if (given->average_dur < given->window_dur)
        return ax_fail(stage, "average_dur=%g must be at least window_dur=%g", given->average_dur,
                       given->window_dur);
    return AX_OK;
}

static ax_status set_output(ax_stage *stage, const instance *self, double rate)
{
    const ax_periodograms *periodograms = &self->periodograms;
    ax_layout out = *self->layout;
    ax_dim time = out.dims[out.chunk_dim];
    double spacing = rate / (double)periodograms->length;
    time.axis.gain *= (double)(self->is_endless ? periodograms->length : self->stretch);
    ax_layout_remove_dim(&out, out.chunk_dim);
    AX_TRY(ax_add_dim(stage, &out, 0, "the chunk dimension", time));
    AX_TRY(ax_add_dim(stage, &out, 1, "the new dimension",
                      (ax_dim){"freq", periodograms->bins, ax_linear_axis("Hz", spacing, 0)}));
    ax_layout_set_chunk_dim(&out, 0);
    ax_set_output(stage, 0, &out);
    ax_fact_integer(stage, "nperseg", (int64_t)periodograms->length);
    ax_fact_integer(stage, "noverlap", (int64_t)(periodograms->length - self->step));
    ax_fact_number(stage, "bin_spacing", spacing);
    if (!self->is_endless)
        ax_set_delay(stage, (double)(self->stretch - 1) / rate);
    return ax_status_of(stage);
}

static double density_operations(const instance *self)
{
    return 8 * (double)self->periodograms.bins * (double)self->layout->width;
}

static ax_status configure(ax_stage *stage, const void *options, void *memory, const ax_layout *const in[])
{
    const settings *given = options;
    instance *self = memory;
    double rate = ax_require_rate(stage, in[0]), length = nearbyint(given->window_dur * rate);
    if (!(length >= 2 && length <= AX_FFT_MAX_LENGTH))
        return ax_fail(stage, "window_dur=%g is %g samples at %g Hz, but must be from 2 to %d",
                       given->window_dur, length, rate, AX_FFT_MAX_LENGTH);
    AX_TRY(ax_periodograms_open(stage, &self->periodograms, in[0], (ax_window)given->window, (size_t)length));
    self->layout = in[0];
    self->row_bytes = ax_size_multiply(in[0]->width, ax_dtype_size(in[0]->dtype));
    self->step = (size_t)fmax(length - floor(length * given->overlap * (1 + 1e-12)), 1);
    self->is_endless = isnan(given->average_dur);
    self->stretch = (size_t)fmin(nearbyint(given->average_dur * rate), MOST_AVERAGED_ROWS);
    /* With room for several windows, the rows seldom have to move. */
    size_t capacity = (size_t)length + ax_size_min(2 * (size_t)length, SPARE_ROWS);
    self->rows = ax_channel_history(stage, "rows", in[0]->dtype, (ax_per_channel){.start = NAN}, capacity);
    self->taken = ax_counter(stage, "taken", 1, 0, (int64_t)self->stretch - 1);
    self->averaged = ax_counter(stage, "averaged", 1, 0, (int64_t)MOST_AVERAGED_ROWS);
    self->warned = ax_counter(stage, "warned", 1, 0, 1);
    ax_copy_on_modify(stage);
    self->sums =
        ax_channel_state(stage, "sums", AX_F64, (ax_per_channel){self->periodograms.bins, .start = NAN});
    size_t windows = (self->stretch - (size_t)length) / self->step + 1;
    ax_expect_work(stage, self->periodograms.operations, (double)self->stretch / (double)windows);
    if (!self->is_endless)
        ax_expect_work(stage, density_operations(self), (double)self->stretch);
    return set_output(stage, self, rate);
}

/* Adds each window that lies within `count` rows, and gives the row at which the next one starts. */
static ax_status add_windows(ax_stage *stage, const instance *self, const void *rows, size_t count,
                             size_t *next)
{
    size_t length = self->periodograms.length,
           windows = count < length ? 0 : (count - length) / self->step + 1;
    *next = windows * self->step;
    if (windows == 0)
        return AX_OK;
    size_t bytes = self->periodograms.bins * self->layout->width * sizeof *self->sums;
    AX_TRY(ax_modify(stage, self->sums, bytes));
    if (*self->averaged == 0)
        memset(self->sums, 0, bytes);
    *self->averaged = (int64_t)fmin((double)*self->averaged + (double)windows, MOST_AVERAGED_ROWS);
    return ax_periodograms_add(stage, &self->periodograms, self->sums, rows, windows, self->step);
}

/* Only the windows that start in an earlier chunk are joined in the history. The rest are read where they
 * lie. */
static ax_status take_rows(ax_stage *stage, const instance *self, const char *rows, size_t count)
{
    size_t held = ax_history_rows(self->rows), start = 0, next;
    if (held > 0) {
        size_t lacking = (held - 1) / self->step * self->step + self->periodograms.length - held;
        AX_TRY(ax_history_push(stage, self->rows, rows, ax_size_min(count, lacking)));
        AX_TRY(add_windows(stage, self, ax_history_data(self->rows), ax_history_rows(self->rows), &next));
        ax_history_drop(self->rows, count <= lacking ? next : ax_history_rows(self->rows));
        if (count <= lacking)
            return AX_OK;
        start = next - held;
    }
    AX_TRY(add_windows(stage, self, rows + start * self->row_bytes, count - start, &next));
    return ax_history_push(stage, self->rows, rows + (start + next) * self->row_bytes, count - start - next);
}

static ax_status write_density(ax_stage *stage, const instance *self, char *out)
{
    size_t width = self->layout->width;
    double *row = ax_scratch(stage, width, sizeof *row);
    AX_TRY(ax_spend(stage, density_operations(self)));
    for (size_t bin = 0; bin < self->periodograms.bins; bin++) {
        double scale = ax_periodograms_density(&self->periodograms, bin) / (double)*self->averaged;
        for (size_t i = 0; i < width; i++) {
            double density = self->sums[bin * width + i] * scale;
            row[i] = isfinite(density) ? density : NAN;
        }
        ax_dtype_convert(self->layout->dtype, out + bin * self->row_bytes, AX_F64, row, width);
    }
    return AX_OK;
}

static ax_status run(ax_stage *stage, const void *memory, unsigned port, const ax_chunk *in)
{
    (void)port;
    const instance *self = memory;
    ax_warn_of_row_axes(stage, in, self->warned);
    size_t waiting = (size_t)*self->taken + in->rows, written = 0;
    ax_emission *out =
        waiting >= self->stretch ? ax_emit_late(stage, in, waiting, waiting / self->stretch) : NULL;
    for (size_t done = 0; done < in->rows;) {
        size_t rows = ax_size_min(in->rows - done, self->stretch - (size_t)*self->taken);
        AX_TRY(take_rows(stage, self, (const char *)in->data + done * self->row_bytes, rows));
        done += rows;
        *self->taken += (int64_t)rows;
        if (!out || (size_t)*self->taken < self->stretch)
            break;
        AX_TRY(write_density(stage, self,
                             (char *)out->data + written++ * self->periodograms.bins * self->row_bytes));
        ax_history_drop(self->rows, ax_history_rows(self->rows));
        *self->taken = *self->averaged = 0;
    }
    return AX_OK;
}

static void report_dropped(ax_stage *stage, size_t rows, const char *setting)
{
    if (rows == 0)
        return;
    ax_notify(stage, "rows_dropped", "the last %zu rows do not fill %s, and are in no spectrum", rows,
              setting);
    ax_notice_number(stage, "rows", (double)rows);
}

static ax_status finish(ax_stage *stage, const void *memory)
{
    const instance *self = memory;
    if (!self->is_endless || *self->averaged == 0) {
        report_dropped(stage, (size_t)*self->taken, self->is_endless ? "window_dur" : "average_dur");
        return ax_status_of(stage);
    }
    size_t held = ax_history_rows(self->rows), shared = self->periodograms.length - self->step;
    report_dropped(stage, ax_size_excess(held, shared), "another window");
    ax_chunk end = ax_end_of_input(stage);
    ax_emission *out = ax_emit_late(stage, &end, (size_t)*self->taken, 1);
    return out ? write_density(stage, self, out->data) : ax_status_of(stage);
}

AX_PROCESSOR(
    welch, .summary = "Gives the power spectral density, as SciPy's welch does.",
    .details =
        "The output is (time, freq, ch): the one-sided density, in the input's unit squared for each hertz, "
        "stamped with the start of its stretch. Each window has its mean taken out. Each stretch is averaged "
        "alone, and a partial one at the finish is dropped with a notice. Use this stage for power that you "
        "report or compare: the integral over a band does not depend on the window, and "
        "`ranged_aggregate(axis=freq, operation=trapezoid)` gives it. `band_power` is for a decoder's "
        "features. A "
        "channel is NaN for a stretch in which it has a sample that is not finite, or in which it joined the "
        "stream.",
    .keywords = AX_LIST("psd", "powerspectrum", "periodogram"),
    .examples = AX_LIST("welch(window_dur=0.064, average_dur=0.25)",
                        "welch(window_dur=0.031, overlap=0.8, average_dur=0.1, window=hamming)"),
    .settings = table, .settings_size = sizeof(settings), .instance_size = sizeof(instance),
    .state_version = 1, .check = check, .configure = configure, .run = run, .finish = finish);
