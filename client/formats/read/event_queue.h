/* Events that wait until the rows at their place are read. A file may list them in any order. */
#ifndef AX_FORMATS_READ_EVENT_QUEUE_H
#define AX_FORMATS_READ_EVENT_QUEUE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/status.h"

typedef struct {
    double place; /* a row or a time; all events of one queue use the same */
    double duration;
    uint64_t order; /* events at one place keep the order of the file */
    char *label;
} ax_waiting_event;

/* Zeroed, it is empty. */
typedef struct {
    ax_waiting_event *heap;
    size_t count, capacity, bytes;
    uint64_t added;
} ax_event_queue;

/* Copies the label. Fails if the waiting events would take more than 128 MiB. */
AX_MUST_CHECK ax_status ax_event_queue_add(ax_event_queue *queue, double place, double duration,
                                           const char *label, ax_error *error);

/* Takes the earliest event, if its place is below `end`. The caller frees its label. */
bool ax_event_queue_take(ax_event_queue *queue, double end, ax_waiting_event *event);

/* Leaves it empty. */
void ax_event_queue_free(ax_event_queue *queue);

#endif
