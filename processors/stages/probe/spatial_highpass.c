/* Removes what varies slowly along each shank of a probe: the International Brain Laboratory's k-filter. */
#include <string.h>

#include "numerics/design/iir_design.h"
#include "numerics/kernels/destripe.h"
#include "support/delay_line.h"
#include "support/probe.h"

enum {
    MOST_ORDER = 16,
    GAIN_OPERATIONS = 20, /* for each sample */
    MOST_AGC_ROWS = 1 << 24,
    PIECE_ROWS = 8 * AX_DESTRIPE_TILE_ROWS, /* whose gains stay in the cache until they are used */
};

typedef struct {
    int64_t order;
    double cuton;
    int64_t pad;
    double agc_dur;
} settings;

typedef struct {
    const ax_destripe_kernels *kernels;
    ax_delay_line line;
    ax_gain_job gains; /* its period is 0 without gain control */
    int64_t *phase;
    ax_shank_job *shanks;
    size_t shank_count, scratch_bytes;
    double operations; /* for each row */
} instance;

static const ax_setting table[] = {
    {AX_FIELD(settings, order), .preset = "3", .min = 1, .max = MOST_ORDER, .live = true,
     .help = "The order of the Butterworth filter, which runs up the shank and then down."},
    {AX_FIELD(settings, cuton), .preset = "0.01", .min = 1e-4, .max = 0.99, .live = true,
     .help =
         "Its corner, as a fraction of the spatial Nyquist frequency: 0.01 is one cycle in 200 channels."},
    {AX_FIELD(settings, pad), .preset = "60", .min = 0, .max = 1e6, .live = true,
     .help = "How many channels are mirrored at each end of a shank."},
    {AX_FIELD(settings, agc_dur), .preset = "0.1", .nullable = true, .min = 0, .max = 1e6, .unit = "s",
     .help = "The window of the automatic gain control, or none for no such control."},
    {0},
};

/* Channels of equal depth keep the order of the stream if that already runs up the shank, as in
 * SpikeInterface and ibl-neuropixel, and otherwise go by x. */
static const size_t *order_channels(ax_stage *stage, const ax_probe *probe, size_t shank)
{
    size_t *given = ax_derived(stage, probe->shanks[shank + 1] - probe->shanks[shank], sizeof *given),
           count = 0;
    if (ax_spend(stage, 8 * (double)probe->channels) != AX_OK)
        return NULL;
    for (size_t i = 0; i < probe->channels; i++) {
        if (probe->shank_of[i] != shank)
            continue;
        if (count > 0 && probe->y[i] < probe->y[given[count - 1]])
            return probe->by_depth + probe->shanks[shank];
        given[count++] = i;
    }
    return given;
}

static ax_status plan_shanks(ax_stage *stage, instance *self, const settings *given, const ax_probe *probe)
{
    ax_section *sections = ax_derived(stage, AX_MAX_IIR_ORDER, sizeof *sections);
    self->shanks = ax_derived(stage, probe->shank_count, sizeof *self->shanks);
    self->shank_count = probe->shank_count;
    AX_TRY(ax_status_of(stage));
    size_t order = (size_t)given->order;
    size_t section_count =
        ax_design_iir(&(ax_iir_spec){AX_BUTTERWORTH, order, .band = {AX_HIGHPASS, {given->cuton}}}, sections);
    for (size_t i = 0; i < probe->shank_count; i++) {
        size_t count = probe->shanks[i + 1] - probe->shanks[i],
               mirrored = ax_size_min((size_t)given->pad, count);
        self->shanks[i] = (ax_shank_job){
            .width = probe->channels,
            .channels = order_channels(stage, probe, i),
            .count = count,
            .mirrored = mirrored,
            .extended = ax_size_min(3 * (order + 1), count + 2 * mirrored - 1), /* SciPy's default padlen */
            .sections = sections,
            .section_count = section_count,
        };
        self->scratch_bytes = ax_size_max(self->scratch_bytes, ax_shank_scratch(&self->shanks[i]));
        self->operations += (40 + 10 * (double)section_count) * (double)(count + 2 * mirrored + 6 * order);
    }
    ax_fact_integer(stage, "shanks", (int64_t)probe->shank_count);
    return ax_status_of(stage);
}

static ax_status plan_gains(ax_stage *stage, instance *self, size_t period, size_t width)
{
    double *circle = ax_derived(stage, period, 2 * sizeof *circle);
    AX_TRY(ax_spend(stage, 200 * (double)period));
    for (size_t i = 0; i < period; i++) {
        circle[2 * i] = cos(2 * M_PI * (double)i / (double)period);
        circle[2 * i + 1] = sin(2 * M_PI * (double)i / (double)period);
    }
    self->gains = (ax_gain_job){.width = width, .period = period, .circle = circle};
    ax_expect_work(stage, GAIN_OPERATIONS * (double)width, 1);
    self->gains.sums = ax_channel_state(stage, "sums", AX_F64, (ax_per_channel){AX_GAIN_SUMS});
    self->phase = ax_counter(stage, "phase", 1, 0, (int64_t)period - 1);
    return ax_status_of(stage);
}

typedef struct {
    const instance *self;
    ax_gain_job gains; /* which also says where the piece's input is */
    char *out;
} destriped_piece;

static void copy_sums(double *to, const double *from, size_t width, size_t first, size_t end)
{
    for (size_t at = first; at < AX_GAIN_SUMS * width; at += width)
        memcpy(to + at, from + at, (end - first) * sizeof *to);
}

/* On a copy of the sums, since threads that keep writing near each other slow each other down. */
static void follow_gains(const void *job, size_t first, size_t end, void *scratch)
{
    const destriped_piece *piece = job;
    ax_gain_job own = piece->gains;
    own.sums = scratch;
    copy_sums(own.sums, piece->gains.sums, own.width, first, end);
    piece->self->kernels->follow_gains(&own, first, end);
    copy_sums(piece->gains.sums, own.sums, own.width, first, end);
}

static void filter_shanks(const void *job, size_t first, size_t end, void *scratch)
{
    const destriped_piece *piece = job;
    const instance *self = piece->self;
    size_t row_bytes = self->line.row_bytes;
    for (size_t i = 0; i < self->shank_count; i++) {
        ax_shank_job shank = self->shanks[i];
        shank.out = piece->out + first * row_bytes;
        shank.in = (const char *)piece->gains.in + (self->line.lag + first) * row_bytes;
        shank.gains = piece->gains.period ? (const char *)piece->gains.gains + first * row_bytes : NULL;
        shank.rows = end - first;
        self->kernels->filter_shank(&shank, scratch);
    }
}

static ax_status destripe(ax_stage *stage, const void *memory, void *out, const void *in, size_t rows)
{
    const instance *self = memory;
    size_t row_bytes = self->line.row_bytes;
    destriped_piece piece = {self, self->gains};
    ax_gain_job *gains = &piece.gains;
    gains->gains = gains->period ? ax_scratch(stage, ax_size_min(rows, PIECE_ROWS), row_bytes) : NULL;
    AX_TRY(ax_spend(stage, self->operations * AX_DESTRIPE_TILE_ROWS));
    for (size_t done = 0; done < rows; done += gains->rows) {
        piece.out = (char *)out + done * row_bytes;
        gains->in = (const char *)in + done * row_bytes;
        gains->rows = ax_size_min(rows - done, PIECE_ROWS);
        const void *mark = ax_scratch_mark(stage);
        if (gains->period) {
            gains->phase = (size_t)*self->phase;
            ax_work work =
                ax_work_on_channels(gains->width, GAIN_OPERATIONS * (double)(gains->rows * gains->width));
            work.scratch_bytes = AX_GAIN_SUMS * gains->width * sizeof *gains->sums;
            AX_TRY(ax_share(stage, follow_gains, &piece, work));
            *self->phase = (int64_t)((gains->phase + gains->rows) % gains->period);
        }
        AX_TRY(ax_share(stage, filter_shanks, &piece,
                        (ax_work){gains->rows, self->operations * (double)gains->rows,
                                  .step = AX_DESTRIPE_TILE_ROWS, .scratch_bytes = self->scratch_bytes}));
        ax_scratch_release(stage, mark);
    }
    return AX_OK;
}

static ax_status configure(ax_stage *stage, const void *options, void *memory, const ax_layout *const in[])
{
    const settings *given = options;
    instance *self = memory;
    double rate = ax_require_rate(stage, in[0]);
    double reach = isnan(given->agc_dur) ? 0 : nearbyint(given->agc_dur * rate / 2);
    const ax_dim *dim = ax_require_channel_dim(stage, in[0]);
    AX_TRY(ax_status_of(stage));
    if (!(2 * reach <= MOST_AGC_ROWS))
        return ax_fail(stage, "agc_dur=%g is more than %d rows at %g Hz", given->agc_dur, MOST_AGC_ROWS,
                       rate);
    ax_probe probe;
    AX_TRY(ax_read_probe(stage, dim, &probe));
    AX_TRY(plan_shanks(stage, self, given, &probe));
    self->kernels = ax_destripe_kernels_for(ax_simd_of(stage), in[0]->dtype);
    self->line = (ax_delay_line){destripe, .past = 2 * (size_t)reach, .lag = (size_t)reach};
    if (reach > 0)
        AX_TRY(plan_gains(stage, self, self->line.past, probe.channels));
    ax_expect_work(stage, self->operations, 1);
    ax_expect_work(stage, self->operations * AX_DESTRIPE_TILE_ROWS, INFINITY);
    ax_mark_mixing(stage);
    ax_set_output(stage, 0, in[0]);
    return ax_delay_line_open(stage, &self->line, in[0]);
}

static ax_status run(ax_stage *stage, const void *memory, unsigned port, const ax_chunk *in)
{
    (void)port;
    return ax_delay_line_run(stage, &((const instance *)memory)->line, memory, in);
}

static ax_status finish(ax_stage *stage, const void *memory)
{
    return ax_delay_line_finish(stage, &((const instance *)memory)->line, memory);
}

AX_PROCESSOR(
    spatial_highpass, .summary = "Destripes a probe, with a high-pass filter along each shank.",
    .details =
        "A common reference removes what all channels share. This also removes what changes slowly with "
        "depth. It "
        "is kfilt of ibl-neuropixel and highpass_spatial_filter of SpikeInterface, with their defaults. Each "
        "shank's channels are taken in the order of the channel map's y. Before the filter, each channel is "
        "divided "
        "by its mean size over a Hann window of `agc_dur`, so that a loud one does not leak into the rest; "
        "afterwards it is multiplied again. Rows therefore come out agc_dur / 2 late, with their own stamps, "
        "and "
        "the last ones at the finish. High-pass in time and use `phase_shift` first. A sample that is not "
        "finite "
        "counts as 0, and comes out as NaN.",
    .keywords = AX_LIST("destripe", "kfilt", "highpassspatialfilter"),
    .examples =
        AX_LIST("place_channels(pitch=20) | spatial_highpass",
                "place_channels(pitch=20) | spatial_highpass(order=2, cuton=0.2, pad=2, agc_dur=none)"),
    .settings = table, .settings_size = sizeof(settings), .instance_size = sizeof(instance),
    .state_version = 1, .configure = configure, .run = run, .finish = finish);
