/* The settings that fbcca shares with streaming_fbcca. */
#ifndef AX_STAGES_SPECTRAL_FBCCA_SETTINGS_H
#define AX_STAGES_SPECTRAL_FBCCA_SETTINGS_H

#include "api/processor.h"

#define AX_FBCCA_MEMBERS                                                                                     \
    const char *time_dim, *ch_dim, *filterbank_dim, *target_freq_dim;                                        \
    int64_t harmonics;                                                                                       \
    ax_numbers freqs;                                                                                        \
    double softmax_beta, max_int_time

/* clang-format off */
#define AX_FBCCA_SETTINGS(settings)                                                                         \
    {AX_FIELD(settings, time_dim), .help = "The dimension of time within a window."},                       \
    {AX_FIELD(settings, ch_dim), .help = "The dimension of channels."},                                     \
    {AX_FIELD(settings, filterbank_dim), .preset = "none",                                                  \
     .help = "The dimension of sub-bands, of which the n-th counts n^-1.25 + 0.25 times."},                 \
    {AX_FIELD(settings, harmonics), .preset = "5", .min = 1, .max = 100, .live = true,                      \
     .help = "How many multiples of each frequency to match, itself included."},                            \
    {AX_FIELD(settings, freqs), .preset = "[]", .unit = "Hz", .live = true,                                 \
     .help = "The frequencies to test; at least one."},                                                     \
    {AX_FIELD(settings, softmax_beta), .preset = "1", .min = -1e9, .max = 1e9, .live = true,                \
     .help = "The sharpness of the softmax across frequencies; 0 gives the scores themselves."},            \
    {AX_FIELD(settings, target_freq_dim), .preset = "target_freq",                                          \
     .help = "The name of the new, last dimension."},                                                       \
    {AX_FIELD(settings, max_int_time), .preset = "0", .min = 0, .max = 1e9, .unit = "s", .live = true,      \
     .help = "If not 0, only the samples before the one nearest this time are used."}
/* clang-format on */

#endif
