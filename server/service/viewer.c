/* Decodes each letter, runs its chunks, and writes a letter for each of them that has news. */
#include "service/viewer.h"

#include <string.h>

enum {
    KEPT_BYTES = 4 << 20
};

ax_status ax_viewer_open(ax_viewer *viewer, const ax_pipeline *pipeline, ax_transaction *transaction)
{
    ax_open_response opened;
    /* The session may send the chunks of several keys in turn, and each needs a state of its own. */
    ax_open_request request = {.pipeline = *pipeline,
                               .options.max_streams = (uint32_t)viewer->session.allowed.max_streams};
    AX_TRY(ax_host_session_open(&viewer->session, &request, (ax_snapshot_owner){.subject = ""}, transaction,
                                &opened));
    if (opened.inputs.count != 1 || opened.outputs.count != 1)
        return ax_error_set(transaction->error, AX_INVALID_ARGUMENT, "bad_pipeline",
                            "a subscription's pipeline has one input and one output, not %zu and %zu",
                            opened.inputs.count, opened.outputs.count);
    return AX_OK;
}

/* One call of ax_viewer_run. */
typedef struct {
    ax_viewer *viewer;
    ax_arena arena; /* of one chunk's run */
    ax_letter **end;
    ax_error *error;
} viewing;

/* No session has so many keys at once, so with one too many, some have gone. */
static ax_status process(ax_engine *engine, const ax_chunk *chunk, ax_transaction *transaction,
                         ax_report *report)
{
    ax_status status = ax_engine_process(engine, transaction, NULL, chunk, report);
    if (status != AX_RESOURCE_EXHAUSTED || strcmp(transaction->error->reason, "stream_limit") != 0)
        return status;
    transaction->error->code = AX_OK;
    AX_TRY(ax_engine_reset(engine, transaction, NULL, NULL, false, report));
    return ax_engine_process(engine, transaction, NULL, chunk, report);
}

/* Runs `chunk` unless it is NULL, and gives the item what comes of it. */
static ax_status run_and_write(viewing *self, ax_item item, const ax_chunk *chunk,
                               ax_transaction *transaction)
{
    ax_viewer *viewer = self->viewer;
    ax_report report;
    if (item.dropped || item.starts)
        AX_TRY(ax_engine_reset(viewer->session.engine, transaction, NULL, NULL, false, &report));
    viewer->owed.dropped += item.dropped;
    viewer->owed.starts |= item.starts;
    item.chunk_count = 0;
    if (chunk) {
        AX_TRY(process(viewer->session.engine, chunk, transaction, &report));
        item.chunk_count = report.outputs[0].chunk_count;
        item.chunks = report.outputs[0].chunks;
    }
    if (!ax_item_has_news(&item, viewer->uncalibrated_count))
        return AX_OK;
    item.dropped = viewer->owed.dropped;
    item.starts = viewer->owed.starts;
    ax_letter *letter =
        ax_letter_new(item, (ax_encoder){transaction, .max_bytes = viewer->max_item_bytes},
                      viewer->uses_layout_ids ? &viewer->session.reply_layouts : NULL, self->arena.budget);
    if (!letter)
        return self->error->code;
    *self->end = letter;
    self->end = &letter->next;
    viewer->owed = (ax_item){0};
    viewer->uncalibrated_count = item.metadata ? item.metadata->report.uncalibrated_count : 0;
    return AX_OK;
}

static ax_status view_chunk(viewing *self, ax_item item, const ax_chunk *chunk)
{
    ax_transaction transaction = {.arena = &self->arena, .error = self->error};
    ax_status status = run_and_write(self, item, chunk, &transaction);
    (status == AX_OK ? ax_transaction_commit : ax_transaction_rollback)(&transaction);
    ax_arena_rewind(&self->arena, KEPT_BYTES);
    return status;
}

static ax_status view_letter(viewing *self, const ax_letter *letter, ax_transaction *transaction)
{
    ax_host_session *session = &self->viewer->session;
    ax_decoder decoder = {transaction, session->allowed.budget, &session->request_layouts};
    ax_item item;
    AX_TRY(ax_decode(&decoder, &ax_item_type, (ax_bytes){letter->bytes, letter->size}, &item));
    item.dropped = letter->dropped;
    AX_TRY(view_chunk(self, item, item.chunk_count ? item.chunks : NULL));
    /* What the request reported goes with its first chunk alone, but for what still holds. */
    ax_change_response rest = {.sequence = item.sequence};
    if (item.metadata) {
        rest.report.uncalibrated_count = item.metadata->report.uncalibrated_count;
        rest.report.uncalibrated = item.metadata->report.uncalibrated;
    }
    for (size_t i = 1; i < item.chunk_count; i++)
        AX_TRY(view_chunk(self, (ax_item){item.sequence, item.time, .metadata = &rest}, &item.chunks[i]));
    return AX_OK;
}

ax_status ax_viewer_run(ax_viewer *viewer, ax_letter **letters, ax_error *error)
{
    ax_letter *given = *letters;
    *letters = NULL;
    ax_arena decoded = {.budget = viewer->session.allowed.budget};
    viewing self = {viewer, {.budget = decoded.budget}, letters, error};
    ax_status status = AX_OK;
    for (const ax_letter *letter = given; letter && status == AX_OK; letter = letter->next) {
        ax_transaction transaction = {.arena = &decoded, .error = error};
        status = view_letter(&self, letter, &transaction);
        (status == AX_OK ? ax_transaction_commit : ax_transaction_rollback)(&transaction);
        ax_arena_rewind(&decoded, KEPT_BYTES);
    }
    ax_arena_free(&decoded);
    ax_arena_free(&self.arena);
    ax_letters_free(given);
    return status == AX_OK ? AX_OK : ax_error_prefix(error, "the subscription's pipeline: ");
}
