/* What the status page shows of a session: no samples, and nothing that would let one take it over. */
#ifndef AX_SERVICE_SESSION_SUMMARY_H
#define AX_SERVICE_SESSION_SUMMARY_H

#include <stddef.h>
#include <stdint.h>

#include "array/hash.h"

enum {
    AX_PIPELINE_SHOWN = 600 /* bytes */
};

typedef struct {
    double age; /* seconds since it happened */
    const char *stage;
    ax_reset_reason reason;
    const char *detail;
} ax_reset_summary;

/* Strings are the client's own text, unescaped, and may be NULL. */
typedef struct {
    uint64_t number; /* counts the sessions of this process from 1; names it in the log too */
    const char *pipeline;
    const char *layout; /* of the last chunk, such as: float32 (time, ch: 256) key "array-a" */
    double sample_rate; /* of the last chunk, in Hz; 0 if it has none */
    double age, idle;   /* seconds since it opened, and since its last request */
    uint64_t chunks;
    double chunk_rate; /* recent chunks a second */
    double load;       /* the share of one core that it has recently used */
    double latency;    /* recent mean seconds from a chunk's arrival to its reply */
    double worst_latency;
    size_t queued;
    size_t memory_bytes;
    const char *uncalibrated; /* the first stage that lacks calibration, or "" */
    uint64_t remaps, total_resets;
    size_t reset_count;
    const ax_reset_summary *resets; /* the last few, newest first */
} ax_session_summary;

/* The summary lasts for the call, which does not block or call the service. */
typedef void ax_summary_visitor(void *context, const ax_session_summary *summary);

#endif
