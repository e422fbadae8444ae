/* Lends a request's large buffers, and lends each again once nothing reads it. Working memory thus follows
 * the signals that are live at once, and not the number of stages.
 *
 * Time passes in steps, one for each node of a sweep. A buffer lasts for the step in which it is taken,
 * unless it is kept for longer. */
#ifndef AX_ENGINE_PLAN_BUFFERS_H
#define AX_ENGINE_PLAN_BUFFERS_H

#include "base/arena.h"

#define AX_ALL_STEPS ((size_t)-1)

/* Start with {.arena = a}. */
typedef struct {
    ax_arena *arena;
    struct ax_buffer *lent, *spare; /* newest first */
    size_t step;
    size_t open_marks;
} ax_buffers;

/* A spare that is far too large is left for a taker that needs it. */
static inline bool ax_buffer_suits(size_t size, size_t wanted)
{
    return size >= wanted && size / 4 <= wanted;
}

/* Like ax_arena_alloc. */
AX_MUST_CHECK void *ax_buffers_take(ax_buffers *buffers, size_t count, size_t size, ax_error *error);

/* Keeps the buffer that `address` points into, if there is one, to the end of `step` at least. */
void ax_buffers_keep(ax_buffers *buffers, const void *address, size_t step);

/* Keeps all that was taken in this step until the request ends. */
void ax_buffers_keep_newest(ax_buffers *buffers);

/* The second takes back all that was lent since the first, however small, since a loop may repeat it. */
const struct ax_buffer *ax_buffers_mark(ax_buffers *buffers);
void ax_buffers_take_back(ax_buffers *buffers, const struct ax_buffer *mark);

void ax_buffers_end_step(ax_buffers *buffers);

/* Starts again at step 0. What is still lent lasts until the request ends. */
void ax_buffers_restart(ax_buffers *buffers);

#endif
