/* Makes triggers from the codes or the edges of one channel. */
#include "support/channel_list.h"
#include "support/delay_line.h"
#include "support/labels.h"

enum {
    EDGE_RISING,
    EDGE_FALLING,
    EDGE_BOTH,
};

#define MOST_DEAF_ROWS 1e15

typedef struct {
    ax_value channel;
    double threshold;
    int edge;
    int64_t mask;
    double refractory_dur;
    ax_value value;
} settings;

typedef struct {
    const settings *given;
    size_t channel;
    int64_t deaf_rows;
    double *level; /* the newest code, or 1 above the threshold and 0 below */
    int64_t *started;
    int64_t *deaf; /* rows until there may be another trigger */
} instance;

#define EDGE_NAMES AX_LIST("rising", "falling", "both")

static const ax_setting table[] = {
    {AX_FIELD(settings, channel), .preset = "none",
     .help = "The label or the index of the channel to watch. It may be left out if there is only one."},
    {AX_FIELD(settings, threshold), .preset = "none", .min = -1e300, .max = 1e300,
     .help =
         "With a threshold, triggers come where the signal crosses it. With none, the signal holds codes."},
    {AX_FIELD(settings, edge), .preset = "rising", .choices = EDGE_NAMES, .live = true,
     .help = "Which crossings of the threshold count."},
    {AX_FIELD(settings, mask), .preset = "none", .min = 1, .max = 0x1p53,
     .help = "The bits of a code that count, such as 65535 for BioSemi's Status channel."},
    {AX_FIELD(settings, refractory_dur), .preset = "0", .min = 0, .max = 1e9, .unit = "s",
     .help = "The least time from one trigger to the next, which hides a switch's bounces."},
    {AX_FIELD(settings, value), .preset = "none", .live = true,
     .help = "The value of every trigger. By default it is the code, or \"rising\" or \"falling\"."},
    {0},
};

static ax_status check(ax_stage *stage, const void *options)
{
    const settings *given = options;
    if (isnan(given->threshold) && given->edge != EDGE_RISING)
        return ax_fail(stage, "edge=%s needs a threshold", EDGE_NAMES[given->edge]);
    if (!isnan(given->threshold) && given->mask != AX_UNSET)
        return ax_fail(stage, "mask is for codes, and so cannot go with a threshold");
    return AX_OK;
}

/* So that later stages are not reset when only other channels change. */
static ax_status narrow_lineage(ax_stage *stage, const instance *self, const ax_layout *in)
{
    int dim = 1 - in->chunk_dim;
    const ax_coords *coords = in->rank == 2 ? ax_dim_coords(&in->dims[dim]) : NULL;
    if (!coords)
        return AX_OK;
    coords =
        ax_coords_take(ax_arena_of(stage), coords, in->dims[dim].name, &self->channel, 1, ax_error_of(stage));
    AX_TRY(ax_status_of(stage));
    ax_layout watched = *in;
    ax_layout_replace_dim(&watched, dim, 1, ax_coordinate_axis(coords));
    ax_narrow_lineage(stage, 0, &watched);
    return ax_status_of(stage);
}

static ax_status configure(ax_stage *stage, const void *options, void *memory, const ax_layout *const in[])
{
    const settings *given = options;
    instance *self = memory;
    self->given = given;
    double rate = ax_require_rate(stage, in[0]);
    AX_TRY(ax_status_of(stage));
    if (ax_dtype_is_complex(in[0]->dtype))
        return ax_fail(stage, "needs real data, but its input is complex");
    if (given->channel.kind != AX_VALUE_NONE && in[0]->rank == 2)
        AX_TRY(ax_pick_channel(stage, "channel", &given->channel, &in[0]->dims[1 - in[0]->chunk_dim],
                               in[0]->width, &self->channel));
    else if (given->channel.kind != AX_VALUE_NONE || in[0]->width != 1)
        return ax_fail(stage,
                       "watches one channel, but its input is %s; name one of (time, ch) with channel=",
                       ax_layout_summarise(in[0]).text);
    self->deaf_rows = (int64_t)fmin(ceil(ax_snap_count(given->refractory_dur * rate)), MOST_DEAF_ROWS);
    self->level = ax_channel_state(stage, "level", AX_F64, (ax_per_channel){0});
    self->started = ax_channel_counter(stage, "started", 0, 1);
    self->deaf = ax_channel_counter(stage, "deaf", 0, self->deaf_rows);
    AX_TRY(narrow_lineage(stage, self, in[0]));
    ax_spend_per_row(stage, 100);
    ax_set_trigger_output(stage, 0);
    return ax_status_of(stage);
}

/* NaN for a sample that says nothing. */
static double level_of(const settings *given, double sample)
{
    if (!isnan(given->threshold))
        return isnan(sample) ? NAN : sample >= given->threshold ? 1 : 0;
    if (!(fabs(sample) <= 0x1p53))
        return NAN;
    int64_t code = llround(sample);
    return (double)(given->mask == AX_UNSET ? code : code & given->mask);
}

/* Whether a change to this level gives a trigger. If so, stores its value. */
static bool fires(const settings *given, double level, ax_value *value)
{
    int edge = level != 0 ? EDGE_RISING : EDGE_FALLING;
    if (given->value.kind != AX_VALUE_NONE)
        *value = given->value;
    else if (isnan(given->threshold))
        *value = (ax_value){AX_VALUE_INTEGER, .integer = (int64_t)level};
    else
        *value = (ax_value){AX_VALUE_TEXT, .text = edge == EDGE_RISING ? "rising" : "falling"};
    return given->edge == edge || given->edge == EDGE_BOTH;
}

static ax_status run(ax_stage *stage, const void *memory, unsigned port, const ax_chunk *in)
{
    (void)port;
    const instance *self = memory;
    double *before = &self->level[self->channel];
    int64_t *started = &self->started[self->channel], *deaf = &self->deaf[self->channel];
    for (size_t row = 0; row < in->rows; row++) {
        double sample = ax_dtype_read(in->layout->dtype, in->data, row * in->layout->width + self->channel);
        double level = level_of(self->given, sample);
        *deaf -= *deaf > 0;
        if (isnan(level))
            continue;
        ax_trigger trigger = {.has_timestamp = true};
        if (*started && level != *before && *deaf == 0 && fires(self->given, level, &trigger.value)) {
            trigger.timestamp = in->offset + (double)row * ax_layout_gain(in->layout);
            AX_TRY(ax_emit_trigger(stage, 0, &trigger));
            *deaf = self->deaf_rows;
        }
        *before = level;
        *started = 1;
    }
    return AX_OK;
}

AX_PROCESSOR(
    find_triggers, .summary = "Makes triggers from the codes or the edges of a channel.",
    .details =
        "Without a threshold, each sample is rounded to a whole code, and every change to a code other than "
        "0 gives a trigger, as mne.find_events does with consecutive=True. A trigger has the time of the "
        "first sample at the new level. The stream's first sample gives none, and NaN is passed over. Take "
        "the channel before any filter.",
    .keywords = AX_LIST("findevents", "ttl", "stim"),
    .examples = AX_LIST(
        "marks = input | find_triggers(channel=c0, threshold=1.5, refractory_dur=0.02); "
        "(input, marks) | epochs(start=-0.01, end=0.02)",
        "marks = input | find_triggers(channel=1, mask=2); (input, marks) | epochs(start=0, end=0.003)"),
    .settings = table, .settings_size = sizeof(settings), .instance_size = sizeof(instance),
    .takes = {AX_TAKES_ANY}, .state_version = 1, .check = check, .configure = configure, .run = run);
