/* The spectrum of each window, as a stream along time. */
#include "stages/spectral/spectrum_settings.h"

typedef struct {
    double window_dur, window_shift;
    int window_anchor, window, transform, output;
} settings;

static const ax_setting table[] = {
    {AX_FIELD(settings, window_dur), .preset = "none", .min = 1e-9, .max = 1e9, .unit = "s",
     .help = "The length of each transform. With none, it is each chunk's."},
    {AX_FIELD(settings, window_shift), .preset = "none", .min = 1e-9, .max = 1e9, .unit = "s",
     .help = "From one spectrum to the next. With none, each chunk gives one."},
    {AX_FIELD(settings, window_anchor), .preset = "beginning",
     .choices = AX_LIST("beginning", "end", "middle"), .live = true,
     .help = "The point of a window that its stamp gives."},
    AX_SPECTRUM_SETTINGS(settings),
    {0},
};

static ax_status expand(ax_stage *stage, const void *values)
{
    (void)values;
    return ax_expand(stage, "window(axis=\"time\", window_dur=$window_dur, window_shift=$window_shift, "
                            "zero_pad_until=shift, anchor=$window_anchor)"
                            " | spectrum(axis=\"time\", window=$window, transform=$transform, output=$output)"
                            " | modify_axis(name_map={win=\"time\"})");
}

AX_PROCESSOR(spectrogram, .summary = "Gives the spectrum of a sliding window.",
             .details =
                 "It is window, spectrum and modify_axis: (time, ch) becomes (time, freq, ch). The chunk "
                 "dimension must be time. Zeros before the stream complete the first window after one shift.",
             .chunking = "unless window_dur and window_shift are set", .keywords = AX_LIST("stft", "tfr"),
             .examples = AX_LIST("spectrogram(window_dur=0.1, window_shift=0.02)",
                                 "spectrogram(window_dur=0.05, window=hanning, transform=rel_power)"),
             .settings = table, .settings_size = sizeof(settings), .takes = {AX_TAKES_COMPLEX},
             .state_version = 1, .expand = expand);
