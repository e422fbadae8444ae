/* Keeps past rows contiguous, without touching committed ones before the commit. */
#include "api/history.h"

#include <string.h>

#include "engine/stage.h"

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

void *ax_history_add(ax_job *job, ax_history *history, size_t rows)
{
    if (rows > history->base_rows - history->tail) {
        size_t live = ax_history_rows(history);
        /* Doubling on a second spill keeps many small additions linear. */
        size_t room = ax_size_add(history->base == history->buffer ? live : 2 * live, rows);
        char *spill = ax_arena_alloc(job->arena, room, ax_size_max(history->row_bytes, 1), job->error);
        if (!spill)
            return NULL;
        memcpy(spill, ax_history_data(history), live * history->row_bytes);
        history->base = spill;
        history->base_rows = room;
        history->head = 0;
        history->tail = live;
    }
    history->tail += rows;
    return history->base + (history->tail - rows) * history->row_bytes;
}

void *ax_history_extend(ax_stage *stage, ax_history *history, size_t rows)
{
    return ax_status_of(stage) == AX_OK ? ax_history_add(stage->job, history, rows) : NULL;
}

ax_status ax_history_push(ax_stage *stage, ax_history *history, const void *data, size_t rows)
{
    void *added = ax_history_extend(stage, history, rows);
    if (added && data)
        memcpy(added, data, rows * history->row_bytes);
    else if (added)
        memset(added, 0, rows * history->row_bytes);
    return ax_status_of(stage);
}

ax_status ax_history_allocate(ax_job *job, ax_history *history)
{
    /* With twice the room, rows move once for every `capacity` that are added. */
    size_t rows = history->grows ? 0 : ax_size_multiply(history->capacity, 2);
    history->base = history->buffer =
        ax_budget_alloc(job->host->budget, rows, history->row_bytes, job->error);
    history->base_rows = history->buffer_rows = rows;
    return history->buffer ? AX_OK : AX_RESOURCE_EXHAUSTED;
}

static void commit_rows(void *object)
{
    ax_history *history = object;
    size_t live = ax_history_rows(history);
    if (history->base == history->buffer && live > 0)
        return;
    if (live > 0)
        memcpy(history->buffer, ax_history_data(history), live * history->row_bytes);
    history->base = history->buffer;
    history->base_rows = history->buffer_rows;
    history->head = 0;
    history->tail = live;
}

ax_status ax_history_protect(ax_job *job, ax_history *history)
{
    AX_TRY(ax_transaction_save(job->transaction, history, sizeof *history));
    return ax_transaction_on_commit(job->transaction, commit_rows, history);
}

ax_status ax_history_settle(ax_job *job, ax_history *history)
{
    size_t live = ax_history_rows(history);
    if (live > history->capacity) {
        ax_history_drop(history, live - history->capacity);
        live = history->capacity;
    }
    if (history->base == history->buffer || 2 * live <= history->buffer_rows)
        return AX_OK;
    size_t rows = 2 * ax_size_min(2 * live, history->capacity);
    char *larger = ax_budget_alloc(job->host->budget, rows, history->row_bytes, job->error);
    if (!larger)
        return AX_RESOURCE_EXHAUSTED;
    AX_TRY(ax_transaction_replace(job->transaction, &history->buffer, larger, ax_budget_free));
    history->buffer_rows = rows;
    return AX_OK;
}
