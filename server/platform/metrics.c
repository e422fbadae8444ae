/* Holds the process's counts, and writes them in Prometheus's text format. */
#include "platform/metrics.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <string.h>

/* A row without a name adds a label's value to the family above it. Counters' names end in _total. */
static const struct {
    const char *labels, *name, *help;
} rows[AX_METRIC_COUNT] = {
    [AX_METRIC_SESSIONS_OPENED] = {"{event=\"opened\"}", "session_events_total",
                                   "Events in the lives of sessions."},
    [AX_METRIC_SESSIONS_RESUMED] = {"{event=\"resumed\"}"},
    [AX_METRIC_SESSIONS_RESTORED] = {"{event=\"restored\"}"},
    [AX_METRIC_SESSIONS_CLOSED] = {"{event=\"closed\"}"},
    [AX_METRIC_SESSIONS_EXPIRED] = {"{event=\"expired\"}"},
    [AX_METRIC_CHUNKS] = {"", "chunks_total", "Chunks that ran through a pipeline."},
    [AX_METRIC_REPEATS] = {"", "repeats_total", "Repeated requests that were answered from the reply cache."},
    [AX_METRIC_SNAPSHOTS] = {"", "snapshots_total", "Snapshots taken."},
    [AX_METRIC_REMAPS] = {"", "remaps_total", "Stages whose state went with their channels' labels."},
    [AX_METRIC_FITS] = {"", "fits_total", "Fit requests that took effect."},
    [AX_METRIC_SUBSCRIPTION_ITEMS] = {"", "subscription_items_total", "Items given to subscribers."},
    [AX_METRIC_SUBSCRIPTION_DROPS] = {"", "subscription_drops_total",
                                      "Chunks and requests that subscribers lost."},
    [AX_METRIC_NNG_REQUESTS] = {"{transport=\"nng\"}", "requests_total", "Requests to the signal service."},
    [AX_METRIC_GRPC_REQUESTS] = {"{transport=\"grpc\"}"},
    [AX_METRIC_RECEIVED_BYTES] = {"", "received_bytes_total", "Bytes read from the data port."},
    [AX_METRIC_SENT_BYTES] = {"", "sent_bytes_total", "Bytes written to the data port."},
    [AX_METRIC_CONNECTIONS_ACCEPTED] = {"", "connections_accepted_total",
                                        "Connections accepted on the data port."},
    [AX_METRIC_DROPPED_AT_LIMIT] = {"{cause=\"limit\"}", "connections_dropped_total",
                                    "Connections that the server ended for a cause."},
    [AX_METRIC_DROPPED_AT_DEADLINE] = {"{cause=\"deadline\"}"},
    [AX_METRIC_DROPPED_FOR_PROTOCOL] = {"{cause=\"protocol\"}"},
    [AX_METRIC_DROPPED_FOR_TLS] = {"{cause=\"tls\"}"},
    [AX_METRIC_DROPPED_FOR_FLOOD] = {"{cause=\"flood\"}"},
    [AX_METRIC_LOG_LINES_SUPPRESSED] = {"", "log_lines_suppressed_total",
                                        "Log lines lost to the rate limit or to a stalled reader."},
    [AX_METRIC_SESSIONS] = {"", "sessions", "Open sessions."},
    [AX_METRIC_UNCALIBRATED_SESSIONS] = {"", "uncalibrated_sessions",
                                         "Open sessions with a stage that lacks calibration."},
    [AX_METRIC_SUBSCRIPTIONS] = {"", "subscriptions", "Open subscriptions."},
    [AX_METRIC_CONNECTIONS] = {"", "connections", "Open connections on the data port."},
    [AX_METRIC_LANES] = {"", "lanes", "Connections that have a lane."},
    [AX_METRIC_QUEUE_DEPTH] = {"", "queue_depth", "Requests that wait for their session or for a worker."},
};

static const struct {
    const char *name, *help;
} timing_rows[AX_TIMING_COUNT] = {
    [AX_TIMING_REQUEST] = {"request_duration_seconds",
                           "Time from a request's last byte until its reply is ready."},
    [AX_TIMING_COMPUTE] = {"compute_duration_seconds", "Time that a chunk spends in its pipeline."},
};

static const uint64_t bucket_micros[] = {10,   25,    50,    100,   250,    500,    1000,    2500,
                                         5000, 10000, 25000, 50000, 100000, 250000, 1000000, 5000000};

enum {
    MAX_PROCESSORS = 512,
    STATUS_COUNT = AX_UNAUTHENTICATED + 1,
    BUCKET_COUNT = AX_COUNT(bucket_micros) + 1, /* the last has no bound */
};

typedef _Atomic int64_t atomic_count;

static atomic_count values[AX_METRIC_COUNT], errors[STATUS_COUNT], resets[AX_RESET_REASON_COUNT];
static struct {
    atomic_count buckets[BUCKET_COUNT], nanos;
} timings[AX_TIMING_COUNT];
static struct {
    const char *name;
    atomic_count nanos;
} processors[MAX_PROCESSORS];

static void add(atomic_count *to, int64_t change)
{
    atomic_fetch_add_explicit(to, change, memory_order_relaxed);
}

void ax_metrics_add(ax_metric metric, int64_t change)
{
    add(&values[metric], change);
}

int64_t ax_metrics_read(ax_metric metric)
{
    return values[metric];
}

void ax_metrics_observe(ax_timing timing, uint64_t nanos)
{
    size_t bucket = 0;
    while (bucket < BUCKET_COUNT - 1 && nanos > bucket_micros[bucket] * 1000)
        bucket++;
    add(&timings[timing].buckets[bucket], 1);
    add(&timings[timing].nanos, (int64_t)nanos);
}

void ax_metrics_count_error(ax_status code)
{
    add(&errors[code], 1);
}

void ax_metrics_count_reset(ax_reset_reason reason)
{
    add(&resets[reason], 1);
}

void ax_metrics_name_processor(size_t index, const char *name)
{
    if (index < MAX_PROCESSORS)
        processors[index].name = name;
}

void ax_metrics_add_processor_time(size_t index, uint64_t nanos)
{
    if (index < MAX_PROCESSORS)
        add(&processors[index].nanos, (int64_t)nanos);
}

static void begin_family(ax_page *page, const char *name, const char *type, const char *help)
{
    ax_page_print(page, "# HELP axdsp_%s %s\n# TYPE axdsp_%s %s\n", name, help, name, type);
}

void ax_metrics_write_gauge(ax_page *page, const char *name, const char *labels, const char *help,
                            double value)
{
    begin_family(page, name, "gauge", help);
    ax_page_print(page, "axdsp_%s%s %.17g\n", name, labels, value);
}

static void write_rows(ax_page *page)
{
    const char *name = "";
    for (size_t i = 0; i < AX_METRIC_COUNT; i++) {
        if (rows[i].name) {
            name = rows[i].name;
            begin_family(page, name, strstr(name, "_total") ? "counter" : "gauge", rows[i].help);
        }
        ax_page_print(page, "axdsp_%s%s %" PRId64 "\n", name, rows[i].labels, (int64_t)values[i]);
    }
}

static void write_timing(ax_page *page, ax_timing timing)
{
    const char *name = timing_rows[timing].name;
    begin_family(page, name, "histogram", timing_rows[timing].help);
    int64_t count = 0;
    for (size_t i = 0; i < BUCKET_COUNT - 1; i++) {
        count += timings[timing].buckets[i];
        ax_page_print(page, "axdsp_%s_bucket{le=\"%g\"} %" PRId64 "\n", name, (double)bucket_micros[i] / 1e6,
                      count);
    }
    count += timings[timing].buckets[BUCKET_COUNT - 1];
    ax_page_print(page, "axdsp_%s_bucket{le=\"+Inf\"} %" PRId64 "\n", name, count);
    ax_page_print(page, "axdsp_%s_sum %.9f\n", name, (double)timings[timing].nanos / 1e9);
    ax_page_print(page, "axdsp_%s_count %" PRId64 "\n", name, count);
}

void ax_metrics_write(ax_page *page)
{
    write_rows(page);
    for (int timing = 0; timing < AX_TIMING_COUNT; timing++)
        write_timing(page, (ax_timing)timing);

    begin_family(page, "errors_total", "counter", "Refused requests and failed gRPC calls.");
    for (int code = AX_OK + 1; code < STATUS_COUNT; code++)
        ax_page_print(page, "axdsp_errors_total{code=\"%s\"} %" PRId64 "\n", ax_status_name((ax_status)code),
                      (int64_t)errors[code]);

    begin_family(page, "resets_total", "counter", "Stages that started afresh.");
    for (int reason = AX_RESET_NONE + 1; reason < AX_RESET_REASON_COUNT; reason++)
        ax_page_print(page, "axdsp_resets_total{reason=\"%s\"} %" PRId64 "\n",
                      ax_reset_reason_name((ax_reset_reason)reason), (int64_t)resets[reason]);

    begin_family(page, "processor_seconds_total", "counter", "Time spent in the stages of each processor.");
    for (size_t i = 0; i < MAX_PROCESSORS; i++) {
        if (processors[i].name)
            ax_page_print(page, "axdsp_processor_seconds_total{processor=\"%s\"} %.9f\n", processors[i].name,
                          (double)processors[i].nanos / 1e9);
    }
}
