/* What a session has been doing, for the status page. Its queue writes it, and any thread may read it. */
#ifndef AX_SERVICE_ACTIVITY_H
#define AX_SERVICE_ACTIVITY_H

#include <pthread.h>

#include "array/report.h"
#include "service/session_summary.h"

enum {
    AX_RECENT_RESETS = 4
};

/* Sums over a stretch of about a second. Times are nanoseconds by ax_clock_now, here and below. */
typedef struct {
    uint64_t start, chunks, busy, latency, worst_latency;
} ax_activity_period;

typedef struct {
    uint64_t opened, chunks, resets, remaps;
    char pipeline[AX_PIPELINE_SHOWN + 8], layout[256];
    char uncalibrated[64]; /* the first stage that lacks calibration, or "" */
    uint64_t layout_hash;
    ax_dtype dtype;
    double sample_rate;
    ax_activity_period present, previous;
    struct ax_recent_reset {
        uint64_t time;
        ax_reset_reason reason;
        char stage[64], detail[160];
    } recent[AX_RECENT_RESETS]; /* reset n lies at n % AX_RECENT_RESETS */
} ax_activity_record;

/* Start with {.lock = PTHREAD_MUTEX_INITIALIZER}. */
typedef struct {
    pthread_mutex_t lock;
    ax_activity_record record;
} ax_activity;

/* Before other threads can see it. */
void ax_activity_begin(ax_activity *activity, const ax_pipeline *pipeline, uint64_t now);

/* Once no other thread can see it. */
void ax_activity_end(ax_activity *activity);

void ax_activity_note_chunk(ax_activity *activity, const ax_layout *layout, uint64_t arrived,
                            uint64_t started, uint64_t now);
void ax_activity_note_report(ax_activity *activity, const ax_report *report, uint64_t now);

/* Completes `summary`, which has the session's own fields, and passes it to `visit`. */
void ax_activity_visit(ax_activity *activity, ax_session_summary summary, ax_summary_visitor *visit,
                       void *context);

#endif
