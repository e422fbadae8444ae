/* A transaction of its own, which is always rolled back. */
#include "engine/run/trial.h"

void ax_trial_begin(ax_trial *trial, ax_context *request)
{
    *trial = (ax_trial){.request = request,
                        .transaction = {&trial->arena, &trial->error},
                        .arena.budget = request->arena->budget};
    trial->context = ax_context_start(request->host, &trial->transaction, &trial->report);
    ax_budget *budget = request->host->budget;
    if (budget) {
        trial->credit = budget->credit;
        budget->may_draw = true;
    }
}

ax_status ax_trial_build(ax_trial *trial, const ax_node *node, const ax_inputs *inputs, ax_instance **instance)
{
    /* The rollback writes to the slot, so that must last. */
    ax_instance **slot = ax_arena_copy(&trial->arena, instance, 1, sizeof *slot, trial->request->error);
    if (!slot)
        return AX_RESOURCE_EXHAUSTED;
    trial->error.code = AX_OK;
    ax_status status = ax_instance_replace(&trial->context, node, inputs, slot);
    if (status == AX_RESOURCE_EXHAUSTED) {
        *trial->request->error = trial->error;
        return status;
    }
    *instance = *slot;
    return AX_OK;
}

void ax_trial_end(ax_trial *trial)
{
    ax_transaction_rollback(&trial->transaction);
    ax_arena_free(&trial->arena);
    ax_budget *budget = trial->request->host->budget;
    if (budget) {
        budget->credit = trial->credit;
        budget->may_draw = false;
    }
}
