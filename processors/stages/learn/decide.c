/* Turns a stream of probabilities into decisions. */
#include "array/matching.h"
#include "support/algebra.h"
#include "support/backlog.h"
#include "support/cast.h"
#include "support/channel_list.h"

typedef struct {
    double threshold, dwell;
    bool repeat;
} settings;

typedef struct {
    const settings *given;
    ax_names classes;
    int64_t *leader; /* from 1, or 0 while no class is at the threshold */
    int64_t *has_decided;
    double *held; /* for how many rows since its first, and the time of that one */
} instance;

static const ax_setting table[] = {
    {AX_FIELD(settings, threshold), .preset = "0.8", .min = -1e300, .max = 1e300, .live = true,
     .help = "The least probability that counts."},
    {AX_FIELD(settings, dwell), .preset = "0", .min = 0, .max = 1e9, .unit = "s", .live = true,
     .help = "For how long a class must hold it, from its first such row to the present one."},
    {AX_FIELD(settings, repeat), .preset = "false", .live = true,
     .help =
         "Whether the next row after a decision starts a new dwell, as suits separate epochs. Otherwise the "
         "class must first lose its hold."},
    {0},
};

static ax_status configure(ax_stage *stage, const void *options, void *memory, const ax_layout *const in[])
{
    instance *self = memory;
    int dim = ax_layout_channel_dim(in[0]);
    size_t count = in[0]->width;
    self->given = options;
    if (dim == AX_NO_DIM || count == 0 || in[0]->dims[dim].length != count)
        return ax_fail_as(stage, AX_INVALID_ARGUMENT, "bad_layout",
                          "takes one value for each class in a row, not %s", ax_layout_summarise(in[0]).text);
    const char *const *names = ax_channel_names(stage, &in[0]->dims[dim], count);
    AX_TRY(ax_status_of(stage));
    AX_TRY(
        ax_names_copy(ax_derived_arena(stage), (ax_names){count, names}, &self->classes, ax_error_of(stage)));
    self->leader = ax_counter(stage, "leader", 1, 0, (int64_t)count);
    self->has_decided = ax_counter(stage, "decided", 1, 0, 1);
    self->held = ax_state(stage, "held", AX_F64, 2);
    ax_spend_per_row(stage, 16 * (double)count);
    ax_set_trigger_output(stage, 0);
    ax_set_delay(stage, self->given->dwell);
    return ax_status_of(stage);
}

static ax_status take_row(ax_stage *stage, const instance *self, const double *row, double time, double gain)
{
    size_t best = ax_find_largest(row, self->classes.count);
    bool holds = row[best] >= self->given->threshold && ax_are_finite(row, self->classes.count);
    int64_t leader = holds ? (int64_t)best + 1 : 0;
    self->held[0]++;
    if (leader != *self->leader || (*self->has_decided && self->given->repeat)) {
        *self->leader = leader;
        *self->has_decided = 0;
        self->held[0] = 0;
        self->held[1] = time;
    }
    double seconds = gain > 0 ? self->held[0] * gain : time - self->held[1];
    if (!holds || *self->has_decided || seconds < self->given->dwell - fmax(ax_time_slack(time, gain), 1e-9))
        return AX_OK;
    *self->has_decided = 1;
    const char *name = ax_arena_text(ax_arena_of(stage), self->classes.items[best], ax_error_of(stage));
    return ax_emit_trigger(stage, 0,
                           &(ax_trigger){!isnan(time), .timestamp = isnan(time) ? 0 : time,
                                         .value = {AX_VALUE_TEXT, .text = name}});
}

static ax_status run(ax_stage *stage, const void *memory, unsigned port, const ax_chunk *in)
{
    (void)port;
    const instance *self = memory;
    const double *values = ax_widen_chunk(stage, in), *times = ax_row_times(stage, in);
    AX_TRY(ax_status_of(stage));
    if (isnan(times[0]) && self->given->dwell > 0)
        return ax_fail(stage, "dwell=%g counts seconds, and its input's rows have no times",
                       self->given->dwell);
    for (size_t row = 0; row < in->rows; row++)
        AX_TRY(take_row(stage, self, values + row * self->classes.count, times[row],
                        ax_layout_gain(in->layout)));
    return AX_OK;
}

AX_PROCESSOR(
    decide, .summary = "Gives a trigger when a class's probability has held for a dwell time.",
    .details = "A class holds while it is the most probable one, and at or above the threshold. The trigger "
               "has the class's name as its value, and the time of the row that completes the dwell. A row "
               "with a NaN ends a hold, as does a reset.",
    .keywords = AX_LIST("decision", "dwell", "argmax", "click"),
    .examples = AX_LIST("decisions = input | decide(threshold=0.5, dwell=0.001); (input, decisions) | "
                        "epochs(start=-0.002, end=0)"),
    .settings = table, .settings_size = sizeof(settings), .instance_size = sizeof(instance),
    .state_version = 1, .configure = configure, .run = run);
