/* Labels as state: a queue of bytes, in which they lie end to end, each with its terminating zero. */
#ifndef AX_STAGES_EPOCH_LABEL_QUEUE_H
#define AX_STAGES_EPOCH_LABEL_QUEUE_H

#include "api/processor.h"

/* For `configure`: declares the state "labels". */
AX_MUST_CHECK ax_history *ax_label_queue_new(ax_stage *stage);

/* Adds a label, or refuses it if the queue is full. */
AX_MUST_CHECK ax_status ax_label_queue_push(ax_stage *stage, ax_history *queue, const char *label);

/* Removes the oldest label, and returns a copy that lasts until the request ends, or NULL on failure. Where
 * damaged state holds none, it is "". */
AX_MUST_CHECK const char *ax_label_queue_pop(ax_stage *stage, ax_history *queue);

#endif
