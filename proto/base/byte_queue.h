/* A queue of bytes that lie side by side, charged to a budget. */
#ifndef AX_BASE_BYTE_QUEUE_H
#define AX_BASE_BYTE_QUEUE_H

#include <stdint.h>

#include "base/budget.h"

/* Start with {.budget = b}. */
typedef struct {
    ax_budget *budget;
    uint8_t *memory;
    size_t capacity;
    uint8_t *bytes; /* the oldest that is held */
    size_t size;
} ax_byte_queue;

/* How many bytes fit after those held. A writer puts them at bytes + size, and adds to `size`. */
static inline size_t ax_byte_queue_room(const ax_byte_queue *queue)
{
    return queue->memory ? queue->capacity - (size_t)(queue->bytes - queue->memory) - queue->size : 0;
}

/* Moves the bytes to the front, of a new block if the capacity is less than asked for. */
AX_MUST_CHECK ax_status ax_byte_queue_reserve(ax_byte_queue *queue, size_t capacity, ax_error *error);

/* Moves the bytes to the front. */
void ax_byte_queue_compact(ax_byte_queue *queue);

AX_MUST_CHECK ax_status ax_byte_queue_append(ax_byte_queue *queue, const void *bytes, size_t size,
                                             ax_error *error);

/* Drops the oldest bytes. They stay readable until the queue is next written to or moved. */
void ax_byte_queue_consume(ax_byte_queue *queue, size_t size);

/* Leaves the queue empty and usable. */
void ax_byte_queue_free(ax_byte_queue *queue);

#endif
