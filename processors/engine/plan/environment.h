/* What the engine's host gives it, and allows it. */
#ifndef AX_ENGINE_PLAN_ENVIRONMENT_H
#define AX_ENGINE_PLAN_ENVIRONMENT_H

#include "engine/text/catalog.h"

/* `seat` is below the number of threads, and no two calls that overlap have the same. */
typedef void ax_crew_task(const void *context, size_t part, size_t seat);

/* Threads that the host lends, since the engine has none of its own. */
typedef struct ax_crew {
    size_t threads;          /* with the caller's */
    double least_operations; /* for which a part is worth handing over */

    /* Calls `task` once for each of `parts`, on at most `threads` threads, and returns when all are done. */
    void (*run)(struct ax_crew *crew, ax_crew_task *task, const void *context, size_t parts, size_t threads);
} ax_crew;

/* A primitive stage that has just run. */
typedef struct {
    int processor;           /* its position in the catalog */
    size_t stage;            /* the position in the pipeline of the stage that it is, or is a part of */
    const ax_layout *output; /* its first; NULL while unknown */
} ax_stage_run;

/* The most that a later chunk of a stream is expected to need, if it is like the last. It leaves out what
 * depends on the data, such as many triggers at once. */
typedef struct {
    size_t working_bytes;
    size_t rebuild_bytes;           /* for stages that it builds beside the present ones, as after a gap */
    size_t output_bytes, row_bytes; /* of the dense outputs, and of one row of each */
    bool is_new;                    /* the stream has just started, or has new stages */
} ax_forecast;

/* A limit of 0 means none. */
typedef struct {
    ax_catalog catalog; /* outlives the engine */
    ax_simd simd;
    ax_budget *budget; /* charged with all that the engine keeps; outlives it */
    size_t max_stages;
    size_t max_text_bytes;
    size_t max_streams;
    size_t max_output_bytes;  /* of an output, in one request */
    size_t max_working_bytes; /* in a forecast */
    double max_work;          /* operations in one request, as ax_spend counts them */

    ax_crew *crew; /* optional; outlives the engine, and may change between requests */

    /* Optional. Called with NULL before the first primitive stage, and then after each: the host can time the
     * stages between calls. */
    void (*on_stage)(void *context, const ax_stage_run *run);
    void *on_stage_context;

    ax_names taps; /* see ax_engine_tap */
} ax_engine_host;

#endif
