/* Updates and resets a running engine. */
#include <string.h>

#include "engine/chain.h"

/* Puts a chain's instances in the order of a new plan's nodes, and lets go of those that have none. */
static ax_status follow_plan(ax_job *job, ax_chain *chain, const ax_plan *earlier, const ax_plan *plan)
{
    ax_instance **former = chain->instances;
    ax_instance **instances =
        ax_budget_alloc(job->host->budget, plan->node_count, sizeof *instances, job->error);
    if (!instances)
        return AX_RESOURCE_EXHAUSTED;
    memset(instances, 0, plan->node_count * sizeof *instances);
    AX_TRY(ax_transaction_replace(job->transaction, &chain->instances, instances, ax_budget_free));
    AX_TRY(ax_transaction_save(job->transaction, &chain->instance_count, sizeof chain->instance_count));
    chain->instance_count = plan->node_count;
    for (size_t i = 0; i < earlier->node_count; i++) {
        size_t successor = ax_plan_find_node(plan, earlier->nodes[i].name);
        if (successor < plan->node_count &&
            plan->nodes[successor].input_count == earlier->nodes[i].input_count)
            instances[successor] = former[i];
        else if (former[i])
            AX_TRY(ax_transaction_on_commit(job->transaction, ax_instance_free, former[i]));
    }
    return AX_OK;
}

ax_status ax_engine_update(ax_engine *engine, ax_transaction *transaction, const ax_stage_update *updates,
                           size_t count, ax_report *report)
{
    ax_job job = ax_job_start(&engine->host, transaction, report);
    const ax_plan *earlier = engine->plan;
    ax_plan *plan;
    AX_TRY(ax_plan_update(&job, earlier, updates, count, &plan));
    AX_TRY(ax_transaction_replace(transaction, &engine->plan, plan, ax_plan_free));
    for (ax_chain *chain = engine->chains; chain; chain = chain->next) {
        ax_sweep sweep = {.cause = {AX_RESET_SETTINGS, "an update brought it into use"}};
        AX_TRY(follow_plan(&job, chain, earlier, plan));
        AX_TRY(ax_chain_sweep(&job, engine, chain, &sweep));
    }
    return AX_OK;
}

static const char requested[] = "a reset was requested";

static ax_status release_chain(ax_job *job, const ax_plan *plan, ax_chain **link)
{
    ax_chain *chain = *link;
    job->key = ax_chain_key(chain);
    for (size_t i = 0; i < plan->node_count; i++) {
        if (chain->instances[i] && !plan->nodes[i].settings->processor->stateless)
            AX_TRY(ax_job_reset(job, plan->nodes[i].owner, AX_RESET_REQUESTED, requested));
    }
    AX_TRY(ax_transaction_save(job->transaction, link, sizeof *link));
    *link = chain->next;
    return ax_transaction_on_commit(job->transaction, ax_chain_free, chain);
}

ax_status ax_engine_reset(ax_engine *engine, ax_transaction *transaction, const char *stage, const char *key,
                          ax_report *report)
{
    ax_job job = ax_job_start(&engine->host, transaction, report);
    size_t index;
    if (stage && !stage[0])
        stage = NULL;
    if (stage)
        AX_TRY(ax_plan_find_stage(engine->plan, stage, &index, job.error));
    const ax_load *load = engine->loads;
    while (load && !(key && load->key && strcmp(load->key, key) == 0))
        load = load->next;
    if (!load)
        AX_TRY(ax_engine_require_key(engine, key, job.error));
    AX_TRY(ax_loads_drop(&job, engine, stage, key));
    for (ax_chain **link = &engine->chains; *link;) {
        if (!stage && ax_chain_has_key(*link, key)) {
            AX_TRY(release_chain(&job, engine->plan, link));
            continue;
        }
        if (ax_chain_has_key(*link, key))
            AX_TRY(ax_chain_sweep(&job, engine, *link,
                                  &(ax_sweep){.cause = {AX_RESET_REQUESTED, requested}, .stage = stage}));
        link = &(*link)->next;
    }
    return AX_OK;
}
