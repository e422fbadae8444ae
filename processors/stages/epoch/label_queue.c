/* Keeps labels of any length in a history. */
#include "stages/epoch/label_queue.h"

#include <string.h>

enum {
    MOST_BYTES = 4 << 20
};

ax_history *ax_label_queue_new(ax_stage *stage)
{
    ax_history *queue = ax_queue_new(stage, "labels", AX_U8, 1, MOST_BYTES);
    ax_mark_bookkeeping(stage, queue);
    return queue;
}

ax_status ax_label_queue_push(ax_stage *stage, ax_history *queue, const char *label)
{
    size_t bytes = strlen(label) + 1;
    if (ax_history_rows(queue) + bytes > MOST_BYTES)
        return ax_fail_as(stage, AX_RESOURCE_EXHAUSTED, "buffer_full",
                          "the labels that it holds would pass their limit of %d bytes", MOST_BYTES);
    AX_TRY(ax_spend(stage, 50 + (double)bytes));
    return ax_history_push(stage, queue, label, bytes);
}

const char *ax_label_queue_pop(ax_stage *stage, ax_history *queue)
{
    size_t bytes = ax_history_rows(queue);
    const char *oldest = bytes ? ax_history_data(queue) : "";
    size_t length = strnlen(oldest, bytes);
    char *copy = ax_scratch(stage, length + 1, 1);
    if (!copy)
        return NULL;
    memcpy(copy, oldest, length);
    copy[length] = '\0';
    ax_history_drop(queue, length + 1);
    return copy;
}
