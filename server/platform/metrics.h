/* The process's counts, for Prometheus. Any thread may add to them, at the cost of one atomic addition.
 * No label takes a value from a client. */
#ifndef AX_PLATFORM_METRICS_H
#define AX_PLATFORM_METRICS_H

#include <stddef.h>
#include <stdint.h>

#include "array/hash.h"
#include "base/clock.h"
#include "platform/page.h"

/* Each has a row in metrics.c, with its name and help. */
typedef enum {
    /* Counters. */
    AX_METRIC_SESSIONS_OPENED,
    AX_METRIC_SESSIONS_RESUMED,
    AX_METRIC_SESSIONS_RESTORED,
    AX_METRIC_SESSIONS_CLOSED,
    AX_METRIC_SESSIONS_EXPIRED,
    AX_METRIC_CHUNKS,  /* process requests that took effect */
    AX_METRIC_REPEATS, /* requests answered from the reply cache */
    AX_METRIC_SNAPSHOTS,
    AX_METRIC_REMAPS,
    AX_METRIC_FITS,
    AX_METRIC_SUBSCRIPTION_ITEMS,
    AX_METRIC_SUBSCRIPTION_DROPS,
    AX_METRIC_NNG_REQUESTS,
    AX_METRIC_GRPC_REQUESTS,
    AX_METRIC_RECEIVED_BYTES,
    AX_METRIC_SENT_BYTES,
    AX_METRIC_CONNECTIONS_ACCEPTED,
    AX_METRIC_DROPPED_AT_LIMIT,
    AX_METRIC_DROPPED_AT_DEADLINE,
    AX_METRIC_DROPPED_FOR_PROTOCOL,
    AX_METRIC_DROPPED_FOR_TLS,
    AX_METRIC_DROPPED_FOR_FLOOD,
    AX_METRIC_LOG_LINES_SUPPRESSED,
    /* Gauges. */
    AX_METRIC_SESSIONS,
    AX_METRIC_UNCALIBRATED_SESSIONS,
    AX_METRIC_SUBSCRIPTIONS,
    AX_METRIC_CONNECTIONS,
    AX_METRIC_LANES,
    AX_METRIC_QUEUE_DEPTH, /* requests that wait in sessions' queues or for a worker */
    AX_METRIC_COUNT,
} ax_metric;

/* Only a gauge may go down. */
void ax_metrics_add(ax_metric metric, int64_t change);
int64_t ax_metrics_read(ax_metric metric);

typedef enum {
    AX_TIMING_REQUEST, /* from a request's last byte to its reply being ready */
    AX_TIMING_COMPUTE, /* a chunk's time in its pipeline */
    AX_TIMING_COUNT,
} ax_timing;

void ax_metrics_observe(ax_timing timing, uint64_t nanos);
void ax_metrics_count_error(ax_status code);
void ax_metrics_count_reset(ax_reset_reason reason);

/* Names processor number `index`, before other threads run. The name must last as long as the process. */
void ax_metrics_name_processor(size_t index, const char *name);
void ax_metrics_add_processor_time(size_t index, uint64_t nanos);

/* Prometheus's text format. */
void ax_metrics_write(ax_page *page);

/* Adds a gauge that is read at the time of the scrape. `labels` has its braces, or is empty. */
void ax_metrics_write_gauge(ax_page *page, const char *name, const char *labels, const char *help,
                            double value);

#endif
