/* Keeps lists of lent and spare buffers in the request's arena. */
#include "engine/plan/buffers.h"

#include <stdint.h>

enum {
    SMALLEST_LENT = 16384, /* anything less is not worth following, but after a mark */
    SPARES_TRIED = 16,
};

typedef struct ax_buffer {
    struct ax_buffer *next;
    char *start;
    size_t size;
    size_t first_step, last_step;
} ax_buffer;

static ax_buffer *take_spare(ax_buffers *buffers, size_t bytes)
{
    ax_buffer **link = &buffers->spare;
    for (int tried = 0; *link && tried < SPARES_TRIED; tried++, link = &(*link)->next) {
        ax_buffer *spare = *link;
        if (ax_buffer_suits(spare->size, bytes)) {
            *link = spare->next;
            ax_arena_show(spare->start, bytes);
            return spare;
        }
    }
    return NULL;
}

void *ax_buffers_take(ax_buffers *buffers, size_t count, size_t size, ax_error *error)
{
    size_t bytes = ax_size_multiply(count, size);
    if (bytes < SMALLEST_LENT && !buffers->open_marks)
        return ax_arena_alloc(buffers->arena, count, size, error);
    ax_buffer *buffer = take_spare(buffers, bytes);
    if (!buffer) {
        if (!(buffer = ax_arena_alloc(buffers->arena, 1, sizeof *buffer, error)) ||
            !(buffer->start = ax_arena_alloc(buffers->arena, bytes, 1, error)))
            return NULL;
        buffer->size = bytes;
    }
    buffer->first_step = buffer->last_step = buffers->step;
    buffer->next = buffers->lent;
    buffers->lent = buffer;
    return buffer->start;
}

void ax_buffers_keep(ax_buffers *buffers, const void *address, size_t step)
{
    for (ax_buffer *each = buffers->lent; each; each = each->next) {
        if ((uintptr_t)address - (uintptr_t)each->start < each->size) {
            each->last_step = ax_size_max(each->last_step, step);
            return;
        }
    }
}

void ax_buffers_keep_newest(ax_buffers *buffers)
{
    /* Off the list, they are never lent again. */
    while (buffers->lent && buffers->lent->first_step == buffers->step)
        buffers->lent = buffers->lent->next;
}

static void make_spare(ax_buffers *buffers, ax_buffer **link)
{
    ax_buffer *buffer = *link;
    *link = buffer->next;
    ax_arena_hide(buffer->start, buffer->size);
    buffer->next = buffers->spare;
    buffers->spare = buffer;
}

const ax_buffer *ax_buffers_mark(ax_buffers *buffers)
{
    buffers->open_marks++;
    return buffers->lent;
}

void ax_buffers_take_back(ax_buffers *buffers, const ax_buffer *mark)
{
    buffers->open_marks--;
    while (buffers->lent != mark)
        make_spare(buffers, &buffers->lent);
}

void ax_buffers_end_step(ax_buffers *buffers)
{
    for (ax_buffer **link = &buffers->lent; *link;) {
        if ((*link)->last_step > buffers->step)
            link = &(*link)->next;
        else
            make_spare(buffers, link);
    }
    buffers->step++;
}

void ax_buffers_restart(ax_buffers *buffers)
{
    buffers->lent = NULL;
    buffers->step = 0;
}
