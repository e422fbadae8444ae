/* Counts memory against nested limits. */
#include "base/budget.h"

#include <stdint.h>
#include <stdlib.h>

/* Lies just before the memory that the caller gets. */
typedef struct {
    void *start;
    ax_budget *budget;
    size_t charged;
} receipt;

static bool charge_one(ax_budget *budget, size_t bytes)
{
    size_t used = atomic_load_explicit(&budget->used, memory_order_relaxed);
    do {
        if (ax_size_add(used, bytes) > budget->limit)
            return false;
    } while (!atomic_compare_exchange_weak(&budget->used, &used, used + bytes));
    return true;
}

ax_status ax_budget_charge(ax_budget *budget, size_t bytes, ax_error *error)
{
    for (ax_budget *level = budget; level; level = level->parent) {
        if (charge_one(level, bytes))
            continue;
        for (ax_budget *charged = budget; charged != level; charged = charged->parent)
            atomic_fetch_sub(&charged->used, bytes);
        return ax_error_set(error, AX_RESOURCE_EXHAUSTED, "memory_limit",
                            "%zu more bytes would pass the memory limit of %s, which is %zu bytes", bytes,
                            level->name, level->limit);
    }
    return AX_OK;
}

void ax_budget_refund(ax_budget *budget, size_t bytes)
{
    while (budget) {
        /* Once it is refunded, another thread may free this level. */
        ax_budget *parent = budget->parent;
        atomic_fetch_sub(&budget->used, bytes);
        budget = parent;
    }
}

void *ax_budget_alloc(ax_budget *budget, size_t count, size_t size, ax_error *error)
{
    size_t bytes = ax_size_add(ax_size_multiply(count, size), sizeof(receipt) + AX_ALIGNMENT);
    if (bytes > PTRDIFF_MAX / 2) {
        ax_error_set(error, AX_RESOURCE_EXHAUSTED, "memory_limit", "needs more memory than can be addressed");
        return NULL;
    }
    if (ax_budget_charge(budget, bytes, error) != AX_OK)
        return NULL;
    char *start = malloc(bytes);
    if (!start) {
        ax_budget_refund(budget, bytes);
        ax_error_no_memory(error);
        return NULL;
    }
    char *memory = start + sizeof(receipt);
    memory += -(uintptr_t)memory % AX_ALIGNMENT;
    ((receipt *)(void *)memory)[-1] = (receipt){start, budget, bytes};
    return memory;
}

void ax_budget_free(void *memory)
{
    if (!memory)
        return;
    receipt paid = ((receipt *)memory)[-1];
    free(paid.start);
    ax_budget_refund(paid.budget, paid.charged);
}

void ax_budget_disown(void *memory)
{
    receipt *paid = (receipt *)memory - 1;
    ax_budget_refund(paid->budget, paid->charged);
    paid->budget = NULL;
}
