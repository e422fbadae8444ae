/* The root mean square of one band, in bins of whole samples. */
#include "api/processor.h"

typedef struct {
    ax_value bandpass;
    double bin_duration;
    bool apply_sqrt;
} settings;

static const ax_setting table[] = {
    {AX_FIELD(settings, bandpass), .preset = "none", .live = true,
     .help = "Settings of butterworth_filter, such as {cuton=70, cutoff=170}. The order is 4 unless given."},
    {AX_FIELD(settings, bin_duration), .preset = "0.05", .min = 1e-9, .max = 1e9, .unit = "s",
     .help = "A bin's length, rounded down to samples."},
    {AX_FIELD(settings, apply_sqrt), .preset = "true", .help = "If false, the result is the mean square."},
    {0},
};

static ax_status expand(ax_stage *stage, const void *values)
{
    return ax_expand(stage,
                     "butterworth_filter(order=4, $bandpass) | pow(exponent=2)"
                     " | window(axis=\"time\", newaxis=\"bin\", window_dur=$bin_duration, "
                     "window_shift=$bin_duration, zero_pad_until=\"none\")"
                     " | aggregate(axis=\"time\", operation=mean) | modify_axis(name_map={bin=\"time\"})%s",
                     ((const settings *)values)->apply_sqrt ? " | pow(exponent=0.5)" : "");
}

AX_PROCESSOR(rms_band_power, .summary = "Gives the root mean square of one band in each bin of time.",
             .details =
                 "It filters, squares, averages over bins and takes the root. Bins are stamped at their "
                 "start. The chunk dimension must be time.",
             .examples = AX_LIST("rms_band_power(bandpass={cuton=70, cutoff=170}, bin_duration=0.02)",
                                 "rms_band_power(apply_sqrt=false)"),
             .settings = table, .settings_size = sizeof(settings), .state_version = 1, .expand = expand);
