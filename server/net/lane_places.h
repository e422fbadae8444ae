/* Counts the lanes against --max-lanes, and spreads them over --lane-cpus. Any thread may use it. */
#ifndef AX_NET_LANE_PLACES_H
#define AX_NET_LANE_PLACES_H

#include <pthread.h>

#include "platform/config.h"

typedef struct {
    const ax_config *config;
    pthread_mutex_t mutex;
    pthread_cond_t has_room;
    size_t taken;
    size_t lanes_on[CPU_SETSIZE];
    _Atomic size_t threads; /* those of the lanes, and those that wait for a place or refuse their client */
} ax_lane_places;

void ax_lane_places_init(ax_lane_places *places, const ax_config *config);

/* Sets *cpu to the listed CPU that has the fewest lanes, or to -1 without a list. It waits a moment for a
 * place, since a client that reconnects may arrive before its old lane has ended. */
AX_MUST_CHECK ax_status ax_lane_places_take(ax_lane_places *places, int *cpu, ax_error *error);
void ax_lane_places_release(ax_lane_places *places, int cpu);

#endif
