/* The engine's side of a history: rows that stay contiguous, and whose changes need no copy to be undone. */
#ifndef AX_ENGINE_STATE_HISTORY_H
#define AX_ENGINE_STATE_HISTORY_H

#include "engine/plan/handle.h"

/* Rows [head, tail) of `base` are live. That is the buffer, or, once a request has run out of room there,
 * a spill in the request's arena, which goes back to the buffer at commit. Committed rows are thus never
 * overwritten before then, and undoing is restoring this struct.
 *
 * The buffer is a fifth larger than its rows. When that room is used up, the rows move to its start between
 * two requests, so only a chunk that is longer than the room causes a spill. */
struct ax_history {
    size_t row_bytes, capacity;
    bool is_queue, is_bookkeeping;
    bool is_spill_lent; /* it is one of the request's buffers, which do not last until the commit */
    char *buffer, *base;
    size_t buffer_rows, base_rows;
    size_t head, tail;
};

/* Gives a new history room for `rows`. */
AX_MUST_CHECK ax_status ax_history_allocate(ax_context *context, ax_history *history, size_t rows);

/* Makes room for about `rows` more, and makes the transaction undo what follows. It may move the rows, so it
 * comes before all else that a request does to the history. */
AX_MUST_CHECK ax_status ax_history_protect(ax_context *context, ax_history *history, size_t rows);

/* These two return rows to be filled, or NULL: in addition to those that it has, and in their place. */
AX_MUST_CHECK void *ax_history_add(ax_context *context, ax_history *history, size_t rows);
AX_MUST_CHECK void *ax_history_refill(ax_context *context, ax_history *history, size_t rows);

/* Trims it, and finds room for what it keeps. This must follow the last change before a commit. */
AX_MUST_CHECK ax_status ax_history_settle(ax_context *context, ax_history *history);

void ax_history_commit(ax_history *history);

#endif
