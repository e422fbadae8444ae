/* One pass of a request over the nodes of a chain. */
#ifndef AX_ENGINE_RUN_SWEEP_H
#define AX_ENGINE_RUN_SWEEP_H

#include "engine/run/chain.h"
#include "engine/run/loads.h"
#include "engine/run/signal.h"

typedef struct {
    ax_message *message; /* a chunk that arrives, or NULL */
    unsigned inputs;     /* bit i: the request is for input i */
    ax_cause cause;      /* a gap on those inputs, a requested reset, or an update */
    const char *stage;   /* the one stage that a requested reset is for; NULL for all */

    bool finishes;         /* each node gives what it still holds */
    const ax_node *fitted; /* the node that is to solve for its model, or NULL */
    ax_fit_result *fit;

    ax_signal *signals; /* set by the sweep: every signal of the plan */
} ax_sweep;

/* Visits each node in order: rebuilds it if its settings or layouts have changed or there is a cause, and
 * runs the chunks that have reached it. New layouts thus run down the pipeline even where no chunk does. */
AX_MUST_CHECK ax_status ax_sweep_chain(ax_context *context, const ax_plan *plan, ax_load **loads,
                                       ax_chain *chain, ax_sweep *sweep);

#endif
