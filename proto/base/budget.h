/* Memory that is counted against a limit before it is taken. */
#ifndef AX_BASE_BUDGET_H
#define AX_BASE_BUDGET_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

#include "base/status.h"

/* What is charged to a budget is also charged to its parents. A budget outlives all that is charged
 * to it, and may be used from any thread. Wherever one is asked for, NULL means no limit. */
typedef struct ax_budget {
    const char *name; /* completes "the memory limit of ...", such as "a session" */
    size_t limit;
    struct ax_budget *parent;
    atomic_size_t used;

    size_t overdraft; /* the most by which its limit may be passed on credit, its own or a child's */

    /* Only for a budget that one thread charges. */
    size_t credit;         /* bytes that go when the present request commits, and so do not count */
    bool has_ample_credit; /* all that it takes now is passing, so it may use each overdraft in full */

    /* Room that each parent but the last already counts. Petty charges draw on it first, and so do all while
     * `may_draw`. Refunds repay what was drawn first. */
    size_t prepaid;
    bool may_draw;
    atomic_size_t drawn;
    size_t peak; /* the most used while `may_draw`, since its thread last set this */
} ax_budget;

AX_MUST_CHECK ax_status ax_budget_charge(ax_budget *budget, size_t bytes, ax_error *error);
void ax_budget_refund(ax_budget *budget, size_t bytes);

/* The bytes that were drawn and will outlast the present request. */
size_t ax_budget_lasting(const ax_budget *budget);

/* Charges the parents for those, whatever their limits. Returns them, for whoever prepaid them to take back.
 */
size_t ax_budget_settle(ax_budget *budget);

/* Whether an allocation of this size would be granted now with so much credit, for choosing between two. */
bool ax_budget_has_room(const ax_budget *budget, size_t bytes, size_t credit);

/* Charges and allocates `count` elements, aligned to AX_ALIGNMENT and not cleared. Returns NULL, with
 * a RESOURCE_EXHAUSTED error, if the size overflows or the memory cannot be had. */
enum {
    AX_ALIGNMENT = 64
};
AX_MUST_CHECK void *ax_budget_alloc(ax_budget *budget, size_t count, size_t size, ax_error *error);

/* Like ax_budget_alloc, for a block that grows: `memory`, with its contents, if that is not NULL. A large
 * block that came from here grows without a copy. After a failure, `memory` is as it was. */
AX_MUST_CHECK void *ax_budget_resize(ax_budget *budget, void *memory, size_t count, size_t size,
                                     ax_error *error);

/* Frees and refunds what ax_budget_alloc returned. Accepts NULL. */
void ax_budget_free(void *memory);

/* Refunds it now, so that it may outlive its budget. It is freed as before. */
void ax_budget_disown(void *memory);

/* a * b and a + b, or SIZE_MAX, which no allocation grants, if that overflows. */
static inline size_t ax_size_multiply(size_t a, size_t b)
{
    size_t product;
    return __builtin_mul_overflow(a, b, &product) ? (size_t)-1 : product;
}

static inline size_t ax_size_add(size_t a, size_t b)
{
    size_t sum;
    return __builtin_add_overflow(a, b, &sum) ? (size_t)-1 : sum;
}

/* a - b, or 0 if b is larger. */
static inline size_t ax_size_excess(size_t a, size_t b)
{
    return a > b ? a - b : 0;
}

static inline size_t ax_size_min(size_t a, size_t b)
{
    return a < b ? a : b;
}

static inline size_t ax_size_max(size_t a, size_t b)
{
    return a > b ? a : b;
}

#endif
