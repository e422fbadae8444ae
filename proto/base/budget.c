/* Counts memory against nested limits. */
#include "base/budget.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
    /* A block that grows beyond this gets pages of its own. In the heap it would move at each step, and leave
     * behind blocks that add up to several times its size. */
    LARGEST_GROWN_IN_HEAP = 256 << 10,
    LARGEST_PETTY_CHARGE = 512, /* such as an entry in a table of layouts */
};

/* Lies just before the memory that the caller gets. */
typedef struct {
    uint32_t offset; /* of the memory, in what the system gave */
    bool is_mapped;
    ax_budget *budget;
    size_t charged;
} receipt;

static const size_t overhead = sizeof(receipt) + AX_ALIGNMENT;

static size_t limit_with(const ax_budget *budget, size_t credit)
{
    return ax_size_add(budget->limit, ax_size_min(credit, budget->overdraft));
}

bool ax_budget_has_room(const ax_budget *budget, size_t bytes, size_t credit)
{
    for (const ax_budget *level = budget; level; level = level->parent) {
        if (ax_size_add(level->used + overhead, bytes) > limit_with(level, credit))
            return false;
    }
    return true;
}

static bool charge_one(ax_budget *budget, size_t bytes, size_t limit)
{
    size_t used = atomic_load_explicit(&budget->used, memory_order_relaxed);
    do {
        if (ax_size_add(used, bytes) > limit)
            return false;
    } while (!atomic_compare_exchange_weak(&budget->used, &used, used + bytes));
    return true;
}

/* What a level owes of `bytes` that `payer` takes, of which some were prepaid. */
static size_t due_at(const ax_budget *level, const ax_budget *payer, size_t bytes, size_t prepaid)
{
    return level == payer || !level->parent ? bytes : bytes - prepaid;
}

ax_status ax_budget_charge(ax_budget *budget, size_t bytes, ax_error *error)
{
    if (!budget)
        return AX_OK;
    bool may_draw = budget->may_draw || bytes <= LARGEST_PETTY_CHARGE;
    size_t prepaid = may_draw ? ax_size_min(bytes, ax_size_excess(budget->prepaid, budget->drawn)) : 0;
    size_t credit = budget->has_ample_credit ? SIZE_MAX : budget->credit;
    for (ax_budget *level = budget; level; level = level->parent) {
        size_t due = due_at(level, budget, bytes, prepaid);
        if (due == 0 || charge_one(level, due, limit_with(level, credit)))
            continue;
        for (ax_budget *charged = budget; charged != level; charged = charged->parent)
            atomic_fetch_sub(&charged->used, due_at(charged, budget, bytes, prepaid));
        return ax_error_set(error, AX_RESOURCE_EXHAUSTED, "memory_limit",
                            "%zu more bytes would pass the memory limit of %s, which is %zu bytes", bytes,
                            level->name, level->limit);
    }
    if (prepaid)
        budget->drawn += prepaid;
    if (budget->may_draw)
        budget->peak = ax_size_max(budget->peak, budget->used);
    return AX_OK;
}

/* Lowers what is drawn by at most `bytes`, and returns by how much. */
static size_t repay(ax_budget *budget, size_t bytes)
{
    size_t drawn = budget->drawn;
    while (drawn && !atomic_compare_exchange_weak(&budget->drawn, &drawn, ax_size_excess(drawn, bytes)))
        continue;
    return ax_size_min(drawn, bytes);
}

void ax_budget_refund(ax_budget *budget, size_t bytes)
{
    size_t prepaid = budget ? repay(budget, bytes) : 0;
    for (ax_budget *level = budget, *parent; level; level = parent) {
        /* Once it is refunded, another thread may free this level. */
        parent = level->parent;
        atomic_fetch_sub(&level->used, due_at(level, budget, bytes, prepaid));
    }
}

size_t ax_budget_lasting(const ax_budget *budget)
{
    return ax_size_excess(budget->drawn, budget->credit);
}

size_t ax_budget_settle(ax_budget *budget)
{
    size_t bytes = repay(budget, ax_budget_lasting(budget));
    for (ax_budget *level = budget->parent; bytes && level && level->parent; level = level->parent)
        level->used += bytes;
    return bytes;
}

/* Like realloc, but into pages of its own. */
static char *grow_mapped(char *start, receipt paid, size_t bytes)
{
    char *pages = paid.is_mapped
                      ? mremap(start, paid.charged, bytes, MREMAP_MAYMOVE)
                      : mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        return NULL;
    if (start && !paid.is_mapped) {
        memcpy(pages, start, paid.charged);
        free(start);
    }
    return pages;
}

static void *take(ax_budget *budget, void *memory, size_t wanted, size_t largest_in_heap, ax_error *error)
{
    receipt paid = memory ? ((receipt *)memory)[-1] : (receipt){0};
    size_t bytes = ax_size_max(ax_size_add(wanted, overhead), paid.charged);
    if (bytes > PTRDIFF_MAX / 2) {
        ax_error_set(error, AX_RESOURCE_EXHAUSTED, "memory_limit", "needs more memory than can be addressed");
        return NULL;
    }
    if (ax_budget_charge(budget, bytes - paid.charged, error) != AX_OK)
        return NULL;
    bool is_mapped = bytes > largest_in_heap;
    char *start = memory ? (char *)memory - paid.offset : NULL;
    start = is_mapped ? grow_mapped(start, paid, bytes) : start ? realloc(start, bytes) : malloc(bytes);
    if (!start) {
        ax_budget_refund(budget, bytes - paid.charged);
        ax_error_no_memory(error);
        return NULL;
    }
    char *aligned = start + sizeof(receipt);
    aligned += -(uintptr_t)aligned % AX_ALIGNMENT;
    if (memory && aligned != start + paid.offset)
        memmove(aligned, start + paid.offset, paid.charged - overhead);
    ((receipt *)(void *)aligned)[-1] = (receipt){(uint32_t)(aligned - start), is_mapped, budget, bytes};
    return aligned;
}

void *ax_budget_alloc(ax_budget *budget, size_t count, size_t size, ax_error *error)
{
    return take(budget, NULL, ax_size_multiply(count, size), SIZE_MAX, error);
}

void *ax_budget_resize(ax_budget *budget, void *memory, size_t count, size_t size, ax_error *error)
{
    return take(budget, memory, ax_size_multiply(count, size), LARGEST_GROWN_IN_HEAP, error);
}

void ax_budget_free(void *memory)
{
    if (!memory)
        return;
    receipt paid = ((receipt *)memory)[-1];
    if (paid.is_mapped)
        munmap((char *)memory - paid.offset, paid.charged);
    else
        free((char *)memory - paid.offset);
    ax_budget_refund(paid.budget, paid.charged);
}

void ax_budget_disown(void *memory)
{
    receipt *paid = (receipt *)memory - 1;
    ax_budget_refund(paid->budget, paid->charged);
    paid->budget = NULL;
}
