/* Cuts a signal into labelled epochs of equal length, one around each trigger. */
#include "numerics/kernels/evoked.h"
#include "stages/epoch/label_queue.h"
#include "support/along.h"
#include "support/labels.h"
#include "support/timeline.h"

enum {
    MOST_WAITING = 1 << 16
};

typedef struct {
    double start, end;
    ax_value baseline;
    double reject, late, tolerance;
} settings;

typedef struct {
    const settings *given;
    const ax_layout *layout; /* the signal's; until it is known, only the triggers' state exists */
    const ax_evoked_kernels *kernels;
    ax_timeline signal;
    ax_stretch_of_rows stretch;
    size_t baseline_first, baseline_rows;
    ax_history *times, *labels; /* of the triggers that wait, the earliest first */
} instance;

static const ax_setting table[] = {
    {AX_FIELD(settings, start), .min = -1e6, .max = 1e6, .unit = "s",
     .help = "The time of an epoch's first sample, from its trigger."},
    {AX_FIELD(settings, end), .min = -1e6, .max = 1e6, .unit = "s", .help = "The time of its last sample."},
    {AX_FIELD(settings, baseline), .preset = "none", .unit = "s", .live = true,
     .help =
         "[from, to]: each channel's mean over these times is subtracted. none in the list stands for the "
         "epoch's own start or end."},
    {AX_FIELD(settings, reject), .preset = "none", .min = 0, .max = 1e300, .live = true,
     .help = "An epoch is left out if any channel spans more than this from peak to peak, or is not finite."},
    {AX_FIELD(settings, late), .preset = "1", .min = 0, .max = 1e6, .unit = "s", .live = true,
     .help = "How long after its own time a trigger may arrive, by the signal's clock."},
    {AX_FIELD(settings, tolerance), .preset = "0", .min = 0, .max = 1e6, .unit = "s", .live = true,
     .help = "How far the signal's stamps may jump without that being a gap, if by more than half a sample."},
    {0},
};

/* The baseline's two times. Returns whether the setting has such a form. */
static bool read_baseline(const settings *given, double times[2])
{
    const ax_value *baseline = &given->baseline;
    times[0] = -INFINITY;
    times[1] = INFINITY;
    bool valid = baseline->kind == AX_VALUE_LIST && baseline->list.count == 2;
    for (size_t i = 0; valid && i < 2; i++)
        valid = baseline->list.items[i].kind == AX_VALUE_NONE ||
                ax_value_number(&baseline->list.items[i], &times[i]);
    return valid && times[0] <= times[1];
}

static ax_status check(ax_stage *stage, const void *options)
{
    const settings *given = options;
    double times[2];
    if (given->start > given->end)
        return ax_fail(stage, "start=%g must not be after end=%g", given->start, given->end);
    if (given->baseline.kind != AX_VALUE_NONE && !read_baseline(given, times))
        return ax_fail(stage, "baseline is %s, but must be [from, to] in seconds, such as [-0.2, 0]",
                       ax_value_summarise(&given->baseline).text);
    return AX_OK;
}

/* Takes the samples whose times lie within the baseline, which may pass the epoch's ends by one sample. */
static ax_status place_baseline(ax_stage *stage, instance *self)
{
    const double rounding = 1e-9;
    const ax_stretch_of_rows *stretch = &self->stretch;
    double times[2];
    if (!read_baseline(self->given, times))
        return AX_OK;
    double from = isinf(times[0]) ? stretch->first : times[0] * self->signal.rate;
    double to = isinf(times[1]) ? stretch->last : times[1] * self->signal.rate;
    double first = fmax(ceil(from - rounding), stretch->first),
           last = fmin(floor(to + rounding), stretch->last);
    if (from < stretch->first - 1 || to > stretch->last + 1 || first > last)
        return ax_fail(stage, "baseline=%s must hold a sample, and lie within the epoch from %g s to %g s",
                       ax_value_summarise(&self->given->baseline).text, self->given->start, self->given->end);
    self->baseline_first = (size_t)(first - stretch->first);
    self->baseline_rows = (size_t)(last - first) + 1;
    return AX_OK;
}

static ax_status set_output(ax_stage *stage, const instance *self)
{
    ax_layout out = *self->layout;
    ax_dim time = out.dims[out.chunk_dim];
    time.length = self->stretch.rows;
    time.axis.offset = self->stretch.first / self->signal.rate;
    ax_layout_remove_dim(&out, out.chunk_dim);
    AX_TRY(ax_add_dim(stage, &out, 0, "the chunk dimension", time));
    if (ax_layout_find(&out, "label") != AX_NO_DIM)
        return ax_fail(stage,
                       "gives its epochs the axis \"label\", but its input has a dimension of that name");
    AX_TRY(ax_add_dim(stage, &out, 0, "the new dimension", (ax_dim){"epoch"}));
    ax_layout_set_chunk_dim(&out, 0);
    ax_set_output(stage, 0, &out);
    ax_fact_integer(stage, "samples", (int64_t)self->stretch.rows);
    ax_set_delay(stage, fmax(self->given->end, 0));
    return ax_status_of(stage);
}

static double epoch_operations(const instance *self)
{
    return 4 * (double)self->stretch.rows * (double)self->layout->width;
}

static ax_status open_signal(ax_stage *stage, instance *self, const ax_layout *in)
{
    const settings *given = self->given;
    self->layout = in;
    self->kernels = ax_evoked_kernels_for(ax_simd_of(stage), in->dtype);
    AX_TRY(ax_timeline_stretch(stage, &self->signal, in, given->start, given->end, &self->stretch));
    AX_TRY(place_baseline(stage, self));
    double reach = fmax(ceil(given->late * self->signal.rate) + 1, self->stretch.last) - self->stretch.first;
    ax_scope_state(stage, AX_KEEP_WITH_INPUT_0);
    AX_TRY(ax_timeline_open(stage, &self->signal, in, reach + 1));
    ax_reserve(stage, self->signal.rows);
    ax_expect_work(stage, epoch_operations(self), INFINITY);
    return set_output(stage, self);
}

static ax_status configure(ax_stage *stage, const void *options, void *memory, const ax_layout *const in[])
{
    instance *self = memory;
    self->given = options;
    ax_exclude_lineage(stage, 0, 1);
    if (in[0])
        AX_TRY(open_signal(stage, self, in[0]));
    /* Triggers outlast the signal's layout, so that each still gets its epoch or its rejection. */
    ax_scope_state(stage, AX_KEEP_WITH_INPUT_1);
    self->times = ax_queue_new(stage, "triggers", AX_F64, 1, MOST_WAITING);
    self->labels = ax_label_queue_new(stage);
    return ax_status_of(stage);
}

static const char *label_of(ax_stage *stage, const ax_value *value)
{
    const double largest_code = 1e15;
    double number;
    if (ax_value_text(value) || value->kind == AX_VALUE_NONE)
        return value->kind == AX_VALUE_NONE ? "" : value->text;
    if (ax_value_number(value, &number) && number == floor(number) && fabs(number) < largest_code)
        return ax_arena_format(ax_arena_of(stage), ax_error_of(stage), "%.0f", number + 0);
    return ax_arena_text(ax_arena_of(stage), ax_value_summarise(value).text, ax_error_of(stage));
}

/* Moves the oldest trigger to the back of the queue. */
static ax_status requeue(ax_stage *stage, const instance *self)
{
    double time = *(const double *)ax_history_data(self->times);
    const char *label = ax_label_queue_pop(stage, self->labels);
    ax_history_drop(self->times, 1);
    AX_TRY(ax_history_push(stage, self->times, &time, 1));
    return ax_label_queue_push(stage, self->labels, label);
}

static ax_status take_trigger(ax_stage *stage, const instance *self, const ax_trigger *trigger)
{
    if (!trigger->has_timestamp || !isfinite(trigger->timestamp))
        return ax_fail(stage, "a trigger needs a finite timestamp, on the signal's clock");
    size_t count = ax_history_rows(self->times), earlier = count;
    if (count >= MOST_WAITING)
        return ax_fail_as(stage, AX_RESOURCE_EXHAUSTED, "buffer_full",
                          "%d triggers already wait for their data; are they on the signal's clock?",
                          MOST_WAITING);
    const char *label = label_of(stage, &trigger->value);
    while (earlier > 0 && ((const double *)ax_history_data(self->times))[earlier - 1] > trigger->timestamp)
        earlier--;
    /* A queue only grows at its back, so a trigger that comes out of order takes a full turn of it. */
    for (size_t i = 0; earlier < count && i < earlier; i++)
        AX_TRY(requeue(stage, self));
    AX_TRY(ax_history_push(stage, self->times, &trigger->timestamp, 1));
    AX_TRY(ax_label_queue_push(stage, self->labels, label));
    for (size_t i = earlier; i < count; i++)
        AX_TRY(requeue(stage, self));
    return AX_OK;
}

static void name_trigger_in_notice(ax_stage *stage, double time, const char *label)
{
    ax_notice_number(stage, "time", time);
    ax_notice_value(stage, "label", (ax_value){AX_VALUE_TEXT, .text = label});
}

static void reject_trigger(ax_stage *stage, double time, const char *label, const char *why)
{
    ax_notify(stage, "trigger_rejected", "the trigger \"%.60s\" at %.15g s gives no epoch: %s", label, time,
              why);
    name_trigger_in_notice(stage, time, label);
}

/* Whether the epoch passes `reject`. If not, a notice names the first channel that fails it. */
static bool is_clean(ax_stage *stage, const instance *self, const void *epoch, double time, const char *label)
{
    const ax_layout *layout = self->layout;
    double *spans = isnan(self->given->reject) ? NULL : ax_scratch(stage, layout->width, sizeof *spans);
    if (!spans)
        return true;
    self->kernels->peak_to_peak(spans, epoch, self->stretch.rows, layout->width);
    size_t worst = 0;
    while (worst < layout->width && spans[worst] <= self->given->reject)
        worst++;
    if (worst == layout->width)
        return true;
    const ax_column *names =
        layout->rank == 2 ? ax_label_column(ax_dim_coords(&layout->dims[1 - layout->chunk_dim])) : NULL;
    int64_t index = (int64_t)worst;
    ax_cell_buffer buffer;
    const char *channel = names ? ax_column_text(names, worst, buffer)
                                : ax_column_text(&(ax_column){"", AX_I64, &index}, 0, buffer);
    ax_notify(stage, "epoch_rejected",
              "the epoch \"%.60s\" at %.15g s is left out: channel %.60s spans %g, and reject=%g", label,
              time, channel, spans[worst], self->given->reject);
    name_trigger_in_notice(stage, time, label);
    ax_notice_value(stage, "channel", (ax_value){AX_VALUE_TEXT, .text = channel});
    return false;
}

/* How many of the waiting triggers the signal has passed. */
static size_t count_due(const instance *self)
{
    const double *times = ax_history_data(self->times);
    double rows = (double)ax_history_rows(self->signal.rows);
    size_t due = 0;
    while (due < ax_history_rows(self->times) &&
           !(ax_timeline_find(&self->signal, times[due]) + self->stretch.last >= rows))
        due++;
    return due;
}

static ax_status cut_epochs(ax_stage *stage, const instance *self, const ax_chunk *in, size_t due)
{
    size_t width = self->layout->width, rows = self->stretch.rows, kept = 0;
    ax_emission *out = ax_emit(stage, 0, &(ax_chunk){.attrs = in->attrs}, due);
    double *times = ax_scratch(stage, due, sizeof *times);
    const char **labels = ax_scratch(stage, due, sizeof *labels);
    AX_TRY(ax_spend(stage, (double)due * epoch_operations(self)));
    for (size_t i = 0; i < due; i++) {
        double time = times[kept] = *(const double *)ax_history_data(self->times);
        const char *label = labels[kept] = ax_label_queue_pop(stage, self->labels);
        AX_TRY(ax_status_of(stage));
        ax_history_drop(self->times, 1);
        const void *epoch =
            ax_timeline_cut(&self->signal, ax_timeline_find(&self->signal, time), &self->stretch);
        if (!epoch)
            reject_trigger(stage, time, label,
                           "it starts before the signal does, spans a gap, or came later than late allows");
        else if (is_clean(stage, self, epoch, time, label))
            self->kernels->subtract_baseline((char *)out->data + kept++ * rows * self->signal.row_bytes,
                                             epoch, rows, width, self->baseline_first, self->baseline_rows);
    }
    out->chunk.rows = kept;
    AX_TRY(ax_add_row_axis(stage, out, "epoch", "s", AX_F64, times));
    return ax_add_row_axis(stage, out, "label", "", AX_TEXT, labels);
}

static ax_status run(ax_stage *stage, const void *memory, unsigned port, const ax_chunk *in)
{
    const instance *self = memory;
    if (port == 1)
        AX_TRY(take_trigger(stage, self, in->trigger));
    else
        AX_TRY(ax_timeline_add(stage, &self->signal, in, self->given->tolerance));
    size_t due = self->layout ? count_due(self) : 0;
    return due ? cut_epochs(stage, self, port == 0 ? in : &(ax_chunk){0}, due) : AX_OK;
}

static ax_status finish(ax_stage *stage, const void *memory)
{
    const instance *self = memory;
    const double *times = ax_history_data(self->times);
    for (size_t i = 0; i < ax_history_rows(self->times); i++) {
        const char *label = ax_label_queue_pop(stage, self->labels);
        AX_TRY(ax_status_of(stage));
        reject_trigger(stage, times[i], label, "the signal ends before it does");
    }
    return ax_status_of(stage);
}

AX_PROCESSOR(
    epochs,
    .summary = "Cuts a labelled epoch out of a signal for each trigger on its second input, as MNE does.",
    .details =
        "The output is (epoch, time, ch). Along `epoch`, the axis `epoch` holds each trigger's time, and "
        "`label` its "
        "value as text. The trigger, start and end are each rounded to the nearest sample, and both ends are "
        "included, so every epoch has the same length. An epoch comes in the reply to whichever arrives "
        "last, "
        "the trigger or its data. A trigger that gives none gets a notice: epoch_rejected if it fails "
        "`reject`, "
        "and trigger_rejected if it reaches past either end of the signal, spans a gap, or comes too late. A "
        "trigger must have a timestamp; its period is ignored. Filter before this stage.",
    .keywords = AX_LIST("epoch", "trials", "segment"),
    .examples =
        AX_LIST("inputs signal, triggers; (signal, triggers) | epochs(start=-0.02, end=0.08, "
                "baseline=[-0.02, 0])",
                "inputs signal, triggers; (signal, triggers) | epochs(start=0.01, end=0.03, reject=5.5, "
                "late=0.3)"),
    .settings = table, .settings_size = sizeof(settings), .instance_size = sizeof(instance), .inputs = 2,
    .takes = {AX_TAKES_REAL, AX_TAKES_TRIGGERS}, .state_version = 1, .check = check, .configure = configure,
    .run = run, .finish = finish);
