/* Resamples the second input at the first one's times, and joins the two. */
#include "stages/combine/joined_axis.h"
#include "stages/combine/resampling.h"

typedef struct {
    const char *axis, *concat_axis, *label_a, *label_b, *new_key;
    double max_chunk_delay, buffer_duration;
    ax_value fill_value;
    int64_t reference_reset_after_chunks;
    bool relabel_axis, assert_identical_shared_axes;
    int on_overflow;
} settings;

static const ax_setting table[] = {
    {AX_FIELD(settings, axis), .preset = "time", .nullable = true,
     .help = "The chunk dimension, or none for whichever that is."},
    {AX_FIELD(settings, concat_axis), .preset = "ch", .help = "The dimension to join along."},
    AX_RESAMPLING_SETTINGS(settings),
    AX_JOIN_SETTINGS(settings),
    {0},
};

static ax_status expand(ax_stage *stage, const void *options)
{
    (void)options;
    return ax_expand(
        stage,
        "inputs a, b\n"
        "resample, reference = (b, a) | resample(axis=$axis, output_reference=true, fill_value=$fill_value, "
        "buffer_duration=$buffer_duration, reference_reset_after_chunks=$reference_reset_after_chunks, "
        "on_overflow=$on_overflow)\n"
        "(reference, resample) | concat(axis=$concat_axis, " AX_JOIN_ARGUMENTS ")");
}

AX_PROCESSOR(resample_concat,
             .summary = "Resamples the second input at the first one's times, and joins the two.",
             .details = "For two devices with clocks of their own. It is resample and then concat; the first "
                        "input's values pass unchanged.",
             .chunking = "Only in the last digits, as for resample.",
             .examples = AX_LIST("inputs a, b; slow = b | downsample(factor=3); (a, slow) | resample_concat"),
             .settings = table, .settings_size = sizeof(settings), .inputs = 2, .state_version = 1,
             .expand = expand);
