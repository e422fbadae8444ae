/* Aligns two inputs in time and joins them. */
#include "stages/combine/joined_axis.h"
#include "support/pairing.h"

typedef struct {
    const char *axis, *align_axis, *label_a, *label_b, *new_key;
    bool relabel_axis, assert_identical_shared_axes;
    double buffer_dur, tolerance;
    int on_overflow;
} settings;

static const ax_setting table[] = {
    {AX_FIELD(settings, axis), .preset = "ch",
     .help = "The dimension to join along. If the inputs lack it, it is added last."},
    {AX_FIELD(settings, align_axis), .preset = "time", .nullable = true,
     .help = "The chunk dimension, or none for whichever that is."},
    AX_BUFFER_DUR_SETTING(settings),
    AX_JOIN_SETTINGS(settings),
    AX_TOLERANCE_SETTING(settings),
    AX_OVERFLOW_SETTING(settings),
    {0},
};

static ax_status expand(ax_stage *stage, const void *options)
{
    (void)options;
    return ax_expand(
        stage, "inputs a, b; (a, b) | concat(axis=$axis, align_axis=$align_axis, buffer_dur=$buffer_dur, "
               "tolerance=$tolerance, on_overflow=$on_overflow, " AX_JOIN_ARGUMENTS ")");
}

AX_PROCESSOR(
    merge, .summary = "Joins two inputs by their times, such as branches of unequal delay.",
    .details =
        "It is concat, which itself pairs rows by their times, with time as the chunk dimension by default.",
    .examples = AX_LIST("inputs a, b; (a, b) | merge(label_a=_left, label_b=_right)"), .settings = table,
    .settings_size = sizeof(settings), .inputs = 2, .state_version = 1, .expand = expand);
