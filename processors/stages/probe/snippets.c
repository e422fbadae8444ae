/* Cuts the waveform of each event out of the signal in which it was found. */
#include <string.h>

#include "support/along.h"
#include "support/channel_list.h"
#include "support/probe.h"
#include "support/timeline.h"

enum {
    MOST_WAITING = 1 << 20
};

typedef struct {
    double start, end, radius, buffer_dur, tolerance;
} settings;

/* A row of the state "spikes". */
typedef struct {
    double time, channel, amplitude;
} spike;

typedef struct {
    const settings *given;
    const ax_layout *layout; /* the signal's; until it is known, only the events' state exists */
    const char **names;
    ax_neighbours neighbours; /* no lists without a radius */
    ax_timeline signal;
    ax_stretch_of_rows stretch;
    ax_history *spikes; /* that wait for the signal */
    double *searched;   /* the time up to which events have come */
    int64_t *has_searched;
} instance;

/* The columns of a chunk of snippets. */
typedef struct {
    double *times, *amplitudes;
    int64_t *channels;
    const char **labels;
} descriptions;

static const ax_setting table[] = {
    {AX_FIELD(settings, start), .preset = "-0.0005", .min = -1e6, .max = 1e6, .unit = "s",
     .help = "The time of a snippet's first sample, from its event."},
    {AX_FIELD(settings, end), .preset = "0.0015", .min = -1e6, .max = 1e6, .unit = "s",
     .help = "The time of its last sample."},
    {AX_FIELD(settings, radius), .preset = "none", .min = 0, .max = AX_MOST_MICROMETRES, .unit = "um",
     .live = true, .help = "With a radius, a snippet has the channels that near to the event's too."},
    {AX_FIELD(settings, buffer_dur), .preset = "1", .min = 0, .max = 1e6, .unit = "s", .live = true,
     .help = "The longest that the signal is kept while the events lag it."},
    {AX_FIELD(settings, tolerance), .preset = "0", .min = 0, .max = 1e6, .unit = "s", .live = true,
     .help = "How far the signal's stamps may jump without that being a gap, if by more than half a sample."},
    {0},
};

static ax_status check(ax_stage *stage, const void *options)
{
    const settings *given = options;
    if (given->start > given->end)
        return ax_fail(stage, "start=%g must not be after end=%g", given->start, given->end);
    return AX_OK;
}

static ax_status describe_channels(ax_stage *stage, instance *self, const ax_dim *dim)
{
    const char *const *names = ax_channel_names(stage, dim, dim->length);
    self->names = ax_derived(stage, dim->length, sizeof *self->names);
    AX_TRY(ax_status_of(stage));
    for (size_t i = 0; i < dim->length; i++)
        self->names[i] = ax_arena_text(ax_derived_arena(stage), names[i], ax_error_of(stage));
    if (isnan(self->given->radius))
        return ax_status_of(stage);
    ax_probe probe;
    AX_TRY(ax_read_probe(stage, dim, &probe));
    return ax_find_neighbours(stage, &probe, (ax_ring){-1, self->given->radius}, &self->neighbours);
}

static ax_status open_signal(ax_stage *stage, instance *self, const ax_layout *in)
{
    const settings *given = self->given;
    const ax_dim *dim = ax_require_channel_dim(stage, in);
    self->layout = in;
    AX_TRY(ax_timeline_stretch(stage, &self->signal, in, given->start, given->end, &self->stretch));
    AX_TRY(describe_channels(stage, self, dim));
    double reach =
        fmax(ceil(given->buffer_dur * self->signal.rate), self->stretch.last) - self->stretch.first;
    ax_scope_state(stage, AX_KEEP_WITH_INPUT_0);
    AX_TRY(ax_timeline_open(stage, &self->signal, in, reach + 1));
    ax_layout out = {.key = in->key, .dtype = in->dtype, .rank = 1, .dims = {{"spike"}}};
    ax_dim time = in->dims[in->chunk_dim];
    time.length = self->stretch.rows;
    time.axis.offset = self->stretch.first / self->signal.rate;
    AX_TRY(ax_add_dim(stage, &out, 1, "the chunk dimension", time));
    if (self->neighbours.lists)
        AX_TRY(ax_add_dim(stage, &out, 2, "the new dimension", (ax_dim){"neighbour", self->neighbours.most}));
    ax_set_output(stage, 0, &out);
    ax_set_delay(stage, fmax(given->end, 0));
    return ax_status_of(stage);
}

static bool has_same_channels(ax_stage *stage, const instance *self, const ax_dim *dim)
{
    const char *const *names = ax_channel_names(stage, dim, dim->length);
    bool is_same = names && dim->length == self->layout->width;
    for (size_t i = 0; is_same && i < dim->length; i++)
        is_same = strcmp(names[i], self->names[i]) == 0;
    return is_same;
}

static ax_status configure(ax_stage *stage, const void *options, void *memory, const ax_layout *const in[])
{
    instance *self = memory;
    self->given = options;
    if (in[0])
        AX_TRY(open_signal(stage, self, in[0]));
    if (in[1]) {
        ax_require_gain(stage, in[1]);
        const ax_dim *dim = ax_require_channel_dim(stage, in[1]);
        AX_TRY(ax_status_of(stage));
        if (ax_dtype_is_complex(in[1]->dtype) || (in[0] && !has_same_channels(stage, self, dim)))
            return ax_fail(
                stage, "its second input must be real events on the channels of its first, in their order");
    }
    ax_scope_state(stage, AX_KEEP_WITH_INPUT_1);
    self->spikes = ax_queue_new(stage, "spikes", AX_F64, sizeof(spike) / sizeof(double), MOST_WAITING);
    self->searched = ax_state(stage, "searched", AX_F64, 1);
    self->has_searched = ax_counter(stage, "has_searched", 1, 0, 1);
    return ax_status_of(stage);
}

static bool is_zero(const unsigned char *bytes, size_t size)
{
    return bytes[0] == 0 && memcmp(bytes, bytes + 1, size - 1) == 0;
}

static ax_status take_events(ax_stage *stage, const instance *self, const ax_chunk *in)
{
    size_t width = in->layout->width, row_bytes = width * ax_dtype_size(in->layout->dtype);
    double gain = ax_layout_gain(in->layout), *values = ax_scratch(stage, width, sizeof *values);
    for (size_t row = 0; row < in->rows; row++) {
        const unsigned char *data = (const unsigned char *)in->data + row * row_bytes;
        if (is_zero(data, row_bytes))
            continue;
        AX_TRY(ax_spend(stage, 16 * (double)width));
        ax_dtype_convert(AX_F64, values, in->layout->dtype, data, width);
        for (size_t i = 0; i < width; i++) {
            if (values[i] != 0 && !isnan(values[i]))
                AX_TRY(ax_history_push(stage, self->spikes,
                                       &(spike){in->offset + (double)row * gain, (double)i, values[i]}, 1));
        }
    }
    *self->searched = in->offset + (double)in->rows * gain;
    *self->has_searched = 1;
    return AX_OK;
}

/* Places beyond a channel's last neighbour hold NaN. */
static void copy_waveform(const instance *self, char *out, const char *rows, size_t channel)
{
    ax_neighbour_list list =
        self->neighbours.lists ? self->neighbours.lists[channel] : (ax_neighbour_list){1, &channel};
    size_t places = ax_size_max(self->neighbours.most, 1), size = ax_dtype_size(self->layout->dtype);
    double absent;
    ax_dtype_convert(self->layout->dtype, &absent, AX_F64, &(double){NAN}, 1);
    for (size_t row = 0; row < self->stretch.rows; row++, rows += self->signal.row_bytes) {
        for (size_t i = 0; i < places; i++, out += size)
            memcpy(out, i < list.count ? rows + list.members[i] * size : (const char *)&absent, size);
    }
}

static void report_dropped(ax_stage *stage, size_t count, const char *why)
{
    if (count == 0)
        return;
    ax_notify(stage, "events_dropped", "%zu events give no snippet: %s", count, why);
    ax_notice_number(stage, "events", (double)count);
}

static ax_status cut_snippets(ax_stage *stage, const instance *self, const ax_chunk *in, size_t due)
{
    ax_emission *out = ax_emit(stage, 0, &(ax_chunk){.attrs = in->attrs}, due);
    descriptions about;
    about.times = ax_scratch(stage, due, sizeof *about.times);
    about.amplitudes = ax_scratch(stage, due, sizeof *about.amplitudes);
    about.channels = ax_scratch(stage, due, sizeof *about.channels);
    about.labels = ax_scratch(stage, due, sizeof *about.labels);
    AX_TRY(ax_status_of(stage));
    size_t width = out->chunk.layout->width, kept = 0;
    AX_TRY(ax_spend(stage, 30 * (double)due * (double)width));
    const spike *spikes = ax_history_data(self->spikes);
    for (const spike *each = spikes; each < spikes + due; each++) {
        const void *rows =
            ax_timeline_cut(&self->signal, ax_timeline_find(&self->signal, each->time), &self->stretch);
        if (!rows || !(each->channel >= 0 && each->channel < (double)self->layout->width))
            continue;
        size_t channel = (size_t)each->channel;
        copy_waveform(self, (char *)out->data + kept * width * ax_dtype_size(self->layout->dtype), rows,
                      channel);
        about.times[kept] = each->time;
        about.amplitudes[kept] = each->amplitude;
        about.channels[kept] = (int64_t)channel;
        about.labels[kept++] = self->names[channel];
    }
    ax_history_drop(self->spikes, due);
    report_dropped(stage, due - kept,
                   "it would start before the signal does, span a gap, or lag by over buffer_dur");
    out->chunk.rows = kept;
    AX_TRY(ax_add_row_axis(stage, out, "spike", "s", AX_F64, about.times));
    AX_TRY(ax_add_row_axis(stage, out, "label", "", AX_TEXT, about.labels));
    AX_TRY(ax_add_row_axis(stage, out, "channel", "", AX_I64, about.channels));
    return ax_add_row_axis(stage, out, "amplitude", "", AX_F64, about.amplitudes);
}

/* Cuts the snippets whose signal has come, and forgets the rows that no later one can need. */
static ax_status cut_due(ax_stage *stage, const instance *self, const ax_chunk *in)
{
    const spike *spikes = ax_history_data(self->spikes);
    size_t waiting = ax_history_rows(self->spikes), due = 0;
    double rows = (double)ax_history_rows(self->signal.rows);
    while (due < waiting && !(ax_timeline_find(&self->signal, spikes[due].time) + self->stretch.last >= rows))
        due++;
    double next = due < waiting ? spikes[due].time : *self->searched;
    double needless = ax_timeline_find(&self->signal, next) + self->stretch.first - 1;
    if (due > 0)
        AX_TRY(cut_snippets(stage, self, in, due));
    if (*self->has_searched && needless > 0)
        ax_history_drop(self->signal.rows, (size_t)fmin(needless, rows));
    return AX_OK;
}

static ax_status run(ax_stage *stage, const void *memory, unsigned port, const ax_chunk *in)
{
    const instance *self = memory;
    AX_TRY(port == 1 ? take_events(stage, self, in)
                     : ax_timeline_add(stage, &self->signal, in, self->given->tolerance));
    if (self->layout)
        AX_TRY(cut_due(stage, self, in));
    if (ax_history_rows(self->spikes) > MOST_WAITING)
        return ax_fail_as(stage, AX_RESOURCE_EXHAUSTED, "buffer_full",
                          "more than %d events wait for their signal; are they on its clock?", MOST_WAITING);
    return AX_OK;
}

static ax_status finish(ax_stage *stage, const void *memory)
{
    report_dropped(stage, ax_history_rows(((const instance *)memory)->spikes),
                   "the signal ends before it would");
    return ax_status_of(stage);
}

AX_PROCESSOR(
    snippets, .summary = "Cuts a waveform out of a signal for each event on its second input.",
    .details =
        "The events are those of `detect_peaks` or `threshold_crossing`, on the signal's channels. The "
        "output "
        "is (spike, time), on each event's own channel. With `radius` it is (spike, time, neighbour): the "
        "event's channel first, then the others by distance, and NaN where a channel has fewer neighbours "
        "than "
        "the most. Along `spike`, the axes `spike`, `label`, `channel` and `amplitude` hold each event's "
        "time, "
        "its channel's label and index, and its value. Events that are too near an end of the signal, or a "
        "gap, are counted in the notice events_dropped.",
    .keywords = AX_LIST("waveforms"),
    .examples = AX_LIST("peaks = input | detect_peaks(threshold=1.5, noise=1, radius=0); (input, peaks) | "
                        "snippets(start=-0.003, end=0.005)",
                        "placed = input | place_channels(pitch=20); peaks = placed | "
                        "detect_peaks(threshold=1.5, noise=1); (placed, peaks) | snippets(radius=40)"),
    .settings = table, .settings_size = sizeof(settings), .instance_size = sizeof(instance), .inputs = 2,
    .takes = {AX_TAKES_REAL, AX_TAKES_ANY}, .state_version = 1, .check = check, .configure = configure,
    .run = run, .finish = finish);
