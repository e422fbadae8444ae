/* Folds the parts of a reply into a digest, one 64-bit word at a time. */
#include "host/reply_digest.h"

#include <string.h>

#include "codec/chunk_codec.h"
#include "host/checksum.h"

static void fold(uint64_t *digest, uint64_t word)
{
    const uint64_t words[] = {*digest, word};
    *digest = ax_checksum(words, sizeof words);
}

static void fold_number(uint64_t *digest, double number)
{
    uint64_t bits;
    memcpy(&bits, &number, sizeof bits);
    fold(digest, bits);
}

static ax_status fold_encoded(uint64_t *digest, const ax_chunk *chunk, ax_transaction *transaction)
{
    ax_encoded encoded;
    AX_TRY(ax_encode(&(ax_encoder){transaction}, &ax_reply_chunk_type, chunk, &encoded));
    void *bytes = ax_arena_alloc(transaction->arena, encoded.size, 1, transaction->error);
    if (!bytes)
        return transaction->error->code;
    ax_encoded_copy(&encoded, bytes);
    fold(digest, ax_checksum(bytes, encoded.size));
    return AX_OK;
}

static ax_status fold_chunk(uint64_t *digest, const ax_chunk *chunk, ax_transaction *transaction)
{
    if (chunk->trigger || chunk->row_axis_count || chunk->attrs.count)
        return fold_encoded(digest, chunk, transaction);
    fold(digest, chunk->layout->hash);
    fold(digest, chunk->layout->dtype);
    fold(digest, chunk->rows);
    fold_number(digest, ax_layout_has_offset(chunk->layout) ? chunk->offset : 0);
    fold(digest, ax_checksum(chunk->data, ax_chunk_bytes(chunk)));
    return AX_OK;
}

ax_status ax_reply_digest(const ax_change_response *change, ax_transaction *transaction, uint64_t *digest)
{
    const ax_report *report = &change->report;
    *digest = 0;
    for (size_t port = 0; port < report->output_count; port++) {
        const ax_output *output = &report->outputs[port];
        fold(digest, output->chunk_count);
        for (size_t i = 0; i < output->chunk_count; i++)
            AX_TRY(fold_chunk(digest, &output->chunks[i], transaction));
    }
    for (size_t i = 0; i < report->reset_count; i++) {
        fold(digest, ax_checksum(report->resets[i].stage, strlen(report->resets[i].stage)));
        fold(digest, report->resets[i].reason);
    }
    fold(digest, change->fit.rows);
    fold_number(digest, change->fit.score);
    return AX_OK;
}
