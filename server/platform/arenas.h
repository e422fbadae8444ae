/* A pool of arenas for requests, so that a steady request allocates nothing and an idle session holds none.
 */
#ifndef AX_PLATFORM_ARENAS_H
#define AX_PLATFORM_ARENAS_H

#include <pthread.h>

#include "base/arena.h"

enum {
    AX_MAX_SPARE_ARENAS = 64
};

/* Any thread may use it. */
typedef struct {
    pthread_mutex_t lock;
    ax_budget kept; /* pays for what arenas have grown to, between requests */
    size_t count;
    size_t fewest; /* spares since the last trim: so many were not needed */
    ax_arena spares[AX_MAX_SPARE_ARENAS];
} ax_arenas;

void ax_arenas_init(ax_arenas *pool, ax_budget *server_budget);

/* The taker may point the arena's budget at whoever should pay for its growth. Give it back after a
 * failure too. */
AX_MUST_CHECK ax_status ax_arenas_take(ax_arenas *pool, ax_arena *arena, ax_error *error);
void ax_arenas_give_back(ax_arenas *pool, ax_arena *arena);

/* Frees the arenas that nobody has taken since the last trim. */
void ax_arenas_trim(ax_arenas *pool);
void ax_arenas_free(ax_arenas *pool);

#endif
