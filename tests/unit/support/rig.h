/* An engine on a test bench: it is fed made-up chunks, and all that comes out is kept. */
#ifndef TEST_RIG_H
#define TEST_RIG_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "engine/saved.h"
#include "host/registry.h"

enum {
    RIG_OUTPUTS = 4
};

typedef struct {
    size_t count;
    double *values; /* every real part, by rows */
    size_t rows;
    double last_stamp; /* of the newest row */
    uint64_t hash;     /* of the newest layout */
    ax_dtype dtype;
} recording;

typedef struct {
    ax_budget budget;
    ax_engine_host host;
    ax_arena arena;
    ax_error error;
    ax_engine *engine;
    recording outputs[RIG_OUTPUTS];
    size_t reset_total;
    char resets[512];           /* of the last request, as "stage:reason stage:reason" */
    char detail[256];           /* of its first reset */
    char notices[1024];         /* of the last request, as "kind: message" lines */
    bool has_shown_calibration; /* some reply has listed a stage as lacking it */
    bool rolls_back;            /* requests that succeed are undone too */
} rig;

/* These fail the test unless they succeed. `options` may be NULL. */
rig *rig_open(const char *text, const ax_session_options *options);
rig *rig_open_on(ax_simd simd, const char *text, const ax_session_options *options);
void rig_feed(rig *self, const char *input, ax_chunk chunk);

/* With a crew, which must outlive the rig. */
rig *rig_open_helped(ax_crew *crew, const char *text);

/* With processors of the test's own, in place of the registry. */
rig *rig_open_with(ax_catalog catalog, const char *text);

/* Under tight limits on memory and work. Returns NULL if the pipeline is refused. */
rig *rig_try_open(ax_simd simd, const char *text, const ax_session_options *options);

/* Also demands that the engine gave back all of its memory. */
void rig_close(rig *self);

/* The error of a pipeline that must be refused. */
ax_error rig_refusal(const char *text);

/* To make a request by hand: pass what it returned, and its report or NULL, to rig_end. */
ax_transaction rig_begin(rig *self);
ax_status rig_end(rig *self, ax_transaction *transaction, ax_status status, const ax_report *report);

ax_status rig_try(rig *self, const char *input, ax_chunk chunk);

/* `settings` is as in pipeline text, such as "cutoff=40". */
ax_status rig_update(rig *self, const char *stage, const char *settings);
ax_status rig_reset(rig *self, const char *stage, const char *key);

/* Replaces the engine with one restored from what it saved, which `edit`, if given, may change. */
ax_status rig_reload(rig *self, void (*edit)(ax_saved_engine *saved, ax_arena *arena));

/* Starts the recordings afresh. */
void rig_forget(rig *self);

/* Demands the same bits in every output; any NaN equals any other. */
void assert_same_outputs(const rig *a, const rig *b);

void assert_contains(const char *text, const char *part);

/* Made-up input lives until free_made_up, which suits CMocka as a teardown. */
ax_arena *made_up_arena(void);
int free_made_up(void **state);

/* A draft of (time, ch) with key "s1" and labels <prefix>0, <prefix>1, ... */
ax_layout draft_of(ax_dtype dtype, size_t channels, double rate, const char *prefix);
ax_axis labels_of(const char *dim, const char *prefix, size_t count);
const ax_layout *frozen(ax_layout draft);

/* Rows from `first` on of seeded noise with unit variance; integers get 100 times that. */
ax_chunk noise(const ax_layout *layout, size_t first, size_t rows);

/* A well-mixed function of its argument. */
uint64_t scramble(uint64_t seed);

#endif
