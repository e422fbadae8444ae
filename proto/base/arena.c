/* Hands out pieces of large blocks, and hides the gaps between them from AddressSanitizer. */
#include "base/arena.h"

#include <stdint.h>
#include <stdio.h>
#include <string.h>

#if defined(__has_feature)
#if __has_feature(address_sanitizer)
#define AX_ADDRESS_SANITIZER
#endif
#endif
#if defined(__SANITIZE_ADDRESS__) || defined(AX_ADDRESS_SANITIZER)
#include <sanitizer/asan_interface.h>
#define POISON ASAN_POISON_MEMORY_REGION
#define UNPOISON ASAN_UNPOISON_MEMORY_REGION
enum {
    GUARD_BYTES = 32
};
#else
#define POISON(start, size) ((void)(start), (void)(size))
#define UNPOISON(start, size) ((void)(start), (void)(size))
enum {
    GUARD_BYTES = 0
};
#endif

enum {
    SMALL_ALIGNMENT = 16,
    SMALLEST_BLOCK = 1024,
    LARGEST_DOUBLED_BLOCK = 16384,
    PAGE_BYTES = 4096,
    /* Buffers whose addresses agree modulo a page evict each other from the cache, and make loads wait
     * for unrelated stores. A gap after each large one staggers them. */
    STAGGER_BYTES = 5 * AX_ALIGNMENT,
};

typedef struct ax_arena_block {
    struct ax_arena_block *older;
    size_t size;
    _Alignas(AX_ALIGNMENT) char bytes[];
} block;

static block *new_block(ax_arena *arena, size_t size, ax_error *error)
{
    block *fresh = ax_budget_alloc(arena->budget, 1, ax_size_add(sizeof(block), size), error);
    if (fresh) {
        fresh->older = NULL;
        fresh->size = size;
        POISON(fresh->bytes, size);
    }
    return fresh;
}

static char *take_from_new_block(ax_arena *arena, size_t bytes, ax_error *error)
{
    size_t doubled =
        arena->block ? ax_size_min(2 * arena->block->size, LARGEST_DOUBLED_BLOCK) : SMALLEST_BLOCK;
    size_t usual = ax_size_max(arena->block_size, doubled);
    block *fresh = new_block(arena, ax_size_max(bytes, usual), error);
    if (!fresh)
        return NULL;
    if (arena->block && bytes >= usual) {
        /* It is full at once, so go on filling the present one. */
        fresh->older = arena->block->older;
        arena->block->older = fresh;
    } else {
        fresh->older = arena->block;
        arena->block = fresh;
        arena->used = bytes;
    }
    return fresh->bytes;
}

static void free_blocks(block **list)
{
    while (*list) {
        block *older = (*list)->older;
        UNPOISON((*list)->bytes, (*list)->size);
        ax_budget_free(*list);
        *list = older;
    }
}

static char *take_block_apart(ax_arena *arena, size_t bytes, ax_error *error)
{
    block **link = &arena->spare;
    while (*link && ((*link)->size < bytes || (*link)->size - bytes > bytes / 4))
        link = &(*link)->older;
    block *own = *link;
    if (own) {
        *link = own->older;
    } else if (!(own = new_block(arena, bytes, &(ax_error){0}))) {
        /* The spares may be what fills the budget. */
        free_blocks(&arena->spare);
        if (!(own = new_block(arena, bytes, error)))
            return NULL;
    }
    own->older = arena->apart;
    arena->apart = own;
    return own->bytes;
}

void *ax_arena_alloc(ax_arena *arena, size_t count, size_t size, ax_error *error)
{
    size_t bytes = ax_size_multiply(count, size);
    size_t padded = ax_size_add(bytes, GUARD_BYTES + (bytes >= PAGE_BYTES ? STAGGER_BYTES : 0));
    size_t mask = (bytes >= AX_ALIGNMENT ? AX_ALIGNMENT : SMALL_ALIGNMENT) - 1;
    size_t start = (arena->used + mask) & ~mask;
    arena->asked += padded;
    char *memory;
    if (arena->apart_size && bytes >= arena->apart_size) {
        if (!(memory = take_block_apart(arena, padded, error)))
            return NULL;
    } else if (arena->block && ax_size_add(start, padded) <= arena->block->size) {
        memory = arena->block->bytes + start;
        arena->used = start + padded;
    } else if (!(memory = take_from_new_block(arena, padded, error))) {
        return NULL;
    }
    UNPOISON(memory, bytes);
    return memory;
}

void *ax_arena_zeroed(ax_arena *arena, size_t count, size_t size, ax_error *error)
{
    void *memory = ax_arena_alloc(arena, count, size, error);
    return memory ? memset(memory, 0, count * size) : NULL;
}

void *ax_arena_copy(ax_arena *arena, const void *source, size_t count, size_t size, ax_error *error)
{
    void *memory = ax_arena_alloc(arena, count, size, error);
    return memory && count && size ? memcpy(memory, source, count * size) : memory;
}

char *ax_arena_text(ax_arena *arena, const char *text, ax_error *error)
{
    return ax_arena_substring(arena, text, strlen(text), error);
}

char *ax_arena_substring(ax_arena *arena, const char *text, size_t length, ax_error *error)
{
    char *copy = ax_arena_alloc(arena, ax_size_add(length, 1), 1, error);
    if (!copy)
        return NULL;
    if (length)
        memcpy(copy, text, length);
    copy[length] = '\0';
    return copy;
}

char *ax_arena_vformat(ax_arena *arena, ax_error *error, const char *format, va_list arguments)
{
    va_list again;
    va_copy(again, arguments);
    int length = vsnprintf(NULL, 0, format, again);
    va_end(again);
    size_t size = length < 0 ? (size_t)-1 : (size_t)length + 1;
    char *text = ax_arena_alloc(arena, size, 1, error);
    if (text)
        (void)vsnprintf(text, size, format, arguments);
    return text;
}

char *ax_arena_format(ax_arena *arena, ax_error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = ax_arena_vformat(arena, error, format, arguments);
    va_end(arguments);
    return text;
}

void *ax_arena_grow(ax_arena *arena, const void *array, size_t count, size_t size, ax_error *error)
{
    enum {
        FIRST_CAPACITY = 4
    };
    char *grown = (char *)array;
    bool is_full = count == 0 || (count >= FIRST_CAPACITY && (count & (count - 1)) == 0);
    if (is_full) {
        grown = ax_arena_alloc(arena, ax_size_max(2 * count, FIRST_CAPACITY), size, error);
        if (!grown)
            return NULL;
        if (count)
            memcpy(grown, array, count * size);
    }
    memset(grown + count * size, 0, size);
    return grown;
}

size_t ax_arena_size(const ax_arena *arena)
{
    size_t total = 0;
    for (const block *each = arena->block; each; each = each->older)
        total += each->size + AX_ALIGNMENT;
    return total;
}

static bool lies_in(const block *list, const void *address)
{
    while (list && (uintptr_t)address - (uintptr_t)list->bytes >= list->size)
        list = list->older;
    return list != NULL;
}

bool ax_arena_holds(const ax_arena *arena, const void *address)
{
    return lies_in(arena->block, address) || lies_in(arena->apart, address);
}

void ax_arena_hide(void *start, size_t size)
{
    POISON(start, size);
}

void ax_arena_show(void *start, size_t size)
{
    UNPOISON(start, size);
}

void *ax_arena_detach(ax_arena *arena, const void *bytes, size_t size)
{
    for (block **link = &arena->apart; *link; link = &(*link)->older) {
        block *own = *link;
        if ((uintptr_t)bytes - (uintptr_t)own->bytes < own->size && size >= own->size / 2) {
            *link = own->older;
            ax_budget_disown(own);
            return own;
        }
    }
    return NULL;
}

static void keep_as_spares(ax_arena *arena, size_t keep_bytes)
{
    free_blocks(&arena->spare);
    while (arena->apart && arena->apart->size <= keep_bytes) {
        block *own = arena->apart;
        POISON(own->bytes, own->size);
        keep_bytes -= own->size;
        arena->apart = own->older;
        own->older = arena->spare;
        arena->spare = own;
    }
    free_blocks(&arena->apart);
}

void ax_arena_rewind(ax_arena *arena, size_t keep_bytes)
{
    if (arena->apart_size)
        keep_as_spares(arena, keep_bytes);
    if (!arena->block)
        return;
    if (!arena->block->older && arena->block->size <= keep_bytes) {
        POISON(arena->block->bytes, arena->used);
        arena->used = 0;
        return;
    }
    size_t total = ax_arena_size(arena);
    free_blocks(&arena->block);
    arena->used = 0;
    if (total <= keep_bytes) {
        /* Half as much again covers work that varies a little. Failing only costs a later allocation. */
        ax_error ignored;
        arena->block = new_block(arena, ax_size_min(total + total / 2, keep_bytes), &ignored);
    }
}

void ax_arena_free(ax_arena *arena)
{
    free_blocks(&arena->block);
    free_blocks(&arena->apart);
    free_blocks(&arena->spare);
    arena->used = 0;
}
