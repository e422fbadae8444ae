/* The timing that event stages share: durations in samples, and the refractory rule. */
#ifndef AX_STAGES_EVENT_SPACING_H
#define AX_STAGES_EVENT_SPACING_H

#include "api/processor.h"

/* Samples are numbered from 1 since the last reset, and 0 stands for none. */
#define AX_LAST_SAMPLE_NUMBER ((int64_t)1 << 62)

/* Seconds from one row to the next. Fails unless the chunk dimension is regular, and is `time` if there is a
 * dimension of that name: an event stage must not run across windows by mistake. */
double ax_event_gain(ax_stage *stage, const ax_layout *layout);

/* The whole samples in a duration. */
int64_t ax_whole_samples(double duration, double gain);

typedef struct {
    int64_t dead_samples; /* 0 if there is no refractory period */
    int64_t *samples;     /* how many rows have gone before this chunk; the stage advances it */
    int64_t *last_events; /* for each channel */
} ax_spacing;

/* Declares the state. */
void ax_spacing_configure(ax_stage *stage, ax_spacing *spacing, double duration, double gain);

static inline int64_t ax_sample_number(const ax_spacing *spacing, size_t row)
{
    return *spacing->samples + (int64_t)row + 1;
}

/* Whether an event is far enough from its channel's last. If so, it becomes the last. */
static inline bool ax_spacing_admits(const ax_spacing *spacing, size_t channel, int64_t sample)
{
    int64_t *last = &spacing->last_events[channel];
    if (*last != 0 && sample - *last <= spacing->dead_samples)
        return false;
    *last = sample;
    return true;
}

#endif
