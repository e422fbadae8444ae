/* A spectrogram, reduced to one value for each band. */
#include "support/reduction.h"

typedef struct {
    ax_value spectrogram_settings, bands;
    int aggregation;
} settings;

static const ax_setting table[] = {
    {AX_FIELD(settings, spectrogram_settings), .preset = "none", .live = true,
     .help = "Settings of spectrogram, such as {window_dur=0.5, window_shift=0.02}."},
    {AX_FIELD(settings, bands), .preset = "[[17, 30], [70, 170]]", .nullable = true, .unit = "Hz",
     .live = true,
     .help = "The lower and upper edge of each band, both inclusive. With none, every bin is kept."},
    {AX_FIELD(settings, aggregation), .preset = "mean", .choices = ax_operation_names, .live = true,
     .help = "How the bins of a band are combined."},
    {0},
};

static ax_status expand(ax_stage *stage, const void *values)
{
    (void)values;
    return ax_expand(stage, "spectrogram($spectrogram_settings)"
                            " | ranged_aggregate(axis=\"freq\", bands=$bands, operation=$aggregation)");
}

AX_PROCESSOR(
    band_power, .summary = "Gives the power in frequency bands, from a sliding window.",
    .details =
        "It is spectrogram and ranged_aggregate. By default it averages decibels, not power; set "
        "transform=rel_power in spectrogram_settings for that. Its scale is ezmsg's, and "
        "depends on the window: doubling that changes the power of a sine fourfold. Use it for features "
        "that a decoder scales anyway. For power in physical units, use `welch`.",
    .chunking = "unless window_dur and window_shift are set",
    .examples = AX_LIST("band_power(spectrogram_settings={window_dur=0.1, window_shift=0.02}, "
                        "bands=[[18, 30], [70, 170]])"),
    .settings = table, .settings_size = sizeof(settings), .takes = {AX_TAKES_COMPLEX}, .state_version = 1,
    .expand = expand);
