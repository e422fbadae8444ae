/* Remembers costly designs, for every stream and session of the process.
 *
 * A request pays for a design once, whether the process remembers it or not, and keeps a copy of its own for
 * when it needs it again. So it is accepted or refused alike on every server, which failover relies on. */
#include <stdatomic.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "engine/plan/handle.h"

enum {
    STORE_BYTES = 8 << 20,
    MOST_DESIGNS = 256,
};

/* In the store, its recipe is followed by its result. */
typedef struct {
    ax_designer *designer; /* NULL in an empty place */
    uint64_t digest;
    size_t recipe_bytes, result_bytes;
    size_t start;
    double cost;
} known_design;

typedef struct ax_paid_design {
    struct ax_paid_design *next;
    known_design design;
    char bytes[];
} ax_paid_design;

/* Both are rings, in which the oldest goes first. */
static struct {
    atomic_flag is_busy;
    known_design designs[MOST_DESIGNS];
    size_t next_design;
    char store[STORE_BYTES];
    size_t next_byte;
} memory = {ATOMIC_FLAG_INIT};

/* It may fail, which only costs a design. A lock that waits could be left held by a fork. */
static bool try_lock(void)
{
    const int most_tries = 100000;
    for (int tries = 0; tries < most_tries; tries++) {
        if (!atomic_flag_test_and_set(&memory.is_busy))
            return true;
    }
    return false;
}

/* `bytes` are the known design's recipe and result. */
static bool take_if_same(const known_design *known, const char *bytes, const known_design *wanted,
                         const void *recipe, void *result)
{
    bool is_same = known->digest == wanted->digest && known->designer == wanted->designer &&
                   known->recipe_bytes == wanted->recipe_bytes &&
                   known->result_bytes == wanted->result_bytes &&
                   memcmp(bytes, recipe, known->recipe_bytes) == 0;
    if (is_same)
        memcpy(result, bytes + known->recipe_bytes, known->result_bytes);
    return is_same;
}

static bool recall(known_design *wanted, const void *recipe, void *result)
{
    bool is_found = false;
    if (!try_lock())
        return false;
    for (const known_design *each = memory.designs; !is_found && each < memory.designs + MOST_DESIGNS;
         each++) {
        is_found = take_if_same(each, memory.store + each->start, wanted, recipe, result);
        if (is_found)
            wanted->cost = each->cost;
    }
    atomic_flag_clear(&memory.is_busy);
    return is_found;
}

static void remember(known_design design, const void *recipe, const void *result)
{
    size_t bytes = design.recipe_bytes + design.result_bytes;
    if (bytes > STORE_BYTES / 4 || !try_lock())
        return;
    design.start = memory.next_byte + bytes <= STORE_BYTES ? memory.next_byte : 0;
    memory.next_byte = design.start + bytes;
    for (known_design *each = memory.designs; each < memory.designs + MOST_DESIGNS; each++) {
        if (each->start < memory.next_byte &&
            design.start < each->start + each->recipe_bytes + each->result_bytes)
            *each = (known_design){0};
    }
    memcpy(memory.store + design.start, recipe, design.recipe_bytes);
    memcpy(memory.store + design.start + design.recipe_bytes, result, design.result_bytes);
    memory.designs[memory.next_design++ % MOST_DESIGNS] = design;
    atomic_flag_clear(&memory.is_busy);
}

static bool recall_paid(const ax_context *context, const known_design *wanted, const void *recipe,
                        void *result)
{
    for (const ax_paid_design *each = context->designs; each; each = each->next) {
        if (take_if_same(&each->design, each->bytes, wanted, recipe, result))
            return true;
    }
    return false;
}

static ax_status note_paid(ax_context *context, known_design design, const void *recipe, const void *result)
{
    ax_paid_design *paid = ax_arena_alloc(
        context->arena, 1, sizeof *paid + design.recipe_bytes + design.result_bytes, context->error);
    if (!paid)
        return AX_RESOURCE_EXHAUSTED;
    *paid = (ax_paid_design){context->designs, design};
    memcpy(paid->bytes, recipe, design.recipe_bytes);
    memcpy(paid->bytes + design.recipe_bytes, result, design.result_bytes);
    context->designs = paid;
    return AX_OK;
}

ax_status ax_design_once(ax_stage *stage, ax_designer *design, const void *recipe, size_t recipe_bytes,
                         void *result, size_t result_bytes)
{
    ax_context *context = stage->context;
    known_design wanted = {design, XXH3_64bits(recipe, recipe_bytes), recipe_bytes, result_bytes};
    AX_TRY(ax_status_of(stage));
    if (recall_paid(context, &wanted, recipe, result))
        return AX_OK;
    if (recall(&wanted, recipe, result)) {
        AX_TRY(ax_spend(stage, wanted.cost));
    } else {
        double spent = context->work;
        AX_TRY(ax_stage_end(stage, design(stage, recipe, result)));
        wanted.cost = context->work - spent;
        remember(wanted, recipe, result);
    }
    return note_paid(context, wanted, recipe, result);
}
