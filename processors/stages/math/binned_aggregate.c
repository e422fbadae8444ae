/* Reduces each bin of time to one row. */
#include <string.h>

#include "base/text.h"
#include "support/bins.h"

typedef struct {
    const char *axis;
    double bin_duration;
    ax_value operation;
    const char *newaxis;
    bool passthrough, fractional;
} settings;

static const ax_setting table[] = {
    AX_CHUNK_AXIS_SETTING(settings),
    AX_BIN_DURATION_SETTING(settings, "0.02"),
    {AX_FIELD(settings, operation), .preset = "mean",
     .help = "One of the operations of aggregate, or a list of them, which adds a last dimension."},
    {AX_FIELD(settings, newaxis), .preset = "metric", .live = true,
     .help = "The name of the dimension that a list of operations adds."},
    {AX_FIELD(settings, passthrough), .preset = "false",
     .help = "Pass the data on. Bins start afresh when this is turned off."},
    AX_FRACTIONAL_SETTING(settings),
    {0},
};

static ax_status read_operation(ax_stage *stage, const ax_value *value, ax_operation *operation)
{
    const char *name = ax_value_text(value);
    char allowed[160] = "";
    for (size_t i = 0; ax_operation_names[i]; i++) {
        *operation = (ax_operation)i;
        if (name && strcmp(name, ax_operation_names[i]) == 0)
            return AX_OK;
        ax_text_append(allowed, sizeof allowed, "%s%s", i ? ", " : "", ax_operation_names[i]);
    }
    return ax_fail(stage, "operation is %s, but must be one of %s", ax_value_summarise(value).text, allowed);
}

static ax_status read_operations(ax_stage *stage, const ax_value *value, ax_bin_plan *plan)
{
    bool listed = value->kind == AX_VALUE_LIST;
    plan->operation_count = listed ? value->list.count : 1;
    if (plan->operation_count == 0 || plan->operation_count > AX_MAX_BIN_OPERATIONS)
        return ax_fail(stage, "operation lists %zu, but must list from 1 to %d", plan->operation_count,
                       AX_MAX_BIN_OPERATIONS);
    for (size_t i = 0; i < plan->operation_count; i++)
        AX_TRY(read_operation(stage, listed ? &value->list.items[i] : value, &plan->operations[i]));
    return AX_OK;
}

static ax_status check(ax_stage *stage, const void *options)
{
    const settings *set = options;
    return read_operations(stage, &set->operation, &(ax_bin_plan){0});
}

/* The schedule depends on the rate alone, so that a relabel does not move the bins. */
static void key(const void *options, unsigned port, const ax_layout *in, ax_state_key *state_key)
{
    (void)options;
    (void)port;
    state_key->rule.chunk_dim_only = true;
    state_key->rule.extra = ax_dtype_is_complex(in->dtype);
}

static ax_status add_operation_dim(ax_stage *stage, const ax_bin_plan *plan, const char *name,
                                   ax_layout *draft)
{
    if (!*name || ax_layout_find(draft, name) != AX_NO_DIM)
        return ax_fail(stage, "newaxis is \"%s\", but must be a name that %s does not have", name,
                       ax_layout_summarise(draft).text);
    const char **labels = (const char **)ax_scratch(stage, plan->operation_count, sizeof *labels);
    if (!labels)
        return ax_status_of(stage);
    for (size_t i = 0; i < plan->operation_count; i++)
        labels[i] = ax_operation_names[plan->operations[i]];
    const ax_coords *coords = ax_coords_list(ax_arena_of(stage), name, "", AX_TEXT, (const void *)labels,
                                             plan->operation_count, ax_error_of(stage));
    AX_TRY(ax_status_of(stage));
    if (!ax_layout_insert_dim(draft, draft->rank,
                              (ax_dim){name, plan->operation_count, ax_coordinate_axis(coords)}))
        return ax_fail(stage, "a list for operation adds a dimension, but the input has all %d", AX_MAX_RANK);
    return AX_OK;
}

static ax_status configure(ax_stage *stage, const void *options, void *self, const ax_layout *const in[])
{
    const settings *set = options;
    if (set->passthrough)
        return ax_pass_through(stage);
    AX_TRY(ax_require_chunk_dim(stage, in[0], set->axis));
    ax_bin_plan plan = {set->bin_duration, set->fractional, .dtype = ax_dtype_for_arithmetic(in[0]->dtype)};
    AX_TRY(read_operations(stage, &set->operation, &plan));
    for (size_t i = 0; i < plan.operation_count; i++) {
        if (ax_operation_locates(plan.operations[i])) {
            plan.dtype = AX_F64;
            ax_mark_chunk_sensitive(stage);
        }
    }
    ax_layout draft;
    AX_TRY(ax_bins_configure(stage, self, &plan, in[0], &draft));
    if (set->operation.kind == AX_VALUE_LIST)
        AX_TRY(add_operation_dim(stage, &plan, set->newaxis, &draft));
    ax_set_output(stage, 0, &draft);
    return ax_status_of(stage);
}

AX_PROCESSOR(
    binned_aggregate, .summary = "Reduces each bin of time to one row.",
    .details = "A row is stamped with the start of its bin, and comes out with the bin's last sample. At "
               "2.5 samples a bin, bins hold 2, 3, 2, 3 samples. The schedule survives a change of "
               "channels: the one bin that straddles it is left out, with a `bin_dropped` notice. Sums, "
               "means and extremes keep only a running value; the other operations keep the bin's rows.",
    .chunking = "`argmin` and `argmax` give times by the offset of the chunk that closes the bin, so "
                "their last digit can differ.",
    .keywords = AX_LIST("bin", "binning"),
    .examples =
        AX_LIST("binned_aggregate(bin_duration=0.02, operation=mean)",
                "binned_aggregate(bin_duration=0.0025, operation=[min, max, nanmean])",
                "binned_aggregate(bin_duration=0.0705, operation=[median, std, trapezoid], fractional=false)",
                "binned_aggregate(operation=argmax)"),
    .settings = table, .settings_size = sizeof(settings), .instance_size = sizeof(ax_bins),
    .takes = {AX_TAKES_ANY}, .state_version = 1, .check = check, .key = key, .configure = configure,
    .run = ax_bins_run, .finish = ax_bins_finish);
