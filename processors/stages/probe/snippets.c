/* Cuts the waveform of each event out of the signal in which it was found. */
#include <string.h>

#include "support/along.h"
#include "support/channel_list.h"
#include "support/probe.h"
#include "support/timeline.h"

enum {
    MOST_WAITING = 1 << 16 /* rows of events */
};

typedef struct {
    double start, end, radius, buffer_dur, tolerance;
} settings;

typedef struct {
    const settings *given;
    const ax_layout *layout; /* the signal's; NULL until it is known */
    size_t event_width;      /* 0 until the events' layout is known */
    const char **names;
    ax_neighbours neighbours; /* no lists without a radius */
    ax_timeline signal;
    ax_stretch_of_rows stretch;
    ax_history *events; /* the rows of the second input that hold any, and wait for the signal */
    ax_history *times;  /* of those */
    double *searched;   /* the time up to which events have come */
    int64_t *has_searched;
} instance;

/* A chunk of snippets, while it is being filled. */
typedef struct {
    ax_emission *out;
    double *times, *amplitudes;
    int64_t *channels;
    const char **labels;
    size_t count;
} batch;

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
    if (!in[1])
        return AX_OK;
    ax_require_gain(stage, in[1]);
    const ax_dim *dim = ax_require_channel_dim(stage, in[1]);
    AX_TRY(ax_status_of(stage));
    if (ax_dtype_is_complex(in[1]->dtype) || (in[0] && !has_same_channels(stage, self, dim)))
        return ax_fail(stage,
                       "its second input must be real events on the channels of its first, in their order");
    self->event_width = dim->length;
    ax_scope_state(stage, AX_KEEP_WITH_INPUT_1);
    self->events = ax_channel_queue(stage, "events", AX_F64, (ax_per_channel){0}, MOST_WAITING);
    self->times = ax_queue_new(stage, "times", AX_F64, 1, MOST_WAITING);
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
    double gain = ax_layout_gain(in->layout);
    for (size_t row = 0; row < in->rows; row++) {
        const unsigned char *data = (const unsigned char *)in->data + row * row_bytes;
        if (is_zero(data, row_bytes))
            continue;
        double *values = ax_history_extend(stage, self->events, 1);
        AX_TRY(ax_spend(stage, 24 * (double)width));
        ax_dtype_convert(AX_F64, values, in->layout->dtype, data, width);
        AX_TRY(ax_history_push(stage, self->times, &(double){in->offset + (double)row * gain}, 1));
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

static bool is_event(double value)
{
    return value != 0 && !isnan(value);
}

static size_t count_events(const instance *self, size_t rows)
{
    const double *values = ax_history_data(self->events);
    size_t count = 0;
    for (size_t i = 0; i < rows * self->event_width; i++)
        count += is_event(values[i]);
    return count;
}

/* Adds a snippet for each event in the oldest row that waits, if the signal around it is there. */
static void cut_row(const instance *self, batch *to)
{
    const double *values = ax_history_data(self->events),
                 time = *(const double *)ax_history_data(self->times);
    const void *rows = ax_timeline_cut(&self->signal, ax_timeline_find(&self->signal, time), &self->stretch);
    size_t snippet_bytes = to->out->chunk.layout->width * ax_dtype_size(self->layout->dtype);
    for (size_t channel = 0; rows && channel < self->event_width; channel++) {
        if (!is_event(values[channel]))
            continue;
        copy_waveform(self, (char *)to->out->data + to->count * snippet_bytes, rows, channel);
        to->times[to->count] = time;
        to->amplitudes[to->count] = values[channel];
        to->channels[to->count] = (int64_t)channel;
        to->labels[to->count++] = self->names[channel];
    }
    ax_history_drop(self->events, 1);
    ax_history_drop(self->times, 1);
}

static ax_status cut_snippets(ax_stage *stage, const instance *self, const ax_chunk *in, size_t rows)
{
    size_t events = count_events(self, rows);
    batch to = {ax_emit(stage, 0, &(ax_chunk){.attrs = in->attrs}, events)};
    to.times = ax_scratch(stage, events, sizeof *to.times);
    to.amplitudes = ax_scratch(stage, events, sizeof *to.amplitudes);
    to.channels = ax_scratch(stage, events, sizeof *to.channels);
    to.labels = ax_scratch(stage, events, sizeof *to.labels);
    AX_TRY(ax_status_of(stage));
    AX_TRY(ax_spend(stage, 30 * (double)events * (double)to.out->chunk.layout->width));
    for (size_t i = 0; i < rows; i++)
        cut_row(self, &to);
    report_dropped(stage, events - to.count,
                   "it would start before the signal does, span a gap, or lag by over buffer_dur");
    to.out->chunk.rows = to.count;
    AX_TRY(ax_add_row_axis(stage, to.out, "spike", "s", AX_F64, to.times));
    AX_TRY(ax_add_row_axis(stage, to.out, "label", "", AX_TEXT, to.labels));
    AX_TRY(ax_add_row_axis(stage, to.out, "channel", "", AX_I64, to.channels));
    return ax_add_row_axis(stage, to.out, "amplitude", "", AX_F64, to.amplitudes);
}

/* Cuts the snippets whose signal has come, and forgets the rows that no later one can need. */
static ax_status cut_due(ax_stage *stage, const instance *self, const ax_chunk *in)
{
    const double *times = ax_history_data(self->times);
    size_t waiting = ax_size_min(ax_history_rows(self->times), ax_history_rows(self->events)), due = 0;
    double rows = (double)ax_history_rows(self->signal.rows);
    while (due < waiting && !(ax_timeline_find(&self->signal, times[due]) + self->stretch.last >= rows))
        due++;
    double next = due < waiting ? times[due] : *self->searched;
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
    if (self->layout && self->events)
        AX_TRY(cut_due(stage, self, in));
    if (self->events && ax_history_rows(self->events) > MOST_WAITING && !ax_other_input_follows(stage))
        return ax_fail_as(stage, AX_RESOURCE_EXHAUSTED, "buffer_full",
                          "more than %d rows of events wait for their signal; are they on its clock?",
                          MOST_WAITING);
    return AX_OK;
}

static ax_status finish(ax_stage *stage, const void *memory)
{
    const instance *self = memory;
    if (self->events)
        report_dropped(stage, count_events(self, ax_history_rows(self->events)),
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
