/* Only the session knows which stages a chunk resets, and by then their rows are gone. Finishing it
 * beforehand would restart stages that should go on. So a copy of it, from just before the chunk, is finished
 * instead. */
#include "cli/run/held_rows.h"

#include <stdlib.h>
#include <string.h>

#include "cli/run/outputs.h"

ax_status ax_held_rows_remember(ax_run *run, axdsp_bytes *before)
{
    axdsp_bytes snapshot;
    axdsp_error failure;
    AX_TRY(ax_adopt(axdsp_snapshot(run->session, &snapshot, &failure), &failure, run->error));
    void *copy = malloc(snapshot.size);
    if (!copy)
        return ax_error_no_memory(run->error);
    *before = (axdsp_bytes){snapshot.size, memcpy(copy, snapshot.bytes, snapshot.size)};
    return AX_OK;
}

static size_t count_rows(const axdsp_output *output)
{
    size_t rows = 0;
    for (size_t i = 0; i < output->chunk_count; i++)
        rows += output->chunks[i].layout ? output->chunks[i].rows : 1;
    return rows;
}

/* What stages that go on still hold will come out later, and must not be written twice. */
static ax_status write_lost_rows(ax_run *run, const axdsp_reply *held, const axdsp_reply *still_held,
                                 double time)
{
    for (size_t i = 0; i < held->output_count && i < still_held->output_count; i++) {
        size_t rows = count_rows(&held->outputs[i]), later = count_rows(&still_held->outputs[i]);
        if (later == 0)
            AX_TRY(ax_outputs_take_one(run, i, &held->outputs[i]));
        else if (later < rows)
            ax_journal_note(&run->journal, "rows_dropped",
                            "%s lacks %zu rows before %.3f s, which the restarted stages held back",
                            held->outputs[i].name, rows - later, time);
    }
    return AX_OK;
}

/* Finishes a new copy, after resetting some of its stages. The caller closes the copy, which owns `rest`. */
static axdsp_status finish_copy(const ax_run *run, axdsp_bytes before, const axdsp_stage_reset *resets,
                                size_t count, axdsp_session **copy, const axdsp_reply **rest,
                                axdsp_error *failure)
{
    axdsp_status status = axdsp_restore(run->client, before, copy, failure);
    for (size_t i = 0; i < count && status == AXDSP_OK; i++)
        status = axdsp_reset(*copy, resets[i].stage, NULL, NULL, failure);
    return status == AXDSP_OK ? axdsp_finish(*copy, NULL, rest, failure) : status;
}

ax_status ax_held_rows_write(ax_run *run, axdsp_bytes before, const axdsp_reply *reply, double time)
{
    axdsp_session *copies[2] = {NULL, NULL};
    const axdsp_reply *held = NULL, *still_held = NULL;
    axdsp_error failure;
    if (reply->reset_count == 0)
        return AX_OK;
    axdsp_status asked = finish_copy(run, before, NULL, 0, &copies[0], &held, &failure);
    if (asked == AXDSP_OK)
        asked =
            finish_copy(run, before, reply->resets, reply->reset_count, &copies[1], &still_held, &failure);
    ax_status status = AX_OK;
    if (asked != AXDSP_OK && asked != AXDSP_UNIMPLEMENTED)
        ax_journal_note(&run->journal, "rows_dropped",
                        "any rows that the restarted stages held back before %.3f s are lost: %s", time,
                        failure.message);
    else if (asked == AXDSP_OK)
        status = write_lost_rows(run, held, still_held, time);
    axdsp_close(copies[0], NULL);
    axdsp_close(copies[1], NULL);
    return status;
}
