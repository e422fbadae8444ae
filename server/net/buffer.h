/* A queue of bytes that lie side by side, charged to a budget. */
#ifndef AX_NET_BUFFER_H
#define AX_NET_BUFFER_H

#include <stdint.h>

#include "base/budget.h"

/* Start with {.budget = b}. */
typedef struct {
    ax_budget *budget;
    uint8_t *memory;
    size_t capacity;
    uint8_t *bytes; /* the oldest that is held */
    size_t size;
} ax_buffer;

/* How many bytes fit after those held. A writer puts them at bytes + size, and adds to `size`. */
static inline size_t ax_buffer_room(const ax_buffer *buffer)
{
    return buffer->memory ? buffer->capacity - (size_t)(buffer->bytes - buffer->memory) - buffer->size : 0;
}

/* Moves the bytes to the front, of a new block if the capacity is less than asked for. */
AX_MUST_CHECK ax_status ax_buffer_reserve(ax_buffer *buffer, size_t capacity, ax_error *error);

/* Moves the bytes to the front. */
void ax_buffer_compact(ax_buffer *buffer);

AX_MUST_CHECK ax_status ax_buffer_append(ax_buffer *buffer, const void *bytes, size_t size, ax_error *error);

/* Drops the oldest bytes. They stay readable until the buffer is next written to or moved. */
void ax_buffer_consume(ax_buffer *buffer, size_t size);

/* Leaves the buffer empty and usable. */
void ax_buffer_free(ax_buffer *buffer);

#endif
