/* Counts memory against nested limits. */
#include "base/budget.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* Lies just before the memory that the caller gets. */
typedef struct {
    size_t offset; /* of the memory, in what malloc gave */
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
    return ax_budget_resize(budget, NULL, count, size, error);
}

void *ax_budget_resize(ax_budget *budget, void *memory, size_t count, size_t size, ax_error *error)
{
    const size_t overhead = sizeof(receipt) + AX_ALIGNMENT;
    receipt paid = memory ? ((receipt *)memory)[-1] : (receipt){0};
    size_t bytes = ax_size_max(ax_size_add(ax_size_multiply(count, size), overhead), paid.charged);
    if (bytes > PTRDIFF_MAX / 2) {
        ax_error_set(error, AX_RESOURCE_EXHAUSTED, "memory_limit", "needs more memory than can be addressed");
        return NULL;
    }
    if (ax_budget_charge(budget, bytes - paid.charged, error) != AX_OK)
        return NULL;
    char *start = memory ? realloc((char *)memory - paid.offset, bytes) : malloc(bytes);
    if (!start) {
        ax_budget_refund(budget, bytes - paid.charged);
        ax_error_no_memory(error);
        return NULL;
    }
    char *aligned = start + sizeof(receipt);
    aligned += -(uintptr_t)aligned % AX_ALIGNMENT;
    if (memory && aligned != start + paid.offset)
        memmove(aligned, start + paid.offset, paid.charged - overhead);
    ((receipt *)(void *)aligned)[-1] = (receipt){(size_t)(aligned - start), budget, bytes};
    return aligned;
}

void ax_budget_free(void *memory)
{
    if (!memory)
        return;
    receipt paid = ((receipt *)memory)[-1];
    free((char *)memory - paid.offset);
    ax_budget_refund(paid.budget, paid.charged);
}

void ax_budget_disown(void *memory)
{
    receipt *paid = (receipt *)memory - 1;
    ax_budget_refund(paid->budget, paid->charged);
    paid->budget = NULL;
}
