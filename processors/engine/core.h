/* The inside of an engine, for the files that implement its calls. */
#ifndef AX_ENGINE_CORE_H
#define AX_ENGINE_CORE_H

#include "engine/run/sweep.h"

typedef struct ax_engine ax_engine;

struct ax_engine {
    ax_arena arena; /* holds this struct too */
    ax_engine_host host;
    ax_session_options options;
    ax_plan *plan;
    ax_chain *chains; /* oldest first */
    ax_load *loads;
    ax_forecast forecast; /* of the last chunk's stream */
};

/* A request that changes an engine begins with the first, and on success ends with the second, which lists
 * what lacks calibration. */
ax_context ax_engine_begin(const ax_engine *engine, ax_transaction *transaction, ax_report *report);
AX_MUST_CHECK ax_status ax_engine_end(ax_context *context, ax_engine *engine);

static inline ax_status ax_engine_sweep(ax_context *context, ax_engine *engine, ax_chain *chain,
                                        ax_sweep *sweep)
{
    return ax_sweep_chain(context, engine->plan, &engine->loads, chain, sweep);
}

/* Takes new settings, and brings every stream but `spared` up to them. */
AX_MUST_CHECK ax_status ax_engine_replan(ax_context *context, ax_engine *engine,
                                         const ax_stage_update *updates, size_t count,
                                         const ax_chain *spared);

/* The reason that a sweep gives for a stage that an update has brought into use. */
ax_cause ax_update_cause(void);

/* Adds the chunks that a sweep has left on the pipeline's outputs to the report, in the order as sent. With
 * no signals, it only lists the outputs. */
AX_MUST_CHECK ax_status ax_collect_outputs(ax_context *context, const ax_plan *plan,
                                           const ax_signal *signals);

#endif
