/* Checks and copies the contents of blocks. */
#include "engine/state/block.h"

#include <inttypes.h>
#include <string.h>

#define REFUSE_CONTENTS(...) ax_error_set(context->error, AX_INVALID_ARGUMENT, "bad_state", __VA_ARGS__)

ax_split ax_block_split(const ax_block *block, const ax_layout *layout, int dim)
{
    ax_split row = ax_layout_split(layout, dim);
    return (ax_split){block->shape.layers * row.outer, row.length, row.inner * block->shape.parts};
}

ax_tensor ax_block_contents(const ax_block *block)
{
    if (block->history)
        return (ax_tensor){block->dtype,
                           2,
                           {ax_history_rows(block->history), block->count},
                           ax_history_data(block->history)};
    return (ax_tensor){block->dtype, 1, {block->count}, block->data};
}

bool ax_block_is_blank(const ax_block *block)
{
    if (block->history)
        return ax_history_rows(block->history) == 0;
    const char *bytes = block->data;
    size_t size = block->count * ax_dtype_size(block->dtype);
    return size == 0 || (bytes[0] == 0 && memcmp(bytes, bytes + 1, size - 1) == 0);
}

ax_status ax_block_save(ax_context *context, ax_block *block)
{
    if (block->is_saved)
        return AX_OK;
    AX_TRY(
        ax_transaction_save(context->transaction, block->data, block->count * ax_dtype_size(block->dtype)));
    AX_TRY(ax_transaction_save(context->transaction, &block->is_saved, sizeof block->is_saved));
    block->is_saved = true;
    return AX_OK;
}

static size_t rows_of(const ax_block *block, const ax_tensor *contents)
{
    return block->history && contents->rank ? contents->shape[0] : 1;
}

ax_status ax_block_check(ax_context *context, const ax_block *block, const ax_tensor *contents, size_t count)
{
    size_t rows = rows_of(block, contents), given = ax_tensor_count(contents);
    if (!ax_dtype_is_valid(contents->dtype) ||
        (ax_dtype_is_complex(contents->dtype) && !ax_dtype_is_complex(block->dtype)))
        return REFUSE_CONTENTS("the state \"%s\" is %s, and cannot take what was given", block->name,
                               ax_dtype_name(block->dtype));
    if (block->history && (rows > block->history->capacity || given != ax_size_multiply(rows, count)))
        return REFUSE_CONTENTS(
            "the state \"%s\" holds up to %zu rows of %zu, not %zu rows with %zu elements in all",
            block->name, block->history->capacity, count, rows, given);
    if (!block->history && given != count)
        return REFUSE_CONTENTS("the state \"%s\" has %zu elements, not %zu", block->name, count, given);
    return AX_OK;
}

/* Where new contents go, or NULL on failure. */
static void *open_for_filling(ax_context *context, ax_block *block, size_t rows)
{
    if (block->history)
        return ax_history_refill(context, block->history, rows);
    return !block->copies_on_modify || ax_block_save(context, block) == AX_OK ? block->data : NULL;
}

static ax_status check_counts(ax_context *context, const ax_block *block)
{
    const int64_t *counts = block->data;
    for (size_t i = 0; block->is_counter && i < block->count; i++) {
        if (counts[i] < block->min || counts[i] > block->max)
            return REFUSE_CONTENTS("the state \"%s\" holds %" PRId64 ", which is not from %" PRId64
                                   " to %" PRId64,
                                   block->name, counts[i], block->min, block->max);
    }
    return AX_OK;
}

ax_status ax_block_fill(ax_context *context, ax_block *block, const ax_tensor *contents)
{
    AX_TRY(ax_block_check(context, block, contents, block->count));
    void *data = open_for_filling(context, block, rows_of(block, contents));
    if (!data)
        return AX_RESOURCE_EXHAUSTED;
    ax_dtype_convert(block->dtype, data, contents->dtype, contents->data, ax_tensor_count(contents));
    return check_counts(context, block);
}

ax_status ax_block_fill_channels(ax_context *context, ax_block *block, const ax_tensor *contents,
                                 const ax_matching *matching, ax_split split)
{
    size_t rows = rows_of(block, contents), size = ax_dtype_size(block->dtype);
    AX_TRY(ax_block_check(context, block, contents,
                          ax_size_multiply(split.outer * split.inner, matching->from.count)));
    const void *source = contents->data;
    if (contents->dtype != block->dtype) {
        void *converted = ax_buffers_take(&context->buffers, ax_tensor_count(contents), size, context->error);
        if (!converted)
            return AX_RESOURCE_EXHAUSTED;
        ax_dtype_convert(block->dtype, converted, contents->dtype, source, ax_tensor_count(contents));
        source = converted;
    }
    void *data = open_for_filling(context, block, rows);
    if (!data)
        return AX_RESOURCE_EXHAUSTED;
    if (block->history && matching->added.count)
        memset(data, 0, rows * block->count * size);
    ax_matching_copy(matching, data, source, rows * split.outer, split.inner * size);
    return check_counts(context, block);
}

void ax_block_start_channels(ax_block *block, const ax_matching *matching, ax_split split)
{
    if (block->shape.start == 0 || matching->added.count == 0)
        return;
    ax_tensor contents = ax_block_contents(block);
    size_t size = ax_dtype_size(block->dtype), count = ax_tensor_count(&contents);
    for (size_t at = 0, channel = 0; at < count; at += split.inner, channel = (channel + 1) % split.length) {
        for (size_t i = at; matching->sources[channel] == AX_UNMATCHED && i < at + split.inner; i++)
            ax_dtype_convert(block->dtype, (char *)contents.data + i * size, AX_F64, &block->shape.start, 1);
    }
}

ax_status ax_block_start_as_row(ax_context *context, ax_block *block, const bool *newcomers,
                                const ax_chunk *chunk)
{
    const ax_layout *layout = chunk->layout;
    size_t size = ax_dtype_size(block->dtype), rows = ax_history_rows(block->history);
    char *data = (char *)ax_history_data(block->history);
    /* Nothing else overwrites a history's committed rows, so nothing else has saved them. */
    if (!block->is_saved)
        AX_TRY(ax_transaction_save(context->transaction, data, rows * block->count * size));
    for (size_t i = 0; rows > 0 && block->count == layout->width && i < layout->width; i++) {
        if (!newcomers[i])
            continue;
        ax_dtype_convert(block->dtype, data + i * size, layout->dtype,
                         (const char *)chunk->data + i * ax_dtype_size(layout->dtype), 1);
        for (size_t row = 1; row < rows; row++)
            memcpy(data + (row * block->count + i) * size, data + i * size, size);
    }
    return AX_OK;
}
