/* The settings that decimate shares with the filter inside it. */
#ifndef AX_STAGES_FILTER_DECIMATION_H
#define AX_STAGES_FILTER_DECIMATION_H

#include "api/processor.h"

typedef struct {
    double target_rate;
    int64_t factor;
    const char *axis;
} ax_decimation;

extern const ax_setting ax_decimation_table[];

ax_status ax_decimation_check(ax_stage *stage, const void *options);

#endif
