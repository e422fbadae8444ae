/* The mean of the rows that have each label, and its standard error.
 *
 * The number of labels is not known ahead, so their moments are rows of a queue, which only grows at its
 * back. A label that changes gets a new row there. Once most rows are stale, all labels get new ones. */
#include <string.h>

#include "numerics/kernels/evoked.h"
#include "stages/epoch/label_queue.h"
#include "support/along.h"
#include "support/labels.h"
#include "support/timeline.h"

enum {
    MOST_LABELS = 1 << 14
};

typedef struct {
    bool running;
    int64_t ddof;
} settings;

typedef struct {
    const settings *given;
    const ax_layout *layout;
    const ax_evoked_kernels *kernels;
    ax_history *labels;
    ax_history *tallies; /* for each of those: its count, and its row of the moments */
    ax_history *moments; /* means, and then sums of squared deviations */
} instance;

typedef struct {
    const char *label;
    double count;
    const double *moments; /* NULL before its first row */
    bool changes;          /* with this chunk */
    double *fresh;         /* if so: its new moments */
    size_t row;
} condition;

/* In the order of their labels. */
typedef struct {
    condition *items;
    size_t count;
} condition_list;

/* The two outputs, while they are being filled. */
typedef struct {
    ax_emission *means, *errors;
    const char **labels;
    int64_t *counts;
    double *spare; /* one row */
    size_t rows;
} report;

static const ax_setting table[] = {
    {AX_FIELD(settings, running), .preset = "false", .live = true,
     .help = "Whether a label's row also comes out whenever it changes."},
    {AX_FIELD(settings, ddof), .preset = "0", .min = 0, .max = 1, .live = true,
     .help =
         "The variance behind the standard error is divided by the count less this: 0 as in MNE, or 1 as in "
         "scipy.stats.sem."},
    {0},
};

/* For one label. */
static double report_operations(const instance *self)
{
    return 30 * (double)self->layout->width;
}

static ax_status configure(ax_stage *stage, const void *options, void *memory, const ax_layout *const in[])
{
    instance *self = memory;
    AX_TRY(ax_require_chunk_dim(stage, in[0], NULL));
    *self = (instance){options, in[0], ax_evoked_kernels_for(ax_simd_of(stage), in[0]->dtype)};
    self->labels = ax_label_queue_new(stage);
    self->tallies = ax_queue_new(stage, "tallies", AX_F64, 2, MOST_LABELS);
    self->moments =
        ax_channel_queue(stage, "moments", AX_F64, (ax_per_channel){2, .start = NAN}, 2 * MOST_LABELS);
    ax_layout out = *in[0];
    ax_layout_remove_dim(&out, out.chunk_dim);
    if (ax_layout_find(&out, "count") != AX_NO_DIM)
        return ax_fail(stage,
                       "gives its rows the axis \"count\", but its input has a dimension of that name");
    AX_TRY(ax_add_dim(stage, &out, 0, "the new dimension", (ax_dim){"label"}));
    ax_layout_set_chunk_dim(&out, 0);
    /* A spare row, and a label's two moments while they are rewritten. */
    ax_expect_scratch(stage, ax_size_multiply(in[0]->width, 3 * sizeof(double)), 0);
    if (self->given->running)
        ax_expect_work(stage, report_operations(self), INFINITY);
    ax_set_output(stage, 0, &out);
    ax_set_output(stage, 1, &out);
    return ax_status_of(stage);
}

/* The position that a label has in the list, or would have. */
static size_t place_of(const condition_list *list, const char *label)
{
    size_t low = 0, high = list->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (ax_compare_labels(list->items[middle].label, label) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Takes the labels and tallies out of the state, into a list that has room for `more`. */
static ax_status load_conditions(ax_stage *stage, const instance *self, size_t more, condition_list *list)
{
    size_t count = ax_history_rows(self->tallies);
    const double *tallies = ax_history_data(self->tallies), *moments = ax_history_data(self->moments);
    *list =
        (condition_list){ax_scratch(stage, count + ax_size_min(more, MOST_LABELS), sizeof(condition)), count};
    AX_TRY(ax_spend(stage, 200 * (double)count));
    for (size_t i = 0; i < count; i++) {
        const char *label = ax_label_queue_pop(stage, self->labels);
        double number = tallies[2 * i], row = tallies[2 * i + 1];
        AX_TRY(ax_status_of(stage));
        if (!(number >= 1 && number < 0x1p53 && row >= 0 && row < (double)ax_history_rows(self->moments)) ||
            (i > 0 && ax_compare_labels(list->items[i - 1].label, label) >= 0))
            return ax_fail_as(stage, AX_FAILED_PRECONDITION, "state_layout",
                              "its labels, tallies and moments do not agree; reset it");
        list->items[i] =
            (condition){label, number, moments + (size_t)row * 2 * self->layout->width, .row = (size_t)row};
    }
    ax_history_drop(self->tallies, count);
    ax_history_drop(self->labels, ax_history_rows(self->labels));
    return AX_OK;
}

static ax_status save_conditions(ax_stage *stage, const instance *self, const condition_list *list)
{
    for (const condition *each = list->items; each < list->items + list->count; each++) {
        AX_TRY(ax_history_push(stage, self->tallies, (double[]){each->count, (double)each->row}, 1));
        AX_TRY(ax_label_queue_push(stage, self->labels, each->label));
    }
    return AX_OK;
}

static ax_status mark_changing(ax_stage *stage, condition_list *list, const char *label)
{
    size_t place = place_of(list, label);
    condition *found = &list->items[place];
    AX_TRY(ax_spend(stage, 500 + 30 * (double)strlen(label)));
    if (place == list->count || strcmp(found->label, label) != 0) {
        if (list->count == MOST_LABELS)
            return ax_fail_as(stage, AX_RESOURCE_EXHAUSTED, "buffer_full",
                              "its rows have more than %d different labels", MOST_LABELS);
        AX_TRY(ax_spend(stage, 8 * (double)list->count));
        memmove(found + 1, found, (list->count++ - place) * sizeof *found);
        *found = (condition){.label = label};
    }
    found->changes = true;
    return AX_OK;
}

/* Gives each condition that changes a new row, with a copy of its moments. */
static ax_status renew_moments(ax_stage *stage, const instance *self, condition_list *list)
{
    size_t row = ax_history_rows(self->moments), changing = 0, size = 2 * self->layout->width;
    for (size_t i = 0; i < list->count; i++)
        changing += list->items[i].changes;
    bool renews_all = changing == list->count || row + changing > 2 * list->count;
    if (renews_all) {
        ax_history_drop(self->moments, row);
        row = 0;
        changing = list->count;
    }
    double *fresh = ax_history_extend(stage, self->moments, changing);
    AX_TRY(ax_spend(stage, (double)changing * (double)size));
    for (condition *each = list->items; each < list->items + list->count; each++) {
        if (!each->changes && !renews_all)
            continue;
        if (each->moments)
            memcpy(fresh, each->moments, size * sizeof *fresh);
        else
            memset(fresh, 0, size * sizeof *fresh);
        each->moments = each->fresh = fresh;
        each->row = row++;
        fresh += size;
    }
    return AX_OK;
}

static ax_status begin_report(ax_stage *stage, const instance *self, ax_map attrs, size_t rows, report *out)
{
    const ax_chunk like = {.attrs = attrs};
    out->means = ax_emit(stage, 0, &like, rows);
    out->errors = ax_emit(stage, 1, &like, rows);
    out->labels = ax_scratch(stage, rows, sizeof *out->labels);
    out->counts = ax_scratch(stage, rows, sizeof *out->counts);
    out->spare = ax_scratch(stage, self->layout->width, sizeof *out->spare);
    AX_TRY(ax_spend(stage, (double)rows * report_operations(self)));
    for (size_t port = 0; port < 2; port++) {
        AX_TRY(ax_add_row_axis(stage, port ? out->errors : out->means, "label", "", AX_TEXT, out->labels));
        AX_TRY(ax_add_row_axis(stage, port ? out->errors : out->means, "count", "", AX_I64, out->counts));
    }
    return AX_OK;
}

static void report_condition(const instance *self, const condition *given, report *out)
{
    size_t width = self->layout->width, at = out->rows * width * ax_dtype_size(self->layout->dtype);
    double divisor = (given->count - (double)self->given->ddof) * given->count;
    for (size_t i = 0; i < width; i++) {
        double variance = given->moments[width + i] / divisor;
        out->spare[i] = variance >= 0 ? sqrt(variance) : NAN;
    }
    ax_dtype_convert(self->layout->dtype, (char *)out->means->data + at, AX_F64, given->moments, width);
    ax_dtype_convert(self->layout->dtype, (char *)out->errors->data + at, AX_F64, out->spare, width);
    out->labels[out->rows] = given->label;
    out->counts[out->rows++] = (int64_t)given->count;
}

static ax_status run(ax_stage *stage, const void *memory, unsigned port, const ax_chunk *in)
{
    (void)port;
    const instance *self = memory;
    const ax_coords *axis = ax_chunk_row_axis(in, "label");
    const ax_column *column = axis && axis->rank == 1 ? ax_label_column(axis) : NULL;
    const char *const *labels = column ? ax_column_labels(stage, column, in->rows) : NULL;
    condition_list list;
    report out = {0};
    AX_TRY(load_conditions(stage, self, in->rows, &list));
    for (size_t i = 0; i < in->rows; i++)
        AX_TRY(mark_changing(stage, &list, labels ? labels[i] : ""));
    AX_TRY(renew_moments(stage, self, &list));
    if (self->given->running)
        AX_TRY(begin_report(stage, self, in->attrs, in->rows, &out));
    size_t width = in->layout->width, row_bytes = width * ax_dtype_size(in->layout->dtype);
    for (size_t i = 0; i < in->rows; i++) {
        condition *own = &list.items[place_of(&list, labels ? labels[i] : "")];
        self->kernels->add(own->fresh, own->fresh + width, (const char *)in->data + i * row_bytes, width,
                           ++own->count);
        if (self->given->running)
            report_condition(self, own, &out);
    }
    return save_conditions(stage, self, &list);
}

static ax_status finish(ax_stage *stage, const void *memory)
{
    const instance *self = memory;
    condition_list list;
    report out = {0};
    AX_TRY(load_conditions(stage, self, 0, &list));
    AX_TRY(begin_report(stage, self, (ax_map){0}, list.count, &out));
    for (size_t i = 0; i < list.count; i++)
        report_condition(self, &list.items[i], &out);
    return AX_OK;
}

AX_PROCESSOR(
    average, .summary = "Averages the epochs that have each label, and gives the standard error too.",
    .details =
        "At the finish it gives one row for each label, sorted, as (label, time, ch). Along `label`, the "
        "axis "
        "`label` names each row, and `count` says how many epochs it has. The second output is the standard "
        "error, in the same form: `mean, error = ... | average`. It averages the rows of any stream, by "
        "their axis "
        "`label`, so `spectrum` may come between `epochs` and this stage. Rows without that axis have the "
        "label "
        "\"\". A reset starts the averages again. Under remap, a channel that joins is NaN for the labels "
        "that have come before it.",
    .keywords = AX_LIST("erp", "evoked"),
    .examples = AX_LIST("inputs signal, triggers; (signal, triggers) | epochs(start=-0.02, end=0.08) | "
                        "average(running=true)",
                        "mean, error = input | average(running=true)"),
    .settings = table, .settings_size = sizeof(settings), .instance_size = sizeof(instance), .outputs = 2,
    .state_version = 1, .configure = configure, .run = run, .finish = finish);
