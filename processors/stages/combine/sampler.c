/* Cuts an epoch out of a signal for each trigger. */
#include "support/backlog.h"
#include "support/packed_value.h"

enum {
    SEARCH_OPERATIONS = 8, /* for each row that is held, to find an epoch */
    MOST_WAITING = 1024
};

typedef struct {
    double buffer_dur, tolerance;
    const char *axis;
    ax_numbers period;
    ax_value value;
    bool estimate_alignment;
} settings;

/* A row of the state "triggers". Their values lie end to end in the state "values". */
typedef struct {
    double timestamp, start, end, value_bytes;
} waiting_trigger;

typedef struct {
    const settings *given;
    ax_backlog signal;
    ax_history *triggers, *values;
} instance;

static const ax_setting table[] = {
    {AX_FIELD(settings, buffer_dur), .min = 1e-9, .max = 1e9, .unit = "s", .live = true,
     .help = "How much of the signal is kept: the longest epoch, and how late a trigger may come."},
    {AX_FIELD(settings, axis), .preset = "none",
     .help = "Deprecated. If given, it must be the chunk dimension."},
    {AX_FIELD(settings, period), .preset = "none", .unit = "s", .live = true,
     .help = "[start, end] from the trigger, for triggers that have no period."},
    {AX_FIELD(settings, value), .preset = "none", .live = true, .help = "For triggers that have no value."},
    {AX_FIELD(settings, estimate_alignment), .preset = "true", .live = true,
     .help = "With false, a trigger's timestamp is replaced by the time of the next sample."},
    {AX_FIELD(settings, tolerance), .preset = "0", .min = 0, .max = 1e9, .unit = "s", .live = true,
     .help = "How far the stamps within an epoch may jitter, if by more than half a sample. Epochs come this "
             "much later."},
    {0},
};

static ax_status check(ax_stage *stage, const void *options)
{
    const ax_numbers *period = &((const settings *)options)->period;
    if (period->values && (period->count != 2 || period->values[0] >= period->values[1]))
        return ax_fail(stage, "period must be [start, end], with start before end");
    return AX_OK;
}

static ax_status configure(ax_stage *stage, const void *options, void *memory, const ax_layout *const in[])
{
    instance *self = memory;
    self->given = options;
    if (in[0] && ax_require_chunk_dim(stage, in[0], self->given->axis) == AX_OK)
        ax_set_output(stage, 0, in[0]);
    AX_TRY(ax_backlog_open(stage, &self->signal, 0, in[0], self->given->buffer_dur, false));
    ax_backlog_reserve(stage, &self->signal);
    const double *period = self->given->period.values;
    if (in[0] && period && self->signal.gain > 0) {
        double rows = fmin((period[1] - period[0]) / self->signal.gain, (double)self->signal.capacity);
        ax_expect_blocks(stage, rows);
        ax_expect_work(stage, rows * (double)in[0]->width + SEARCH_OPERATIONS * (double)self->signal.capacity,
                       INFINITY);
    }
    /* Triggers outlast the signal's layout, so that each still gets its epoch or its rejection. */
    ax_scope_state(stage, AX_KEEP_WITH_INPUT_1);
    self->triggers =
        ax_queue_new(stage, "triggers", AX_F64, sizeof(waiting_trigger) / sizeof(double), MOST_WAITING);
    self->values = ax_queue_new(stage, "values", AX_U8, 1, AX_MOST_PACKED_BYTES);
    ax_mark_chunk_sensitive(stage);
    if (in[0])
        ax_notify(stage, "epochs_run_together",
                  "later stages see its epochs as one stream, so a filter there leaks each into the next; "
                  "filter first, or use epochs");
    return ax_status_of(stage);
}

static void reject(ax_stage *stage, double timestamp, const char *why)
{
    ax_notify(stage, "trigger_rejected", "the trigger at %.15g s gives no epoch: %s", timestamp, why);
    ax_notice_number(stage, "time", timestamp);
}

static ax_status take_trigger(ax_stage *stage, const instance *self, const ax_rows *signal,
                              const ax_trigger *trigger)
{
    const settings *given = self->given;
    const double *period = trigger->has_period ? trigger->period : given->period.values;
    bool is_stamped = trigger->has_timestamp && given->estimate_alignment;
    if (!period)
        return ax_fail(stage, "the trigger has no period, and neither has the stage");
    if (!(period[0] < period[1] && period[1] - period[0] <= given->buffer_dur * (1 + 1e-9)))
        return ax_fail(
            stage,
            "the period from %g s to %g s must end after it starts, and be no longer than buffer_dur=%g",
            period[0], period[1], given->buffer_dur);
    if (!is_stamped && signal->count == 0)
        return ax_fail_as(stage, AX_FAILED_PRECONDITION, "trigger_rejected",
                          "the trigger takes its time from the signal, of which none has come yet");
    waiting_trigger fresh = {is_stamped ? trigger->timestamp
                                        : signal->stamps[signal->count - 1] + self->signal.gain,
                             period[0], period[1]};
    if (!isfinite(fresh.timestamp))
        return ax_fail(stage, "the trigger's timestamp is %g; it must be finite", fresh.timestamp);
    if (ax_history_rows(self->triggers) >= MOST_WAITING)
        return ax_fail_as(stage, AX_RESOURCE_EXHAUSTED, "buffer_full",
                          "%d triggers already wait for their data; are they on the signal's clock?",
                          MOST_WAITING);
    size_t before = ax_history_rows(self->values);
    AX_TRY(
        ax_pack(stage, self->values, trigger->value.kind != AX_VALUE_NONE ? &trigger->value : &given->value));
    fresh.value_bytes = (double)(ax_history_rows(self->values) - before);
    return ax_history_push(stage, self->triggers, &fresh, 1);
}

static ax_status emit_epoch(ax_stage *stage, const ax_rows *epoch, size_t count,
                            const waiting_trigger *trigger, const void *value, size_t value_bytes)
{
    ax_arena *arena = ax_arena_of(stage);
    const ax_value period[] = {{AX_VALUE_NUMBER, .number = trigger->start},
                               {AX_VALUE_NUMBER, .number = trigger->end}};
    ax_named_value fields[] = {
        {"timestamp", {AX_VALUE_NUMBER, .number = trigger->timestamp}},
        {"period", {AX_VALUE_LIST, .list = {2, period}}},
        {"value"},
    };
    ax_value attr = {AX_VALUE_MAP, .map = {AX_COUNT(fields), fields}};
    AX_TRY(ax_spend(stage, (double)count * (double)epoch->backlog->layout->width));
    AX_TRY(ax_unpack(stage, value, value_bytes, &fields[2].value));
    AX_TRY(ax_value_copy(arena, &attr, &attr, ax_error_of(stage)));
    ax_emission *out = ax_emit_rows(stage, 0, epoch, count);
    return out ? ax_map_set(arena, &out->chunk.attrs, "trigger", attr, ax_error_of(stage))
               : ax_status_of(stage);
}

/* Moves `epoch` to the first row after the trigger's start, and returns how many rows run from there to
 * its end; or 0 and why there is no such epoch. */
static size_t find_epoch(const instance *self, const waiting_trigger *trigger, ax_rows *epoch,
                         const char **why)
{
    double gain = self->signal.gain, slack = ax_time_slack(trigger->timestamp, gain);
    double start = trigger->timestamp + trigger->start + slack,
           end = trigger->timestamp + trigger->end + slack;
    size_t first = epoch->count, count = 0;
    while (first > 0 && !(epoch->stamps[first - 1] <= start))
        first--;
    *why = "it starts before the oldest sample that is kept";
    if (first == 0)
        return 0;
    ax_rows_skip(epoch, first);
    while (count < epoch->count &&
           (gain > 0 ? epoch->stamps[0] + (double)count * gain : epoch->stamps[count]) <= end)
        count++;
    *why = "no sample falls within it";
    if (count == 0 || gain == 0)
        return count;
    double jitter = fmax(self->given->tolerance, gain / 2),
           last = epoch->stamps[0] + (double)(count - 1) * gain;
    *why = "the signal has a gap within it";
    bool is_whole = epoch->stamps[0] - start <= gain + jitter && last + gain > end &&
                    fabs(epoch->stamps[count - 1] - last) <= jitter;
    return is_whole ? count : 0;
}

static bool has_reached(const instance *self, const waiting_trigger *trigger, const ax_rows *signal,
                        double margin)
{
    double slack = ax_time_slack(trigger->timestamp, self->signal.gain);
    return signal->count > 0 &&
           !(signal->stamps[signal->count - 1] + slack < trigger->timestamp + trigger->end + margin);
}

static ax_status resolve(ax_stage *stage, const instance *self, const waiting_trigger *trigger, ax_rows epoch,
                         const char *value, size_t value_bytes)
{
    const char *why = "the signal ends before it does";
    AX_TRY(ax_spend(stage, SEARCH_OPERATIONS * (double)epoch.count));
    size_t count = has_reached(self, trigger, &epoch, 0) ? find_epoch(self, trigger, &epoch, &why) : 0;
    if (count)
        return emit_epoch(stage, &epoch, count, trigger, value, value_bytes);
    reject(stage, trigger->timestamp, why);
    return ax_status_of(stage);
}

/* Answers each trigger whose data has come, or with `all` each one, and queues the others again. */
static ax_status resolve_due(ax_stage *stage, const instance *self, const ax_rows *signal, bool all)
{
    const waiting_trigger *triggers = ax_history_data(self->triggers);
    const char *value = ax_history_data(self->values);
    size_t count = ax_history_rows(self->triggers), bytes_left = ax_history_rows(self->values), due = 0;
    for (size_t i = 0; i < count; i++)
        due += all || has_reached(self, &triggers[i], signal, self->given->tolerance);
    if (due == 0)
        return AX_OK;
    ax_history_drop(self->triggers, count);
    ax_history_drop(self->values, bytes_left);
    for (const waiting_trigger *each = triggers; each < triggers + count; each++) {
        size_t bytes = (size_t)fmin(fmax(each->value_bytes, 0), (double)bytes_left);
        if (all || has_reached(self, each, signal, self->given->tolerance)) {
            AX_TRY(resolve(stage, self, each, *signal, value, bytes));
        } else {
            AX_TRY(ax_history_push(stage, self->triggers, each, 1));
            AX_TRY(ax_history_push(stage, self->values, value, bytes));
        }
        value += bytes;
        bytes_left -= bytes;
    }
    return AX_OK;
}

static ax_status run(ax_stage *stage, const void *memory, unsigned port, const ax_chunk *in)
{
    const instance *self = memory;
    ax_rows signal = ax_backlog_rows(&self->signal);
    if (port == 1) {
        AX_TRY(take_trigger(stage, self, &signal, in->trigger));
    } else {
        const double *stamps = ax_backlog_stamps(stage, &self->signal, in);
        if (!stamps || !isfinite(stamps[0]))
            return ax_fail_as(stage, AX_INVALID_ARGUMENT, "bad_layout",
                              "needs a time for each row of its signal");
        AX_TRY(ax_rows_append(stage, &signal, in, stamps, 0));
    }
    AX_TRY(resolve_due(stage, self, &signal, false));
    return ax_rows_keep(stage, &signal, AX_OVERFLOW_FORGET);
}

/* A trigger that only waited out the tolerance still gets its epoch. */
static ax_status finish(ax_stage *stage, const void *memory)
{
    const instance *self = memory;
    ax_rows signal = ax_backlog_rows(&self->signal);
    return resolve_due(stage, self, &signal, true);
}

AX_PROCESSOR(
    sampler, .summary = "Cuts an epoch out of a signal for each trigger on its second input.",
    .details =
        "An epoch leaves out its start and includes its end, and has its trigger in the attr "
        "\"trigger\". It comes in "
        "the reply to whichever arrives last, the trigger or its data. Each trigger gives one epoch, "
        "or else an "
        "error or a notice of kind trigger_rejected: when it starts before the rows that are kept, or "
        "spans a gap. "
        "A requested reset discards the triggers that wait. Epochs may differ in length by a sample, and "
        "a filter behind this stage leaks each into the next, as the notice epochs_run_together says. "
        "`epochs` has neither fault.",
    .chunking =
        "A trigger without a timestamp, or a late one, depends on how much of the signal came before it.",
    .examples =
        AX_LIST("inputs signal, triggers; (signal, triggers) | sampler(buffer_dur=1, period=[-0.01, 0.02])"),
    .settings = table, .settings_size = sizeof(settings), .instance_size = sizeof(instance), .inputs = 2,
    .takes = {AX_TAKES_ANY, AX_TAKES_TRIGGERS}, .state_version = 1, .check = check, .configure = configure,
    .run = run, .finish = finish);
