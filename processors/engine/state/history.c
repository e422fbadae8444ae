/* Keeps past rows contiguous, without touching committed ones before the commit. */
#include "engine/state/history.h"

#include <string.h>

#include "engine/plan/sharing.h"

size_t ax_history_rows(const ax_history *history)
{
    return history->tail - history->head;
}

const void *ax_history_data(const ax_history *history)
{
    return history->base + history->head * history->row_bytes;
}

void ax_history_drop(ax_history *history, size_t rows)
{
    history->head += ax_size_min(rows, ax_history_rows(history));
}

/* How many rows a buffer has that is to hold `rows`. Small ones get twice that, so that rows seldom move. */
static size_t with_room(const ax_history *history, size_t rows)
{
    const size_t small_bytes = 65536;
    size_t small_rows = ax_size_max(small_bytes / ax_size_max(history->row_bytes, 1), 1);
    return rows + ax_size_max(rows / 5, ax_size_min(rows, small_rows));
}

static ax_status spill(ax_context *context, ax_history *history, size_t rows)
{
    size_t live = ax_history_rows(history), row_bytes = ax_size_max(history->row_bytes, 1);
    /* Doubling on a second spill keeps many small additions linear. */
    size_t room = ax_size_add(history->base == history->buffer ? live : 2 * live, rows);
    bool is_lent = room / 4 >= history->capacity;
    char *base = is_lent ? ax_buffers_take(&context->buffers, room, row_bytes, context->error)
                         : ax_arena_alloc(context->arena, room, row_bytes, context->error);
    if (!base)
        return AX_RESOURCE_EXHAUSTED;
    history->base = ax_share_move(context, base, ax_history_data(history), live * history->row_bytes);
    history->base_rows = room;
    history->head = 0;
    history->tail = live;
    history->is_spill_lent = is_lent;
    return AX_OK;
}

void *ax_history_add(ax_context *context, ax_history *history, size_t rows)
{
    if (rows > history->base_rows - history->tail && spill(context, history, rows) != AX_OK)
        return NULL;
    history->tail += rows;
    return history->base + (history->tail - rows) * history->row_bytes;
}

void *ax_history_extend(ax_stage *stage, ax_history *history, size_t rows)
{
    return ax_status_of(stage) == AX_OK ? ax_history_add(stage->context, history, rows) : NULL;
}

ax_status ax_history_push(ax_stage *stage, ax_history *history, const void *data, size_t rows)
{
    void *added = ax_history_extend(stage, history, rows);
    if (added && data)
        ax_share_move(stage->context, added, data, rows * history->row_bytes);
    else if (added)
        memset(added, 0, rows * history->row_bytes);
    return ax_status_of(stage);
}

static size_t bytes_in(const ax_history *history, size_t rows)
{
    return ax_size_multiply(rows, history->row_bytes);
}

static void adopt(ax_history *history, char *buffer, size_t rows)
{
    history->base = history->buffer = buffer;
    history->base_rows = history->buffer_rows = rows;
}

ax_status ax_history_allocate(ax_context *context, ax_history *history, size_t rows)
{
    size_t buffer_rows = with_room(history, rows);
    char *buffer = ax_budget_alloc(context->host->budget, buffer_rows, history->row_bytes, context->error);
    if (!buffer)
        return AX_RESOURCE_EXHAUSTED;
    ax_budget_free(history->buffer);
    adopt(history, buffer, buffer_rows);
    return AX_OK;
}

/* A limit is no error yet, since this request may be the one that empties the queue. A rollback does not undo
 * this, so it takes no credit. */
static ax_status grow(ax_context *context, ax_history *history, size_t least, size_t wanted)
{
    const ax_budget *budget = context->host->budget;
    size_t rows =
        ax_budget_has_room(budget, bytes_in(history, wanted - history->buffer_rows), 0) ? wanted : least;
    if (!ax_budget_has_room(budget, bytes_in(history, rows - history->buffer_rows), 0))
        return AX_OK;
    char *buffer =
        ax_budget_resize(context->host->budget, history->buffer, rows, history->row_bytes, context->error);
    if (!buffer)
        return AX_RESOURCE_EXHAUSTED;
    adopt(history, buffer, rows);
    context->has_grown_history = true;
    return AX_OK;
}

static ax_status make_room(ax_context *context, ax_history *history, size_t rows)
{
    size_t live = ax_history_rows(history);
    size_t wanted = with_room(history, ax_size_min(ax_size_add(live, rows), history->capacity));
    size_t least = ax_size_min(ax_size_add(live, ax_size_max(rows, live / 10)), wanted);
    /* An empty queue may well stay so, since the rows that reach it are often used at once. */
    if (live > 0 && least > history->buffer_rows)
        AX_TRY(grow(context, history, least, wanted));
    if (rows > history->buffer_rows - history->tail && rows <= history->buffer_rows - live) {
        ax_share_move(context, history->buffer, ax_history_data(history), live * history->row_bytes);
        history->head = 0;
        history->tail = live;
    }
    return AX_OK;
}

ax_status ax_history_protect(ax_context *context, ax_history *history, size_t rows)
{
    if (rows > history->buffer_rows - history->tail)
        AX_TRY(make_room(context, history, rows));
    return ax_transaction_save(context->transaction, history, sizeof *history);
}

/* The former buffer goes at the commit. Near a limit the new one has no room to spare, and nor has a restored
 * one, which must not be larger than the one that was saved. */
static ax_status replace_buffer(ax_context *context, ax_history *history, size_t rows)
{
    size_t buffer_rows = with_room(history, rows);
    const ax_budget *budget = context->host->budget;
    if (context->is_restoring ||
        (budget && !ax_budget_has_room(budget, bytes_in(history, buffer_rows), budget->credit)))
        buffer_rows = rows;
    char *larger =
        ax_budget_resize(context->host->budget, NULL, buffer_rows, history->row_bytes, context->error);
    if (!larger)
        return AX_RESOURCE_EXHAUSTED;
    AX_TRY(ax_transaction_replace(context->transaction, &history->buffer, larger, ax_budget_free));
    history->buffer_rows = buffer_rows;
    context->has_grown_history = true;
    return AX_OK;
}

void *ax_history_refill(ax_context *context, ax_history *history, size_t rows)
{
    if (rows > history->buffer_rows) {
        if (replace_buffer(context, history, rows) != AX_OK)
            return NULL;
        history->base = history->buffer;
        history->base_rows = history->buffer_rows;
        history->tail = 0;
    }
    history->head = history->tail;
    return ax_history_add(context, history, rows);
}

ax_status ax_history_settle(ax_context *context, ax_history *history)
{
    if (ax_history_rows(history) > history->capacity)
        history->head = history->tail - history->capacity;
    if (history->base == history->buffer)
        return AX_OK;
    size_t live = ax_history_rows(history);
    if (history->is_spill_lent) {
        char *kept = ax_arena_alloc(context->arena, live, history->row_bytes, context->error);
        if (!kept)
            return AX_RESOURCE_EXHAUSTED;
        history->base = ax_share_move(context, kept, ax_history_data(history), live * history->row_bytes);
        history->head = 0;
        history->base_rows = history->tail = live;
        history->is_spill_lent = false;
    }
    return live > history->buffer_rows ? replace_buffer(context, history, live) : AX_OK;
}

void ax_history_commit(ax_history *history)
{
    size_t live = ax_history_rows(history);
    if (history->base == history->buffer && live > 0)
        return;
    if (live > 0)
        memcpy(history->buffer, ax_history_data(history), live * history->row_bytes);
    history->base = history->buffer;
    history->base_rows = history->buffer_rows;
    history->head = 0;
    history->tail = live;
    history->is_spill_lent = false;
}
