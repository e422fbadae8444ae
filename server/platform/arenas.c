/* A stack, so that the arena taken next is the one most likely to be in the cache. */
#include "platform/arenas.h"

#include <string.h>

enum {
    BLOCK_BYTES = 32 << 10,
    MOST_KEPT_BYTES = 32 << 20,
    SHARE_OF_BUDGET = 16, /* all arenas together keep at most this fraction of the server's memory */
};

void ax_arenas_init(ax_arenas *pool, ax_budget *server_budget)
{
    *pool = (ax_arenas){
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .kept = {.name = "spare arenas",
                 .limit = server_budget->limit / SHARE_OF_BUDGET,
                 .parent = server_budget},
    };
}

ax_status ax_arenas_take(ax_arenas *pool, ax_arena *arena, ax_error *error)
{
    pthread_mutex_lock(&pool->lock);
    *arena = pool->count ? pool->spares[--pool->count] : (ax_arena){.block_size = BLOCK_BYTES};
    pool->fewest = ax_size_min(pool->fewest, pool->count);
    pthread_mutex_unlock(&pool->lock);
    /* A lone block survives a rewind, so the first must not be charged to a payer that it would outlive. */
    arena->budget = pool->kept.parent;
    return arena->block || ax_arena_alloc(arena, 0, 0, error) ? AX_OK : error->code;
}

void ax_arenas_give_back(ax_arenas *pool, ax_arena *arena)
{
    arena->budget = &pool->kept;
    ax_arena_rewind(arena, MOST_KEPT_BYTES);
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
