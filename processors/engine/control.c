/* Updates, resets, finishes and fits a running engine. */
#include <string.h>

#include "engine/core.h"
#include "engine/engine.h"

static const char requested[] = "a reset was requested";

ax_status ax_engine_update(ax_engine *engine, ax_transaction *transaction, const ax_stage_update *updates,
                           size_t count, ax_report *report)
{
    ax_context context = ax_engine_begin(engine, transaction, report);
    AX_TRY(ax_engine_replan(&context, engine, updates, count, NULL));
    return ax_engine_end(&context, engine);
}

static ax_status release_chain(ax_context *context, const ax_plan *plan, ax_chain **link, const char *detail)
{
    ax_chain *chain = *link;
    context->key = ax_chain_key(chain);
    for (size_t i = 0; i < plan->node_count; i++) {
        if (chain->instances[i] && !plan->nodes[i].settings->processor->stateless)
            AX_TRY(ax_report_reset(context, plan->nodes[i].owner, AX_RESET_REQUESTED, detail));
    }
    AX_TRY(ax_transaction_save(context->transaction, link, sizeof *link));
    *link = chain->next;
    return ax_transaction_on_commit(context->transaction, ax_chain_free, chain);
}

static bool holds_calibration(const ax_chain *chain)
{
    for (size_t i = 0; i < chain->instance_count; i++) {
        if (chain->instances[i] && chain->instances[i]->first_calibration)
            return true;
    }
    return false;
}

/* Drops the loads of the nodes that are known to have no calibration. */
static ax_status drop_loaded_history(ax_context *context, ax_engine *engine, const ax_chain *chain,
                                     const char *stage, const char *key)
{
    for (size_t i = 0; i < chain->instance_count; i++) {
        const ax_node *node = &engine->plan->nodes[i];
        if (ax_takes_state(chain->instances[i]) && !chain->instances[i]->first_calibration &&
            !chain->instances[i]->ports[0].binds_to_model && (!stage || strcmp(stage, node->owner) == 0))
            AX_TRY(ax_loads_drop(context, &engine->loads, node->name, key));
    }
    return AX_OK;
}

/* With no `stage`, a stream that has nothing to keep is released. */
static ax_status reset_chains(ax_context *context, ax_engine *engine, const char *stage, const char *key,
                              ax_cause cause)
{
    /* What was loaded without a key can then only have been for this stream. */
    if (engine->options.max_streams == 1 && engine->chains && ax_chain_has_key(engine->chains, key))
        key = NULL;
    if (cause.clears_calibration)
        AX_TRY(ax_loads_drop(context, &engine->loads, stage, key));
    for (ax_chain **link = &engine->chains; *link;) {
        ax_chain *chain = *link;
        bool is_meant = ax_chain_has_key(chain, key);
        if (is_meant && !cause.clears_calibration)
            AX_TRY(drop_loaded_history(context, engine, chain, stage, key));
        if (is_meant && !stage && (cause.clears_calibration || !holds_calibration(chain))) {
            AX_TRY(release_chain(context, engine->plan, link, cause.detail));
            continue;
        }
        for (size_t i = 0; is_meant && !stage && i < chain->inlet_count; i++)
            AX_TRY(ax_inlet_restart(context, &chain->inlets[i]));
        if (is_meant)
            AX_TRY(ax_engine_sweep(context, engine, chain, &(ax_sweep){.cause = cause, .stage = stage}));
        link = &chain->next;
    }
    return ax_engine_end(context, engine);
}

ax_status ax_engine_reset(ax_engine *engine, ax_transaction *transaction, const char *stage, const char *key,
                          bool keep_calibration, ax_report *report)
{
    ax_context context = ax_engine_begin(engine, transaction, report);
    size_t index;
    if (stage && !stage[0])
        stage = NULL;
    if (stage)
        AX_TRY(ax_plan_find_stage(engine->plan, stage, &index, context.error));
    const ax_load *load = engine->loads;
    while (load && !(key && load->key && strcmp(load->key, key) == 0))
        load = load->next;
    if (!load)
        AX_TRY(ax_chains_require_key(engine->chains, key, context.error));
    return reset_chains(&context, engine, stage, key,
                        (ax_cause){AX_RESET_REQUESTED, requested, !keep_calibration});
}

ax_status ax_engine_finish(ax_engine *engine, ax_transaction *transaction, const char *key, ax_report *report)
{
    ax_context context = ax_engine_begin(engine, transaction, report);
    AX_TRY(ax_chains_require_key(engine->chains, key, context.error));
    AX_TRY(ax_collect_outputs(&context, engine->plan, NULL));
    for (ax_chain *chain = engine->chains; chain; chain = chain->next) {
        ax_sweep sweep = {.finishes = true};
        if (!ax_chain_has_key(chain, key))
            continue;
        AX_TRY(ax_engine_sweep(&context, engine, chain, &sweep));
        AX_TRY(ax_collect_outputs(&context, engine->plan, sweep.signals));
    }
    return reset_chains(&context, engine, NULL, key,
                        (ax_cause){AX_RESET_REQUESTED, "the stream was finished"});
}

static ax_status find_learner(const ax_plan *plan, const char *stage, size_t *found, ax_error *error)
{
    size_t count = 0, index;
    bool is_named = stage && stage[0];
    if (is_named)
        AX_TRY(ax_plan_find_stage(plan, stage, &index, error));
    for (size_t i = 0; i < plan->node_count; i++) {
        if (plan->nodes[i].settings->processor->fit &&
            (!is_named || strcmp(plan->nodes[i].owner, stage) == 0) && count++ == 0)
            *found = i;
    }
    if (count == 1)
        return AX_OK;
    if (count > 1)
        ax_error_set(error, AX_INVALID_ARGUMENT, "unknown_stage",
                     "the pipeline has %zu learners; name the one to fit", count);
    else if (is_named)
        ax_error_set(error, AX_INVALID_ARGUMENT, "not_a_learner", "stage %s is no learner, or is bypassed",
                     stage);
    else
        ax_error_set(error, AX_INVALID_ARGUMENT, "not_a_learner", "the pipeline has no learner to fit");
    return AX_INVALID_ARGUMENT;
}

ax_status ax_engine_fit(ax_engine *engine, ax_transaction *transaction, const char *stage, const char *key,
                        ax_fit_result *result, ax_report *report)
{
    ax_context context = ax_engine_begin(engine, transaction, report);
    size_t node = 0;
    ax_chain *chain;
    *result = (ax_fit_result){0};
    AX_TRY(find_learner(engine->plan, stage, &node, context.error));
    AX_TRY(ax_chains_choose(engine->chains, key, &chain, context.error));
    const ax_instance *instance = chain ? chain->instances[node] : NULL;
    if (!instance || !instance->is_configured || !instance->ports[0].given)
        return ax_error_set(context.error, AX_FAILED_PRECONDITION, "too_few_rows",
                            "stage %s has no rows to fit, as no chunk has reached it",
                            engine->plan->nodes[node].owner);
    AX_TRY(ax_engine_sweep(&context, engine, chain,
                           &(ax_sweep){.fitted = &engine->plan->nodes[node], .fit = result}));
    AX_TRY(ax_map_copy(context.arena, result->facts, &result->facts, context.error));
    return ax_engine_end(&context, engine);
}
