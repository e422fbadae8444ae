/* What a closed loop may ask of the system: CPUs for its threads, a real-time priority and locked memory. */
#ifndef AX_PLATFORM_REALTIME_H
#define AX_PLATFORM_REALTIME_H

#include "platform/config.h"

/* Reads a list such as 2,4-7. A failure is a usage error. */
AX_MUST_CHECK ax_status ax_realtime_parse_cpus(const char *list, cpu_set_t *cpus, ax_error *error);

/* Locks memory if the config says so, and tries out its CPUs and its priority. A failure names the missing
 * permission. Call it before any thread is started. */
AX_MUST_CHECK ax_status ax_realtime_prepare(const ax_config *config, ax_error *error);

/* Pins the calling thread to `cpu`, unless that is -1, and gives it a SCHED_FIFO priority, unless that is 0.
 */
AX_MUST_CHECK ax_status ax_realtime_enter(int cpu, size_t priority, ax_error *error);

#endif
