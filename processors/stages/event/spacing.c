/* Turns the durations of event stages into samples. */
#include "stages/event/spacing.h"

double ax_event_gain(ax_stage *stage, const ax_layout *layout)
{
    double gain = ax_require_gain(stage, layout);
    int time = ax_layout_find(layout, "time");
    if (ax_status_of(stage) == AX_OK && time != AX_NO_DIM && time != layout->chunk_dim)
        ax_fail(stage, "works along \"time\", but the chunk dimension of %s is \"%s\"",
                ax_layout_summarise(layout).text, layout->dims[layout->chunk_dim].name);
    return gain;
}

int64_t ax_whole_samples(double duration, double gain)
{
    return (int64_t)fmin(fmax(ax_snap_count(duration * (1 / gain)), 0), 1e15);
}

void ax_spacing_configure(ax_stage *stage, ax_spacing *spacing, double duration, double gain)
{
    int64_t samples = ax_whole_samples(duration, gain);
    spacing->dead_samples = samples > 2 ? samples : 0;
    spacing->samples = ax_counter(stage, "samples", 1, 0, AX_LAST_SAMPLE_NUMBER);
    spacing->last_events = ax_channel_counter(stage, "last_events", 0, AX_LAST_SAMPLE_NUMBER);
    ax_fact_integer(stage, "refractory_samples", spacing->dead_samples);
}
