/* The settings that resample and resample_concat share. */
#ifndef AX_STAGES_COMBINE_RESAMPLING_H
#define AX_STAGES_COMBINE_RESAMPLING_H

#include "support/backlog.h"

#define AX_RESAMPLING_SETTINGS(settings)                                                                     \
    {AX_FIELD(settings, max_chunk_delay),                                                                    \
     .preset = "none",                                                                                       \
     .min = 0,                                                                                               \
     .max = INFINITY,                                                                                        \
     .unit = "s",                                                                                            \
     .live = true,                                                                                           \
     .help = "Has no effect, since output never depends on the wall clock."},                                \
        {AX_FIELD(settings, fill_value), .preset = "extrapolate", .live = true,                              \
         .help =                                                                                             \
             "For times before the signal's first sample: extrapolate, last (that sample), or a number."},   \
        {AX_FIELD(settings, buffer_duration),                                                                \
         .preset = "2",                                                                                      \
         .min = 0,                                                                                           \
         .max = 1e9,                                                                                         \
         .unit = "s",                                                                                        \
         .live = true,                                                                                       \
         .help = "How far one input may run ahead of the other. A longer jump of the signal's clock starts " \
                 "it afresh."},                                                                              \
        {AX_FIELD(settings, reference_reset_after_chunks),                                                   \
         .preset = "3",                                                                                      \
         .nullable = true,                                                                                   \
         .min = 1,                                                                                           \
         .max = 1e9,                                                                                         \
         .live = true,                                                                                       \
         .help = "After this many chunks running that lie in the past, the reference's clock is taken to "   \
                 "have restarted."},                                                                         \
        AX_OVERFLOW_SETTING(settings)

#endif
