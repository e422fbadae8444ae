/* Copies coordinates into an arena of their own, and counts the references to it. */
#include "array/frozen_coords.h"

#include "array/hash.h"

typedef struct ax_frozen_coords {
    ax_coords coords;
    atomic_size_t references;
    ax_arena arena; /* holds this struct too */
} frozen_coords;

/* Replaces each of the strings with a copy. */
static bool own_texts(ax_arena *arena, const char **texts, size_t count, ax_error *error)
{
    for (size_t i = 0; i < count; i++) {
        if (!(texts[i] = ax_arena_text(arena, texts[i] ? texts[i] : "", error)))
            return false;
    }
    return true;
}

static bool own_contents(ax_arena *arena, ax_coords *coords, ax_error *error)
{
    size_t count = ax_coords_count(coords);
    ax_column *columns = ax_arena_copy(arena, coords->columns, coords->column_count, sizeof *columns, error);
    if (!columns || !own_texts(arena, &coords->unit, 1, error) ||
        !own_texts(arena, coords->dims, coords->rank, error))
        return false;
    coords->columns = columns;
    for (ax_column *column = columns; column < columns + coords->column_count; column++) {
        void *values = ax_arena_copy(arena, column->values, count, ax_dtype_size(column->dtype), error);
        if (!values || !own_texts(arena, &column->name, 1, error))
            return false;
        if (column->dtype == AX_TEXT && !own_texts(arena, values, count, error))
            return false;
        column->values = values;
    }
    return true;
}

const ax_coords *ax_coords_freeze(const ax_coords *coords, ax_budget *budget, ax_error *error)
{
    if (coords->frozen && &coords->frozen->coords == coords) {
        atomic_fetch_add_explicit(&coords->frozen->references, 1, memory_order_relaxed);
        return coords;
    }
    ax_arena arena = {.budget = budget};
    frozen_coords *frozen = ax_arena_alloc(&arena, 1, sizeof *frozen, error);
    if (frozen)
        frozen->coords = *coords;
    if (!frozen || !own_contents(&arena, &frozen->coords, error)) {
        ax_arena_free(&arena);
        return NULL;
    }
    atomic_init(&frozen->references, 1);
    frozen->arena = arena;
    frozen->coords.frozen = frozen;
    frozen->coords.fingerprint = ax_coords_fingerprint(&frozen->coords);
    return &frozen->coords;
}

void ax_coords_release(const ax_coords *coords)
{
    if (coords && atomic_fetch_sub(&coords->frozen->references, 1) == 1) {
        ax_arena arena = coords->frozen->arena;
        ax_arena_free(&arena);
    }
}
