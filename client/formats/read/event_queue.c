/* A binary heap of events, earliest first. */
#include "formats/read/event_queue.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_BYTES = 128 << 20
};

static bool comes_before(const ax_waiting_event *a, const ax_waiting_event *b)
{
    return a->place != b->place ? a->place < b->place : a->order < b->order;
}

static size_t size_of(const char *label)
{
    return sizeof(ax_waiting_event) + strlen(label) + 1;
}

ax_status ax_event_queue_add(ax_event_queue *queue, double place, double duration, const char *label,
                             ax_error *error)
{
    if (queue->bytes + size_of(label) > MOST_BYTES)
        return ax_error_set(error, AX_RESOURCE_EXHAUSTED, "bad_file", "lists more than %d MiB of events",
                            MOST_BYTES >> 20);
    if (queue->count == queue->capacity) {
        size_t capacity = 2 * queue->capacity + 64;
        ax_waiting_event *larger = realloc(queue->heap, capacity * sizeof *larger);
        if (!larger)
            return ax_error_no_memory(error);
        queue->heap = larger;
        queue->capacity = capacity;
    }
    ax_waiting_event event = {place, duration, queue->added++, strdup(label)};
    if (!event.label)
        return ax_error_no_memory(error);
    size_t at = queue->count++;
    for (; at > 0 && comes_before(&event, &queue->heap[(at - 1) / 2]); at = (at - 1) / 2)
        queue->heap[at] = queue->heap[(at - 1) / 2];
    queue->heap[at] = event;
    queue->bytes += size_of(label);
    return AX_OK;
}

bool ax_event_queue_take(ax_event_queue *queue, double end, ax_waiting_event *event)
{
    ax_waiting_event *heap = queue->heap;
    if (queue->count == 0 || !(heap[0].place < end))
        return false;
    *event = heap[0];
    queue->bytes -= size_of(event->label);
    ax_waiting_event last = heap[--queue->count];
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < queue->count; at = child) {
        child += child + 1 < queue->count && comes_before(&heap[child + 1], &heap[child]);
        if (!comes_before(&heap[child], &last))
            break;
        heap[at] = heap[child];
    }
    heap[at] = last;
    return true;
}

void ax_event_queue_free(ax_event_queue *queue)
{
    for (size_t i = 0; i < queue->count; i++)
        free(queue->heap[i].label);
    free(queue->heap);
    *queue = (ax_event_queue){0};
}
