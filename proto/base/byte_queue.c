/* Grows, fills and empties a queue of bytes. */
#include "base/byte_queue.h"

#include <string.h>

enum {
    LEAST_CAPACITY = 1024
};

void ax_byte_queue_compact(ax_byte_queue *queue)
{
    if (queue->bytes != queue->memory)
        queue->bytes = memmove(queue->memory, queue->bytes, queue->size);
}

ax_status ax_byte_queue_reserve(ax_byte_queue *queue, size_t capacity, ax_error *error)
{
    if (capacity <= queue->capacity) {
        ax_byte_queue_compact(queue);
        return AX_OK;
    }
    uint8_t *memory = ax_budget_alloc(queue->budget, capacity, 1, error);
    if (!memory)
        return error->code;
    if (queue->size > 0)
        memcpy(memory, queue->bytes, queue->size);
    ax_budget_free(queue->memory);
    queue->memory = queue->bytes = memory;
    queue->capacity = capacity;
    return AX_OK;
}

ax_status ax_byte_queue_append(ax_byte_queue *queue, const void *bytes, size_t size, ax_error *error)
{
    if (size == 0)
        return AX_OK;
    /* Twice what is held, so that moving it again is paid for by as many new bytes. */
    if (ax_byte_queue_room(queue) < size)
        AX_TRY(ax_byte_queue_reserve(queue, ax_size_max(2 * queue->size + size, LEAST_CAPACITY), error));
    memcpy(queue->bytes + queue->size, bytes, size);
    queue->size += size;
    return AX_OK;
}

void ax_byte_queue_consume(ax_byte_queue *queue, size_t size)
{
    queue->size -= size;
    queue->bytes = queue->size > 0 ? queue->bytes + size : queue->memory;
}

void ax_byte_queue_free(ax_byte_queue *queue)
{
    ax_budget_free(queue->memory);
    *queue = (ax_byte_queue){.budget = queue->budget};
}
