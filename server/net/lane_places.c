/* A count, and one for each CPU, under a mutex. */
#include "net/lane_places.h"

#include "base/clock.h"
#include "platform/metrics.h"

enum {
    PLACE_WAIT_NANOS = 200000000
};

void ax_lane_places_init(ax_lane_places *places, const ax_config *config)
{
    *places = (ax_lane_places){config, PTHREAD_MUTEX_INITIALIZER};
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&places->has_room, &attributes);
    pthread_condattr_destroy(&attributes);
}

static int quietest_cpu(const ax_lane_places *places)
{
    int best = -1;
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &places->config->lane_cpus) &&
            (best < 0 || places->lanes_on[cpu] < places->lanes_on[best]))
            best = cpu;
    return best;
}

ax_status ax_lane_places_take(ax_lane_places *places, int *cpu, ax_error *error)
{
    size_t most = places->config->max_lanes;
    struct timespec until = ax_clock_timespec(ax_clock_now() + PLACE_WAIT_NANOS);
    pthread_mutex_lock(&places->mutex);
    for (int is_late = 0; places->taken == most && !is_late;)
        is_late = pthread_cond_timedwait(&places->has_room, &places->mutex, &until);
    bool has_place = places->taken < most;
    if (has_place) {
        places->taken++;
        if ((*cpu = quietest_cpu(places)) >= 0)
            places->lanes_on[*cpu]++;
        ax_metrics_add(AX_METRIC_LANES, 1);
    }
    pthread_mutex_unlock(&places->mutex);
    return has_place ? AX_OK
                     : ax_error_set(error, AX_RESOURCE_EXHAUSTED, "lane_limit",
                                    "every lane is taken: the server has its --max-lanes, %zu; close another "
                                    "connection, or use a --listen address",
                                    most);
}

void ax_lane_places_release(ax_lane_places *places, int cpu)
{
    pthread_mutex_lock(&places->mutex);
    places->taken--;
    if (cpu >= 0)
        places->lanes_on[cpu]--;
    ax_metrics_add(AX_METRIC_LANES, -1);
    pthread_cond_signal(&places->has_room);
    pthread_mutex_unlock(&places->mutex);
}
