/* Events per second in each bin of time. */
#include "stages/event/spacing.h"
#include "support/bins.h"

typedef struct {
    double bin_duration;
    bool fractional;
} settings;

static const ax_setting table[] = {
    AX_BIN_DURATION_SETTING(settings, "0.05"),
    AX_FRACTIONAL_SETTING(settings),
    {0},
};

static void key(const void *options, unsigned port, const ax_layout *in, ax_state_key *state_key)
{
    (void)options;
    (void)port;
    state_key->rule.extra = 2 * (uint64_t)in->dtype + (in->form == AX_FORM_SPARSE);
}

static ax_status configure(ax_stage *stage, const void *options, void *memory, const ax_layout *const in[])
{
    const settings *set = options;
    ax_bins *self = memory;
    ax_event_gain(stage, in[0]);
    AX_TRY(ax_status_of(stage));
    ax_dtype dtype = in[0]->form == AX_FORM_SPARSE ? AX_F64 : AX_F32;
    ax_layout draft;
    AX_TRY(ax_bins_configure(stage, self,
                             &(ax_bin_plan){set->bin_duration, set->fractional, 1, {AX_NON_ZERO}, dtype},
                             in[0], &draft));
    self->divisor = self->bin_gain;
    ax_set_output(stage, 0, &draft);
    return ax_status_of(stage);
}

AX_PROCESSOR(rate, .summary = "Gives the events per second in each bin of time.",
             .details =
                 "Any sample that is not zero is an event. Bins are those of binned_aggregate, but start "
                 "afresh at every reset, as on a change of dtype. Sparse input gives float64 and dense "
                 "input float32, which decides the floor of a later log.",
             .examples = AX_LIST("rate(bin_duration=0.05)", "compare(level=1) | rate(bin_duration=0.0125)",
                                 "rate(bin_duration=0.0004)"),
             .settings = table, .settings_size = sizeof(settings), .instance_size = sizeof(ax_bins),
             .takes = {AX_TAKES_ANY}, .state_version = 1, .key = key, .configure = configure,
             .run = ax_bins_run, .finish = ax_bins_finish);
