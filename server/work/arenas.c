/* A stack, so that the arena taken next is the one most likely to be in the cache. */
#include "work/arenas.h"

#include <string.h>

enum {
    BLOCK_BYTES = 32 << 10,
    MOST_KEPT_BYTES = 32 << 20,
    SHARE_OF_BUDGET = 64, /* one arena keeps at most this fraction of the server's memory */
};

ax_status ax_arenas_take(ax_arenas *pool, ax_arena *arena, ax_error *error)
{
    pthread_mutex_lock(&pool->lock);
    *arena = pool->count ? pool->spares[--pool->count]
                         : (ax_arena){.budget = pool->budget, .block_size = BLOCK_BYTES};
    pool->fewest = ax_size_min(pool->fewest, pool->count);
    pthread_mutex_unlock(&pool->lock);
    /* A lone block survives a rewind, so the first must not be charged to a payer that it would outlive. */
    if (!arena->block && !ax_arena_alloc(arena, 0, 0, error))
        return error->code;
    return AX_OK;
}

void ax_arenas_give_back(ax_arenas *pool, ax_arena *arena)
{
    arena->budget = pool->budget;
    ax_arena_rewind(arena, ax_size_min(MOST_KEPT_BYTES, pool->budget->limit / SHARE_OF_BUDGET));
    pthread_mutex_lock(&pool->lock);
    bool has_room = pool->count < AX_MAX_SPARE_ARENAS;
    if (has_room)
        pool->spares[pool->count++] = *arena;
    pthread_mutex_unlock(&pool->lock);
    if (!has_room)
        ax_arena_free(arena);
}

void ax_arenas_trim(ax_arenas *pool)
{
    ax_arena unused[AX_MAX_SPARE_ARENAS];
    pthread_mutex_lock(&pool->lock);
    size_t count = pool->fewest;
    memcpy(unused, pool->spares, count * sizeof *unused);
    pool->fewest = pool->count -= count;
    memmove(pool->spares, pool->spares + count, pool->count * sizeof *unused);
    pthread_mutex_unlock(&pool->lock);
    while (count)
        ax_arena_free(&unused[--count]);
}

void ax_arenas_free(ax_arenas *pool)
{
    pool->fewest = pool->count;
    ax_arenas_trim(pool);
}
