/* Gives one event for each spike, on the channel where it stands out most. */
#include <float.h>
#include <stdatomic.h>

#include "numerics/kernels/spikes.h"
#include "support/binding.h"
#include "support/cast.h"
#include "support/channel_list.h"
#include "support/delay_line.h"
#include "support/probe.h"

enum {
    SIGN_NEGATIVE,
    SIGN_POSITIVE,
    SIGN_BOTH,
};

enum {
    MOST_HELD_ROWS = 1 << 24,
    NOISE_OPERATIONS = 40, /* for each sample */
    PIECE_ROWS = 1024,     /* after each of which the work is counted */
};

typedef struct {
    double threshold;
    int sign;
    double radius, exclude_dur;
    ax_numbers noise;
    double noise_dur;
    ax_names channels;
    int on_missing;
} settings;

typedef struct {
    const settings *given;
    const ax_layout *layout; /* the output's, whose dtype the work is done in */
    const ax_spikes_kernels *kernels;
    ax_neighbours neighbours;
    ax_delay_line line;
    double *noise;        /* 0 until it is known, and infinite for a channel that has none */
    ax_history *unjudged; /* rows that wait until the noise is known; NULL if it was given */
    int64_t *present;     /* how many of the newest of those each channel was there for */
    size_t noise_rows;
} instance;

static const ax_setting table[] = {
    {AX_FIELD(settings, threshold), .preset = "5", .min = 1e-6, .max = 1e30, .live = true,
     .help = "The least size of a peak, as a multiple of its channel's noise."},
    {AX_FIELD(settings, sign), .preset = "neg", .choices = AX_LIST("neg", "pos", "both"), .live = true,
     .help = "Which peaks count."},
    {AX_FIELD(settings, radius), .preset = "50", .min = 0, .max = AX_MOST_MICROMETRES, .unit = "um",
     .live = true,
     .help =
         "Channels this near to each other, on one shank, see the same spikes. With 0, each channel stands "
         "alone, and no positions are needed."},
    {AX_FIELD(settings, exclude_dur), .preset = "0.001", .min = 0, .max = 1e6, .unit = "s",
     .help = "Peaks this near in time belong to the same spike."},
    {AX_FIELD(settings, noise), .preset = "none", .min = 1e-30, .max = 1e30, .live = true,
     .help =
         "The noise's standard deviation: one for all channels, or one for each. By default it is measured."},
    {AX_FIELD(settings, noise_dur), .preset = "0.5", .min = 1e-9, .max = 1e6, .unit = "s",
     .help = "How much of the stream's start the noise is measured on."},
    AX_CHANNELS_SETTING(settings),
    AX_ON_MISSING_SETTING(settings),
    {0},
};

static ax_status find_neighbours(ax_stage *stage, instance *self, const ax_dim *dim)
{
    if (self->given->radius > 0 && dim->length > 1) {
        ax_probe probe;
        AX_TRY(ax_read_probe(stage, dim, &probe));
        return ax_find_neighbours(stage, &probe, (ax_ring){-1, self->given->radius}, &self->neighbours);
    }
    ax_neighbour_list *lists = ax_derived(stage, dim->length, sizeof *lists);
    size_t *members = ax_derived(stage, dim->length, sizeof *members);
    AX_TRY(ax_status_of(stage));
    for (size_t i = 0; i < dim->length; i++) {
        members[i] = i;
        lists[i] = (ax_neighbour_list){1, &members[i]};
    }
    self->neighbours = (ax_neighbours){lists, 1};
    return AX_OK;
}

/* For a piece of so many rows, but for comparing the peaks that it has. */
static double search_operations(const instance *self, size_t rows)
{
    return (9 * (double)rows + 2 * (double)(self->line.lag - 1)) * (double)self->layout->width;
}

static ax_status declare_noise(ax_stage *stage, instance *self, double rate)
{
    const size_t least_rows = 8;
    double rows = nearbyint(self->given->noise_dur * rate);
    if (!(rows >= (double)least_rows && rows <= MOST_HELD_ROWS))
        return ax_fail(stage, "noise_dur=%g is %g rows at %g Hz, but must be from %zu to %d",
                       self->given->noise_dur, rows, rate, least_rows, MOST_HELD_ROWS);
    self->noise_rows = (size_t)rows;
    self->unjudged =
        ax_channel_queue(stage, "unjudged", self->layout->dtype, (ax_per_channel){0}, self->noise_rows - 1);
    ax_reserve(stage, self->unjudged);
    double measuring = NOISE_OPERATIONS * rows * (double)self->layout->width;
    if (!ax_model(stage))
        ax_expect_work(stage, measuring + search_operations(self, self->noise_rows), INFINITY);
    self->present = ax_channel_counter(stage, "present", 0, (int64_t)self->noise_rows);
    ax_scope_state(stage, AX_KEEP_AS_CALIBRATION);
    self->noise = ax_channel_state(stage, "noise", AX_F64, (ax_per_channel){0});
    return ax_status_of(stage);
}

/* Fills in the job's three kinds of threshold. */
static ax_status set_thresholds(ax_stage *stage, const instance *self, ax_spike_job *job)
{
    size_t width = job->width;
    double *thresholds = ax_scratch(stage, width, 4 * sizeof *thresholds);
    void *screen = ax_scratch(stage, 2, self->line.row_bytes);
    AX_TRY(ax_status_of(stage));
    double *lowered = thresholds + width, *bounds = lowered + width;
    double least = job->is_int16 ? INT16_MIN : -INFINITY, most = job->is_int16 ? INT16_MAX : INFINITY;
    for (size_t i = 0; i < width; i++) {
        thresholds[i] = self->noise[i] > 0 ? self->noise[i] * self->given->threshold : INFINITY;
        lowered[i] = thresholds[i] * (1 - 2 * FLT_EPSILON);
        double bound = job->is_int16 ? floor(lowered[i] < most ? lowered[i] : most) : lowered[i];
        bounds[i] = job->takes_negative ? -bound : least;
        bounds[width + i] = job->takes_positive ? bound : most;
    }
    ax_dtype_convert(self->layout->dtype, screen, AX_F64, bounds, 2 * width);
    job->thresholds = thresholds;
    job->lowered = lowered;
    job->screen = screen;
    return AX_OK;
}

typedef struct {
    const instance *self;
    ax_spike_job job;
    atomic_size_t *comparisons;
} spike_search;

static void search_rows(const void *shared, size_t first, size_t end, void *scratch)
{
    const spike_search *search = shared;
    ax_spike_job job = search->job;
    job.out = (char *)job.out + first * search->self->line.row_bytes;
    job.in = (const char *)job.in + first * search->self->line.row_bytes;
    job.rows = end - first;
    *search->comparisons += search->self->kernels->find(&job, scratch);
}

static ax_status find_spikes(ax_stage *stage, const void *memory, void *out, const void *in, size_t rows)
{
    const instance *self = memory;
    size_t row_bytes = self->line.row_bytes;
    ax_spike_job job = {.width = self->layout->width,
                        .reach = self->line.lag - 1,
                        .is_int16 = self->layout->dtype == AX_I16,
                        .takes_negative = self->given->sign != SIGN_POSITIVE,
                        .takes_positive = self->given->sign != SIGN_NEGATIVE,
                        .neighbours = &self->neighbours};
    AX_TRY(set_thresholds(stage, self, &job));
    for (size_t done = 0; done < rows; done += job.rows) {
        job.out = (char *)out + done * row_bytes;
        job.in = (const char *)in + (self->line.lag + done) * row_bytes;
        job.rows = ax_size_min(rows - done, PIECE_ROWS);
        size_t marked = job.rows + 2 * job.reach;
        atomic_size_t comparisons = 0;
        AX_TRY(ax_share(stage, search_rows, &(spike_search){self, job, &comparisons},
                        (ax_work){job.rows, search_operations(self, job.rows), .ample = 8 * job.reach,
                                  .scratch_bytes = marked * sizeof(uint64_t)}));
        AX_TRY(ax_spend(stage, 8 * (double)comparisons));
    }
    return AX_OK;
}

static void key(const void *options, unsigned port, const ax_layout *in, ax_state_key *state_key)
{
    const settings *given = options;
    (void)port;
    (void)in;
    ax_bind_each_channel(state_key, given->channels, given->on_missing);
}

static ax_status configure(ax_stage *stage, const void *options, void *memory, const ax_layout *const in[])
{
    const settings *given = options;
    instance *self = memory;
    double rate = ax_require_rate(stage, in[0]), reach = floor(ax_snap_count(given->exclude_dur * rate));
    const ax_dim *dim = ax_require_channel_dim(stage, in[0]);
    AX_TRY(ax_status_of(stage));
    if (!(reach <= MOST_HELD_ROWS))
        return ax_fail(stage, "exclude_dur=%g is more than %d rows at %g Hz", given->exclude_dur,
                       MOST_HELD_ROWS, rate);
    if (ax_dtype_is_complex(in[0]->dtype))
        return ax_fail(stage, "needs real data, but its input is complex");
    /* Converting a probe's own int16 would take as long as all the rest. */
    ax_layout out = *in[0];
    out.dtype = out.dtype == AX_I16 ? AX_I16 : ax_dtype_for_arithmetic(out.dtype);
    *self = (instance){given, ax_set_sparse_output(stage, 0, &out),
                       ax_spikes_kernels_for(ax_simd_of(stage), out.dtype)};
    AX_TRY(find_neighbours(stage, self, dim));
    /* A rival at the edge of the reach needs one more row to show that it is a peak. */
    self->line = (ax_delay_line){find_spikes, .past = 2 * (size_t)reach + 2, .lag = (size_t)reach + 1};
    AX_TRY(ax_delay_line_open(stage, &self->line, &out));
    ax_expect_work(stage, search_operations(self, PIECE_ROWS) / PIECE_ROWS, 1);
    if (!given->noise.values)
        return declare_noise(stage, self, rate);
    self->noise = ax_channel_numbers(stage, "noise", &given->noise, in[0]);
    return ax_status_of(stage);
}

static bool is_due(const instance *self, size_t channel)
{
    return self->noise[channel] == 0 && self->present[channel] > 0;
}

static void measure_channels(const void *memory, size_t first, size_t end, void *scratch)
{
    const instance *self = memory;
    const ax_layout *layout = self->layout;
    size_t rows = ax_history_rows(self->unjudged);
    for (size_t i = first; i < end; i++) {
        if (!is_due(self, i)) {
            self->present[i] = 0;
            continue;
        }
        size_t present = ax_size_min((size_t)self->present[i], rows);
        const char *start =
            (const char *)ax_history_data(self->unjudged) + (rows - present) * self->line.row_bytes;
        double noise = self->kernels->measure_noise(start + i * ax_dtype_size(layout->dtype),
                                                    layout->dtype == AX_I16, present, layout->width, scratch);
        self->noise[i] = noise > 0 ? noise : INFINITY;
    }
}

/* Measures each channel whose noise is not yet known. */
static ax_status measure_noise(ax_stage *stage, const instance *self, size_t rows)
{
    const ax_layout *layout = self->layout;
    const char *const *names = ax_channel_names(stage, &layout->dims[1 - layout->chunk_dim], layout->width);
    AX_TRY(ax_modify(stage, self->noise, layout->width * sizeof *self->noise));
    size_t due = 0, flat = 0, first_flat = 0;
    for (size_t i = 0; i < layout->width; i++)
        due += is_due(self, i);
    AX_TRY(ax_share(stage, measure_channels, self,
                    (ax_work){layout->width, NOISE_OPERATIONS * (double)(rows * due),
                              .scratch_bytes = ax_noise_scratch(rows)}));
    /* Only the channels that were measured just now still count as present. */
    for (size_t i = 0; i < layout->width; i++) {
        if (self->present[i] > 0 && isinf(self->noise[i]) && flat++ == 0)
            first_flat = i;
        self->present[i] = 0;
    }
    if (flat) {
        ax_notify(
            stage, "flat_channels",
            "%zu channels, such as %.60s, are flat where the noise is measured, and will give no spikes",
            flat, names[first_flat]);
        ax_notice_number(stage, "channels", (double)flat);
    }
    return ax_status_of(stage);
}

/* Learns from the rows that have waited, and looks for spikes in them. `next` is the chunk that follows them.
 */
static ax_status judge_waiting(ax_stage *stage, const instance *self, ax_chunk next)
{
    next.rows = ax_history_rows(self->unjudged);
    if (next.rows == 0)
        return AX_OK;
    AX_TRY(measure_noise(stage, self, next.rows));
    next.offset -= (double)next.rows * ax_layout_gain(self->layout);
    next.data = ax_history_data(self->unjudged);
    AX_TRY(ax_delay_line_run(stage, &self->line, self, &next));
    ax_history_drop(self->unjudged, next.rows);
    return AX_OK;
}

static bool lacks_noise(const instance *self)
{
    for (size_t i = 0; i < self->layout->width; i++) {
        if (self->noise[i] == 0)
            return true;
    }
    return false;
}

/* Moves rows from the front of a chunk to those that wait, until they are enough to measure the noise on. */
static ax_status hold_back(ax_stage *stage, const instance *self, ax_chunk *chunk)
{
    size_t taken = ax_size_min(self->noise_rows - ax_history_rows(self->unjudged), chunk->rows);
    AX_TRY(ax_history_push(stage, self->unjudged, chunk->data, taken));
    for (size_t i = 0; i < self->layout->width; i++)
        self->present[i] = (int64_t)ax_size_min((size_t)self->present[i] + taken, self->noise_rows);
    chunk->rows -= taken;
    chunk->offset += (double)taken * ax_layout_gain(self->layout);
    chunk->data = (const char *)chunk->data + taken * self->line.row_bytes;
    return AX_OK;
}

static ax_status run(ax_stage *stage, const void *memory, unsigned port, const ax_chunk *in)
{
    (void)port;
    const instance *self = memory;
    ax_chunk rest = *in;
    if (in->layout->dtype != self->layout->dtype) {
        void *converted = ax_scratch(stage, in->rows, self->line.row_bytes);
        AX_TRY(ax_status_of(stage));
        ax_convert(stage, self->layout->dtype, converted, in->layout->dtype, in->data, ax_chunk_elements(in));
        rest.data = converted;
    }
    if (self->unjudged && lacks_noise(self)) {
        AX_TRY(hold_back(stage, self, &rest));
        if (ax_history_rows(self->unjudged) < self->noise_rows)
            return AX_OK;
    }
    if (self->unjudged)
        AX_TRY(judge_waiting(stage, self, rest));
    return rest.rows ? ax_delay_line_run(stage, &self->line, self, &rest) : AX_OK;
}

static ax_status finish(ax_stage *stage, const void *memory)
{
    const instance *self = memory;
    if (self->unjudged)
        AX_TRY(judge_waiting(stage, self, ax_end_of_input(stage)));
    return ax_delay_line_finish(stage, &self->line, self);
}

AX_PROCESSOR(
    detect_peaks, .summary = "Gives one event for each spike among neighbouring channels.",
    .details = "It is SpikeInterface's locally exclusive method. A peak is a spike unless a channel within "
               "`radius` has "
               "one within `exclude_dur` that is a larger multiple of its own noise. The output is sparse, "
               "like that of "
               "`threshold_crossing`, and each event's value is the spike's amplitude. Rows come out "
               "`exclude_dur` and one "
               "sample late, with their own stamps. Unless it is given, each channel's noise is measured "
               "once, from the "
               "median absolute deviation of its first `noise_dur`. Those rows wait meanwhile, so no spike "
               "is lost. The "
               "result is calibration, under the name `noise`. int16 stays int16. High-pass first.",
    .keywords = AX_LIST("spikes", "spikedetection"),
    .examples = AX_LIST("place_channels(pitch=20) | detect_peaks(threshold=1.2, noise_dur=0.1)",
                        "detect_peaks(threshold=2.5, sign=both, radius=0, noise=1, exclude_dur=0.003)"),
    .settings = table, .settings_size = sizeof(settings), .instance_size = sizeof(instance),
    .takes = {AX_TAKES_ANY}, .state_version = 1, .key = key, .configure = configure, .run = run,
    .finish = finish);
