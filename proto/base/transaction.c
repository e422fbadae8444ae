/* Keeps the undo log as a list in the request's arena. */
#include "base/transaction.h"

#include <string.h>

typedef struct ax_transaction_entry {
    struct ax_transaction_entry *older, *newer;
    ax_transaction_action *on_commit, *on_rollback;
    void *object;
    const void *saved;
    size_t saved_size;
} entry;

static ax_status record(ax_transaction *transaction, entry contents)
{
    entry *fresh = ax_arena_alloc(transaction->arena, 1, sizeof *fresh, transaction->error);
    if (!fresh)
        return AX_RESOURCE_EXHAUSTED;
    *fresh = contents;
    fresh->older = transaction->newest;
    *(transaction->newest ? &transaction->newest->newer : &transaction->oldest) = fresh;
    transaction->newest = fresh;
    return AX_OK;
}

ax_status ax_transaction_save(ax_transaction *transaction, void *address, size_t size)
{
    const void *saved = ax_arena_copy(transaction->arena, address, 1, size, transaction->error);
    if (!saved)
        return AX_RESOURCE_EXHAUSTED;
    return record(transaction, (entry){.object = address, .saved = saved, .saved_size = size});
}

ax_status ax_transaction_on_commit(ax_transaction *transaction, ax_transaction_action *action, void *object)
{
    return record(transaction, (entry){.on_commit = action, .object = object});
}

ax_status ax_transaction_on_rollback(ax_transaction *transaction, ax_transaction_action *action, void *object)
{
    ax_status status = record(transaction, (entry){.on_rollback = action, .object = object});
    if (status != AX_OK)
        action(object);
    return status;
}

ax_status ax_transaction_replace(ax_transaction *transaction, void *slot, void *fresh,
                                 ax_transaction_action *release)
{
    void *old;
    memcpy(&old, slot, sizeof old);
    if (fresh)
        AX_TRY(ax_transaction_on_rollback(transaction, release, fresh));
    AX_TRY(ax_transaction_save(transaction, slot, sizeof old));
    if (old)
        AX_TRY(ax_transaction_on_commit(transaction, release, old));
    memcpy(slot, &fresh, sizeof fresh);
    return AX_OK;
}

void ax_transaction_commit(ax_transaction *transaction)
{
    for (const entry *each = transaction->oldest; each; each = each->newer) {
        if (each->on_commit)
            each->on_commit(each->object);
    }
    transaction->oldest = transaction->newest = NULL;
}

void ax_transaction_rollback(ax_transaction *transaction)
{
    for (const entry *each = transaction->newest; each; each = each->older) {
        if (each->on_rollback)
            each->on_rollback(each->object);
        else if (each->saved_size)
            memcpy(each->object, each->saved, each->saved_size);
    }
    transaction->oldest = transaction->newest = NULL;
}
