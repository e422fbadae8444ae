/* A bump allocator: many allocations, freed together. */
#ifndef AX_BASE_ARENA_H
#define AX_BASE_ARENA_H

#include <stdarg.h>
#include <stddef.h>

#include "base/budget.h"
#include "base/status.h"

/* Start with {.budget = b}, and optionally a block_size. For one thread at a time. */
typedef struct {
    ax_budget *budget;
    size_t block_size; /* the least that a block holds; 0 suits a few small objects */
    size_t apart_size; /* if not 0, an allocation this large has a block to itself, and can be detached */
    struct ax_arena_block *block;
    size_t used;                          /* of the newest block */
    struct ax_arena_block *apart, *spare; /* such blocks in use, and those from before the last rewind */
    size_t asked; /* a running total of bytes, whose differences tell what a step took */
} ax_arena;

/* All of these return NULL, with a RESOURCE_EXHAUSTED error, if the size overflows or the memory cannot
 * be had. A size of 0 gives a valid pointer. AX_ALIGNMENT bytes or more are aligned to that. */
AX_MUST_CHECK void *ax_arena_alloc(ax_arena *arena, size_t count, size_t size, ax_error *error);
AX_MUST_CHECK void *ax_arena_zeroed(ax_arena *arena, size_t count, size_t size, ax_error *error);
AX_MUST_CHECK void *ax_arena_copy(ax_arena *arena, const void *source, size_t count, size_t size,
                                  ax_error *error);
AX_MUST_CHECK char *ax_arena_text(ax_arena *arena, const char *text, ax_error *error);
AX_MUST_CHECK char *ax_arena_substring(ax_arena *arena, const char *text, size_t length, ax_error *error);
AX_MUST_CHECK char *ax_arena_format(ax_arena *arena, ax_error *error, const char *format, ...)
    AX_PRINTF(3, 4);
AX_MUST_CHECK char *ax_arena_vformat(ax_arena *arena, ax_error *error, const char *format, va_list arguments)
    AX_PRINTF(3, 0);

/* Makes room for element number `count` of an array that only this function has allocated, starting
 * from NULL. Returns the array, which may have moved, with that element zeroed. */
AX_MUST_CHECK void *ax_arena_grow(ax_arena *arena, const void *array, size_t count, size_t size,
                                  ax_error *error);

/* If these bytes are at least half of a block that stands apart, takes it out of the arena and off its
 * budget, and returns it for ax_budget_free. Otherwise returns NULL. */
void *ax_arena_detach(ax_arena *arena, const void *bytes, size_t size);

/* The bytes in its blocks, apart from those that it may give away. */
size_t ax_arena_size(const ax_arena *arena);

/* Whether an address lies in its memory. */
bool ax_arena_holds(const ax_arena *arena, const void *address);

/* Tell AddressSanitizer that a part of an allocation must not be used, and that it may be again. */
void ax_arena_hide(void *start, size_t size);
void ax_arena_show(void *start, size_t size);

/* Ends every allocation. Keeps one block that would have held them all, and the blocks that stand apart,
 * so that the same work next time allocates nothing. Each of the two is kept only up to `keep_bytes`. */
void ax_arena_rewind(ax_arena *arena, size_t keep_bytes);

/* Frees everything. The arena can be used again. It must not lie in its own memory. */
void ax_arena_free(ax_arena *arena);

#endif
