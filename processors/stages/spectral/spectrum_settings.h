/* The settings that spectrum shares with spectrogram. */
#ifndef AX_STAGES_SPECTRAL_SPECTRUM_SETTINGS_H
#define AX_STAGES_SPECTRAL_SPECTRUM_SETTINGS_H

#include "api/processor.h"

/* clang-format off */
#define AX_SPECTRUM_SETTINGS(settings)                                                                      \
    {AX_FIELD(settings, window), .preset = "hamming", .live = true,                                         \
     .choices = AX_LIST("hamming", "hanning", "bartlett", "blackman", "none"),                              \
     .help = "The symmetric taper; none is rectangular."},                                                  \
    {AX_FIELD(settings, transform), .preset = "rel_db", .live = true,                                       \
     .choices = AX_LIST("raw_complex", "real", "imag", "rel_power", "rel_db"),                              \
     .help = "What to give of each bin X. rel_power is |X|^2 / (gain * sum(window^2)), and rel_db is "      \
             "10 log10 of that."},                                                                          \
    {AX_FIELD(settings, output), .preset = "positive", .choices = AX_LIST("full", "positive", "negative"),  \
     .help = "Which frequencies to give. Both halves include 0 Hz."}
/* clang-format on */

#endif
