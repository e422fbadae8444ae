/* The state of one stream: what is known of each input, and an instance for each node of the plan. */
#ifndef AX_ENGINE_CHAIN_H
#define AX_ENGINE_CHAIN_H

#include "engine/rebuild.h"
#include "engine/stage.h"

typedef struct {
    const ax_layout *layout; /* NULL before its first chunk */
    double *held;            /* under the policy "hold": the last finite value of each real part of a row */
    struct {
        bool has_next_offset;
        double next_offset, last_offset;
        uint64_t reset_run, stall_run;
    } clock;
} ax_inlet;

typedef struct ax_chain {
    struct ax_chain *next;
    size_t instance_count;
    ax_instance **instances; /* NULL for a node that knows no layout yet */
    size_t inlet_count;
    ax_inlet inlets[];
} ax_chain;

/* State that waits for its node's first chunk. */
typedef struct ax_load {
    struct ax_load *next;
    ax_arena arena; /* holds this struct too */
    const char *node;
    const char *key; /* NULL for any */
    ax_stage_state state;
} ax_load;

struct ax_engine {
    ax_arena arena; /* holds this struct too */
    ax_engine_host host;
    ax_session_options options;
    ax_plan *plan;
    ax_chain *chains; /* oldest first */
    ax_load *loads;
};

/* One sweep over a chain. */
typedef struct {
    ax_message *message; /* a chunk that arrives, or NULL */
    unsigned inputs;     /* bit i: the request is for input i */
    ax_cause cause;      /* a gap on those inputs, a requested reset, or an update; its ports are unset */
    const char *stage;   /* the one stage that a requested reset is for */
    ax_signal *signals;  /* set by the sweep: every signal of the plan */
} ax_sweep;

/* Adds an empty chain to the engine. */
AX_MUST_CHECK ax_status ax_chain_add(ax_job *job, ax_engine *engine, ax_chain **chain);

/* Takes an ax_chain. */
void ax_chain_free(void *chain);

/* The key of the chain's first input, or "". */
const char *ax_chain_key(const ax_chain *chain);

/* Fails unless `key` is NULL or some chain's. */
AX_MUST_CHECK ax_status ax_engine_require_key(const ax_engine *engine, const char *key, ax_error *error);
bool ax_chain_has_key(const ax_chain *chain, const char *key);

/* Visits each node in order: rebuilds it if its settings or layouts have changed or there is a cause, and
 * runs the chunks that have reached it. New layouts thus run down the pipeline even where no chunk does. */
AX_MUST_CHECK ax_status ax_chain_sweep(ax_job *job, ax_engine *engine, ax_chain *chain, ax_sweep *sweep);

/* Gives a newly built instance any state that waits for it. */
AX_MUST_CHECK ax_status ax_loads_deliver(ax_job *job, ax_engine *engine, const ax_node *node,
                                         ax_instance *instance);

/* Adds a copy of state that is to wait. */
AX_MUST_CHECK ax_status ax_loads_add(ax_job *job, ax_engine *engine, const char *node, const char *key,
                                     const ax_stage_state *state);

/* Drops what waits for a stage and a key; NULL means any. */
AX_MUST_CHECK ax_status ax_loads_drop(ax_job *job, ax_engine *engine, const char *stage, const char *key);

/* Takes an ax_load. */
void ax_load_free(void *load);

#endif
