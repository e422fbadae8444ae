/* Makes, finds and frees chains. */
#include "engine/run/chain.h"

#include <string.h>

ax_status ax_chain_add(ax_context *context, const ax_plan *plan, ax_chain **chains, ax_chain **chain)
{
    size_t inlet_count = plan->pipeline.inputs.count, node_count = plan->node_count;
    size_t size = sizeof(ax_chain) + inlet_count * sizeof(ax_inlet);
    ax_chain *fresh = ax_budget_alloc(context->host->budget, 1, size, context->error), **link = chains;
    if (!fresh)
        return AX_RESOURCE_EXHAUSTED;
    memset(fresh, 0, size);
    while (*link)
        link = &(*link)->next;
    AX_TRY(ax_transaction_replace(context->transaction, link, fresh, ax_chain_free));
    if (!(fresh->instances =
              ax_budget_alloc(context->host->budget, node_count, sizeof(ax_instance *), context->error)))
        return AX_RESOURCE_EXHAUSTED;
    memset(fresh->instances, 0, node_count * sizeof(ax_instance *));
    fresh->instance_count = node_count;
    fresh->inlet_count = inlet_count;
    *chain = fresh;
    return AX_OK;
}

void ax_chain_free(void *chain)
{
    ax_chain *self = chain;
    for (size_t i = 0; i < self->instance_count; i++)
        ax_instance_free(self->instances[i]);
    for (size_t i = 0; i < self->inlet_count; i++) {
        ax_layout_release(self->inlets[i].layout);
        ax_budget_free(self->inlets[i].held);
    }
    ax_budget_free(self->instances);
    ax_budget_free(self);
}

ax_status ax_chain_forget_rehearsals(ax_context *context, ax_chain *chain)
{
    AX_TRY(ax_transaction_save(context->transaction, &chain->foresight, sizeof chain->foresight));
    chain->foresight.is_current = chain->foresight.rehearsed.is_current = false;
    return AX_OK;
}

ax_status ax_chain_follow_plan(ax_context *context, ax_chain *chain, const ax_plan *earlier,
                               const ax_plan *plan)
{
    ax_instance **former = chain->instances;
    ax_instance **instances =
        ax_budget_alloc(context->host->budget, plan->node_count, sizeof *instances, context->error);
    if (!instances)
        return AX_RESOURCE_EXHAUSTED;
    memset(instances, 0, plan->node_count * sizeof *instances);
    AX_TRY(ax_transaction_replace(context->transaction, &chain->instances, instances, ax_budget_free));
    AX_TRY(ax_transaction_save(context->transaction, &chain->instance_count, sizeof chain->instance_count));
    chain->instance_count = plan->node_count;
    AX_TRY(ax_chain_forget_rehearsals(context, chain));
    for (size_t i = 0; i < earlier->node_count; i++) {
        size_t successor = ax_plan_find_node(plan, earlier->nodes[i].name);
        if (successor < plan->node_count &&
            plan->nodes[successor].input_count == earlier->nodes[i].input_count)
            instances[successor] = former[i];
        else if (former[i])
            AX_TRY(ax_transaction_on_commit(context->transaction, ax_instance_free, former[i]));
    }
    return AX_OK;
}

const char *ax_chain_key(const ax_chain *chain)
{
    return chain->inlets[0].layout ? chain->inlets[0].layout->key : "";
}

bool ax_chain_has_key(const ax_chain *chain, const char *key)
{
    return !key || strcmp(ax_chain_key(chain), key) == 0;
}

ax_status ax_chains_require_key(const ax_chain *chains, const char *key, ax_error *error)
{
    for (const ax_chain *chain = chains; chain; chain = chain->next) {
        if (ax_chain_has_key(chain, key))
            return AX_OK;
    }
    return key ? ax_error_set(error, AX_INVALID_ARGUMENT, "unknown_key",
                              "the session holds no stream with the key \"%.100s\"", key)
               : AX_OK;
}

ax_status ax_chains_choose(ax_chain *chains, const char *key, ax_chain **chosen, ax_error *error)
{
    AX_TRY(ax_chains_require_key(chains, key, error));
    if (!key && chains && chains->next)
        return ax_error_set(error, AX_INVALID_ARGUMENT, "unknown_key",
                            "the session holds several streams; name one by its key");
    while (chains && !ax_chain_has_key(chains, key))
        chains = chains->next;
    *chosen = chains;
    return AX_OK;
}
