/* A transaction of its own, which is always rolled back. */
#include "engine/run/rehearsal.h"

void ax_rehearsal_begin(ax_rehearsal *rehearsal, ax_context *request)
{
    *rehearsal = (ax_rehearsal){.request = request,
                                .transaction = {&rehearsal->arena, &rehearsal->error},
                                .arena.budget = request->arena->budget};
    rehearsal->context = ax_context_start(request->host, &rehearsal->transaction, &rehearsal->report);
    ax_budget *budget = request->host->budget;
    if (budget) {
        rehearsal->credit = budget->credit;
        budget->may_draw = true;
    }
}

ax_status ax_rehearsal_build(ax_rehearsal *rehearsal, const ax_node *node, const ax_inputs *inputs,
                             ax_instance **instance)
{
    /* The rollback writes to the slot, so that must last. */
    ax_instance **slot =
        ax_arena_copy(&rehearsal->arena, instance, 1, sizeof *slot, rehearsal->request->error);
    if (!slot)
        return AX_RESOURCE_EXHAUSTED;
    rehearsal->error.code = AX_OK;
    ax_status status = ax_instance_replace(&rehearsal->context, node, inputs, slot);
    if (status == AX_RESOURCE_EXHAUSTED) {
        *rehearsal->request->error = rehearsal->error;
        return status;
    }
    *instance = *slot;
    return AX_OK;
}

void ax_rehearsal_end(ax_rehearsal *rehearsal)
{
    ax_transaction_rollback(&rehearsal->transaction);
    ax_arena_free(&rehearsal->arena);
    ax_budget *budget = rehearsal->request->host->budget;
    if (budget) {
        budget->credit = rehearsal->credit;
        budget->may_draw = false;
    }
}
