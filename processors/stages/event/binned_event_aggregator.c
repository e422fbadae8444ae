/* Counts events, or sums their values, in each bin of time. */
#include "support/bins.h"

typedef struct {
    double bin_duration;
    bool scale_output;
    const char *axis;
    bool fractional, scale_by_value;
} settings;

static const ax_setting table[] = {
    AX_BIN_DURATION_SETTING(settings, "0.05"),
    {AX_FIELD(settings, scale_output), .preset = "true", .live = true,
     .help = "Divide by bin_duration, which gives a rate."},
    AX_CHUNK_AXIS_SETTING(settings),
    AX_FRACTIONAL_SETTING(settings),
    {AX_FIELD(settings, scale_by_value), .preset = "false",
     .help = "Sum the events' values rather than count them."},
    {0},
};

static ax_status configure(ax_stage *stage, const void *options, void *memory, const ax_layout *const in[])
{
    const settings *set = options;
    ax_bins *self = memory;
    AX_TRY(ax_require_chunk_dim(stage, in[0], set->axis));
    AX_TRY(ax_operation_check(stage, AX_NON_ZERO, in[0]->dtype));
    ax_bin_plan plan = {
        set->bin_duration, set->fractional, 1, {set->scale_by_value ? AX_SUM : AX_NON_ZERO}, AX_F64};
    ax_layout draft;
    AX_TRY(ax_bins_configure(stage, self, &plan, in[0], &draft));
    self->divisor = set->scale_output ? set->bin_duration : 1;
    ax_set_output(stage, 0, &draft);
    return ax_status_of(stage);
}

AX_PROCESSOR(binned_event_aggregator, .summary = "Counts events, or sums their values, in each bin of time.",
             .details =
                 "Any sample that is not zero is an event, and the output is float64. Bins are those of "
                 "binned_aggregate, but start afresh at every reset. Unlike rate, it divides by bin_duration "
                 "as given, even where fractional=false has shortened the bins.",
             .examples = AX_LIST("binned_event_aggregator(bin_duration=0.02, scale_output=false)",
                                 "binned_event_aggregator(bin_duration=0.0125, scale_by_value=true)"),
             .settings = table, .settings_size = sizeof(settings), .instance_size = sizeof(ax_bins),
             .takes = {AX_TAKES_ANY}, .state_version = 1, .configure = configure, .run = ax_bins_run,
             .finish = ax_bins_finish);
