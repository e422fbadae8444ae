/* Lowers the rate without aliasing. */
#include "stages/filter/decimation.h"

static ax_status expand(ax_stage *stage, const void *options)
{
    (void)options;
    return ax_expand(stage, "anti_alias_filter(target_rate=$target_rate, factor=$factor, axis=$axis)"
                            " | downsample(target_rate=$target_rate, factor=$factor)");
}

AX_PROCESSOR(
    decimate, .summary = "Lowers the rate by a whole factor, after a low-pass filter against aliasing.",
    .details =
        "It is `anti_alias_filter` and then `downsample`. The gain at 0 Hz is 0.99426. A change of channels "
        "resets the filter, but does not shift which rows are kept.",
    .keywords = AX_LIST("subsample"), .examples = AX_LIST("decimate(factor=4)", "decimate(target_rate=300)"),
    .settings = ax_decimation_table, .settings_size = sizeof(ax_decimation), .check = ax_decimation_check,
    .expand = expand);
