/* The calls of api/state.h by which a processor declares its state, and writes to what is not copied. */
#include <string.h>

#include "engine/state/instance.h"

static ax_instance *instance_of(const ax_stage *stage)
{
    return ax_instance_handle_of(stage)->instance;
}

/* Gives the block its memory, unless it is a history. */
static ax_block *add_block(ax_stage *stage, ax_block block)
{
    const ax_instance_handle *handle = ax_instance_handle_of(stage);
    ax_instance *instance = handle->instance;
    if (ax_instance_block(instance, block.name))
        ax_fail_as(stage, AX_INTERNAL, "stage_failed", "declared the state \"%s\" twice", block.name);
    if (!block.history)
        block.data = ax_derived(stage, block.count, ax_dtype_size(block.dtype));
    if (ax_status_of(stage) != AX_OK)
        return NULL;
    ax_block *blocks = ax_arena_grow(&instance->arena, instance->blocks, instance->block_count,
                                     sizeof *blocks, ax_error_of(stage));
    if (!blocks)
        return NULL;
    instance->blocks = blocks;
    block.scope = handle->scope;
    block.copies_on_modify = handle->copies_on_modify || ax_block_is_calibration(&block);
    block.is_saved = true;
    blocks[instance->block_count] = block;
    return &blocks[instance->block_count++];
}

static void *add_state(ax_stage *stage, ax_block block)
{
    const ax_block *added = add_block(stage, block);
    return added ? added->data : NULL;
}

static ax_history *add_history(ax_stage *stage, ax_block block, size_t capacity, bool is_queue)
{
    ax_history *history = block.history = ax_derived(stage, 1, sizeof *history);
    if (!history || !add_block(stage, block))
        return NULL;
    *history = (ax_history){ax_size_multiply(block.count, ax_dtype_size(block.dtype)),
                            ax_size_min(capacity, SIZE_MAX / 8), is_queue};
    /* A queue starts with a little room, so that a full server still takes a few triggers. */
    const size_t first_bytes = 512;
    size_t rows = is_queue ? first_bytes / ax_size_max(history->row_bytes, 1) : SIZE_MAX;
    return ax_history_allocate(stage->context, history, ax_size_min(rows, history->capacity)) == AX_OK
               ? history
               : NULL;
}

static ax_block for_each_channel(ax_stage *stage, const char *name, ax_dtype dtype, ax_per_channel shape)
{
    ax_block block = {name, dtype, .scope = ax_instance_handle_of(stage)->scope, .is_per_channel = true,
                      shape};
    const ax_layout *layout = instance_of(stage)->ports[ax_block_port(&block)].seen;
    block.shape.layers = ax_size_max(shape.layers, 1);
    block.shape.parts = ax_size_max(shape.parts, 1);
    if (layout)
        block.count =
            ax_size_multiply(ax_size_multiply(block.shape.layers, layout->width), block.shape.parts);
    else
        ax_fail_as(stage, AX_INTERNAL, "stage_failed", "declared \"%s\" for an input that is unknown", name);
    return block;
}

void *ax_state(ax_stage *stage, const char *name, ax_dtype dtype, size_t count)
{
    return add_state(stage, (ax_block){name, dtype, count});
}

int64_t *ax_counter(ax_stage *stage, const char *name, size_t count, int64_t min, int64_t max)
{
    return add_state(stage, (ax_block){name, AX_I64, count, .is_counter = true, min, max});
}

ax_history *ax_history_new(ax_stage *stage, const char *name, ax_dtype dtype, size_t width, size_t capacity)
{
    return add_history(stage, (ax_block){name, dtype, width}, capacity, false);
}

ax_history *ax_queue_new(ax_stage *stage, const char *name, ax_dtype dtype, size_t width, size_t capacity)
{
    return add_history(stage, (ax_block){name, dtype, width}, capacity, true);
}

void *ax_channel_state(ax_stage *stage, const char *name, ax_dtype dtype, ax_per_channel shape)
{
    return add_state(stage, for_each_channel(stage, name, dtype, shape));
}

int64_t *ax_channel_counter(ax_stage *stage, const char *name, int64_t min, int64_t max)
{
    ax_block block = for_each_channel(stage, name, AX_I64, (ax_per_channel){0});
    block.is_counter = true;
    block.min = min;
    block.max = max;
    return add_state(stage, block);
}

ax_history *ax_channel_history(ax_stage *stage, const char *name, ax_dtype dtype, ax_per_channel shape,
                               size_t capacity)
{
    return add_history(stage, for_each_channel(stage, name, dtype, shape), capacity, false);
}

ax_history *ax_channel_queue(ax_stage *stage, const char *name, ax_dtype dtype, ax_per_channel shape,
                             size_t capacity)
{
    return add_history(stage, for_each_channel(stage, name, dtype, shape), capacity, true);
}

void ax_reserve(ax_stage *stage, ax_history *queue)
{
    if (ax_status_of(stage) == AX_OK)
        ax_error_of(stage)->code = ax_history_allocate(stage->context, queue, queue->capacity);
}

void ax_mark_bookkeeping(ax_stage *stage, ax_history *history)
{
    if (ax_status_of(stage) == AX_OK)
        history->is_bookkeeping = true;
}

void ax_scope_state(ax_stage *stage, ax_state_scope scope)
{
    ax_instance_handle_of(stage)->scope = scope;
}

void ax_copy_on_modify(ax_stage *stage)
{
    ax_instance_handle_of(stage)->copies_on_modify = true;
}

ax_status ax_modify(ax_stage *stage, void *address, size_t bytes)
{
    ax_instance *instance = instance_of(stage);
    AX_TRY(ax_status_of(stage));
    for (ax_block *block = instance->blocks; block < instance->blocks + instance->block_count; block++) {
        size_t size = block->count * ax_dtype_size(block->dtype),
               start = (uintptr_t)address - (uintptr_t)block->data;
        if (block->history || start >= size || bytes > size - start)
            continue;
        if (block == instance->first_calibration)
            instance->progress.calibration = AX_CALIBRATION_UNKNOWN;
        if (block->is_saved || !block->copies_on_modify)
            return AX_OK;
        return bytes == size ? ax_block_save(stage->context, block)
                             : ax_transaction_save(stage->context->transaction, address, bytes);
    }
    return bytes ? ax_fail_as(stage, AX_INTERNAL, "stage_failed", "modified memory that is not its state")
                 : AX_OK;
}

const bool *ax_newcomers(const ax_stage *stage)
{
    return instance_of(stage)->progress.newcomers;
}

const ax_stage_state *ax_model(const ax_stage *stage)
{
    return ax_instance_handle_of(stage)->model;
}

bool ax_is_calibrated(const ax_stage *stage)
{
    const ax_block *first = instance_of(stage)->first_calibration;
    return first && !ax_block_is_blank(first);
}

ax_names ax_model_outputs(const ax_stage *stage)
{
    const ax_names *names = instance_of(stage)->model_outputs;
    return names ? *names : (ax_names){0};
}

ax_status ax_set_model_outputs(ax_stage *stage, ax_names names)
{
    ax_instance *instance = instance_of(stage);
    size_t bytes = sizeof(ax_names) + names.count * sizeof(char *);
    AX_TRY(ax_status_of(stage));
    for (size_t i = 0; i < names.count; i++)
        bytes += strlen(names.items[i]) + 1;
    ax_names *copy = ax_budget_alloc(stage->context->host->budget, bytes, 1, ax_error_of(stage));
    if (!copy)
        return AX_RESOURCE_EXHAUSTED;
    const char **items = (const char **)(copy + 1);
    char *text = (char *)(items + names.count);
    for (size_t i = 0; i < names.count; i++) {
        items[i] = text;
        text = stpcpy(text, names.items[i]) + 1;
    }
    *copy = (ax_names){names.count, items};
    if (instance->is_configured)
        return ax_transaction_replace(stage->context->transaction, &instance->model_outputs, copy,
                                      ax_budget_free);
    ax_budget_free(instance->model_outputs);
    instance->model_outputs = copy;
    return AX_OK;
}
