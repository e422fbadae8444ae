/* Past rows of a stream, oldest first and contiguous. Changing them costs no undo copy. */
#ifndef AX_API_HISTORY_H
#define AX_API_HISTORY_H

#include <stddef.h>

#include "base/status.h"

struct ax_stage;
typedef struct ax_history ax_history;

/* How many rows it holds. When `run` starts this is at most the capacity, but after a restore it may be
 * any such number, whatever the stage's counters say. */
size_t ax_history_rows(const ax_history *history);

/* The rows. Adding more may move them, but what this returned stays readable until the request ends. */
const void *ax_history_data(const ax_history *history);

/* Adds rows, even beyond the capacity, and returns them for the caller to fill, or NULL on failure. */
AX_MUST_CHECK void *ax_history_extend(struct ax_stage *stage, ax_history *history, size_t rows);

/* Adds a copy of rows, or zeros if `data` is NULL. */
AX_MUST_CHECK ax_status ax_history_push(struct ax_stage *stage, ax_history *history, const void *data,
                                        size_t rows);

/* Forgets the oldest rows, or all if it holds fewer. */
void ax_history_drop(ax_history *history, size_t rows);

#endif
