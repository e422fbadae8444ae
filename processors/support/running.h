/* The settings, state and `run` of the stages that follow an exponentially weighted mean. */
#ifndef AX_SUPPORT_RUNNING_H
#define AX_SUPPORT_RUNNING_H

#include "numerics/kernels/moments.h"
#include "support/positions.h"

typedef struct {
    double time_constant;
    const char *axis;
    bool accumulate, passthrough, reset_on_resume;
    double min_std; /* a setting of the scaler alone */
} ax_running_settings;

/* clang-format off */
#define AX_RUNNING_SETTINGS                                                                                  \
    {AX_FIELD(ax_running_settings, time_constant), .preset = "1", .min = 1e-9, .max = 1e9, .unit = "s",      \
     .live = true, .help = "The time in which a sample's weight falls to 1/e."},                             \
    AX_CHUNK_AXIS_SETTING(ax_running_settings),                                                              \
    {AX_FIELD(ax_running_settings, accumulate), .preset = "true", .live = true,                              \
     .help = "False freezes the statistics, which makes them calibration. Each sample is then treated as "    \
             "the first to follow them."},           \
    {AX_FIELD(ax_running_settings, passthrough), .preset = "false", .live = true,                            \
     .help = "Pass the data on, and leave the statistics as they are."},                                     \
    {AX_FIELD(ax_running_settings, reset_on_resume), .preset = "false", .live = true,                        \
     .help = "Forget the statistics during passthrough."}
/* clang-format on */

typedef struct {
    ax_moments moments;
    void (*kernel)(const ax_moments *moments, void *out, const void *in, size_t rows, double *gains);
} ax_running;

/* For a stage that has one inside it: declares the state, and computes a chunk's output. */
AX_MUST_CHECK ax_status ax_running_start(ax_stage *stage, ax_running *running,
                                         const ax_running_settings *settings, const ax_layout *in,
                                         ax_moments_output output);
AX_MUST_CHECK ax_status ax_running_apply(ax_stage *stage, const ax_running *running, void *out,
                                         const ax_chunk *in);

/* For a stage that is one. */
void ax_running_key(const void *settings, unsigned port, const ax_layout *in, ax_state_key *key);
ax_status ax_running_configure(ax_stage *stage, const void *settings, void *instance, const ax_layout *in,
                               ax_moments_output output);
ax_status ax_running_run(ax_stage *stage, const void *instance, unsigned port, const ax_chunk *in);

#define AX_RUNNING                                                                                           \
    .settings_size = sizeof(ax_running_settings), .instance_size = sizeof(ax_running), .state_version = 1,   \
    .key = ax_running_key, .run = ax_running_run

#endif
