/* Grows, fills and empties a queue of bytes. */
#include "net/buffer.h"

#include <string.h>

enum {
    LEAST_CAPACITY = 1024
};

void ax_buffer_compact(ax_buffer *buffer)
{
    if (buffer->bytes != buffer->memory)
        buffer->bytes = memmove(buffer->memory, buffer->bytes, buffer->size);
}

ax_status ax_buffer_reserve(ax_buffer *buffer, size_t capacity, ax_error *error)
{
    if (capacity <= buffer->capacity) {
        ax_buffer_compact(buffer);
        return AX_OK;
    }
    uint8_t *memory = ax_budget_alloc(buffer->budget, capacity, 1, error);
    if (!memory)
        return error->code;
    if (buffer->size > 0)
        memcpy(memory, buffer->bytes, buffer->size);
    ax_budget_free(buffer->memory);
    buffer->memory = buffer->bytes = memory;
    buffer->capacity = capacity;
    return AX_OK;
}

ax_status ax_buffer_append(ax_buffer *buffer, const void *bytes, size_t size, ax_error *error)
{
    if (size == 0)
        return AX_OK;
    /* Twice what is held, so that moving it again is paid for by as many new bytes. */
    if (ax_buffer_room(buffer) < size)
        AX_TRY(ax_buffer_reserve(buffer, ax_size_max(2 * buffer->size + size, LEAST_CAPACITY), error));
    memcpy(buffer->bytes + buffer->size, bytes, size);
    buffer->size += size;
    return AX_OK;
}

void ax_buffer_consume(ax_buffer *buffer, size_t size)
{
    buffer->size -= size;
    buffer->bytes = buffer->size > 0 ? buffer->bytes + size : buffer->memory;
}

void ax_buffer_free(ax_buffer *buffer)
{
    ax_budget_free(buffer->memory);
    *buffer = (ax_buffer){.budget = buffer->budget};
}
