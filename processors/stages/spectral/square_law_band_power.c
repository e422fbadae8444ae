/* The power of one band, smoothed by a filter. */
#include "api/processor.h"

typedef struct {
    ax_value bandpass, lowpass, downsample;
} settings;

static const ax_setting table[] = {
    {AX_FIELD(settings, bandpass), .preset = "none", .live = true,
     .help = "Settings of butterworth_filter, such as {cuton=70, cutoff=170}. The order is 4 unless given."},
    {AX_FIELD(settings, lowpass), .preset = "none", .live = true,
     .help = "The same for the filter that smooths the squares, such as {cutoff=10}."},
    {AX_FIELD(settings, downsample), .preset = "none",
     .help = "Settings of downsample, such as {target_rate=50}."},
    {0},
};

static ax_status expand(ax_stage *stage, const void *values)
{
    (void)values;
    return ax_expand(stage, "butterworth_filter(order=4, $bandpass) | pow(exponent=2)"
                            " | butterworth_filter(order=4, $lowpass) | downsample($downsample)");
}

AX_PROCESSOR(
    square_law_band_power, .summary = "Gives the power of one band, by squaring and smoothing.",
    .details = "It filters, squares, filters again and downsamples. The second filter rings, so the result "
               "can dip below zero.",
    .examples = AX_LIST("square_law_band_power(bandpass={cuton=70, cutoff=170}, lowpass={cutoff=10}, "
                        "downsample={target_rate=50})"),
    .settings = table, .settings_size = sizeof(settings), .state_version = 1, .expand = expand);
