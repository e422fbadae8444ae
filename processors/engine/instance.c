/* Makes, protects and frees instances. */
#include "engine/instance.h"

#include <inttypes.h>
#include <string.h>

#include "engine/stage.h"

#define REFUSE(...) ax_error_set(job->error, AX_INVALID_ARGUMENT, "bad_layout", __VA_ARGS__)

static ax_status convert_layout(ax_job *job, ax_input_kind takes, const ax_layout *given,
                                const ax_layout **seen)
{
    bool is_trigger = given->form == AX_FORM_TRIGGER;
    if (is_trigger != (takes == AX_TAKES_TRIGGERS))
        return REFUSE(is_trigger ? "got a trigger on an input that takes arrays"
                                 : "got an array on the input that takes triggers");
    if (takes == AX_TAKES_REAL && ax_dtype_is_complex(given->dtype))
        return REFUSE("takes real data, not %s; abs gives the magnitude", ax_dtype_name(given->dtype));
    ax_layout draft = *given;
    draft.dtype = ax_dtype_for_arithmetic(given->dtype);
    if (is_trigger || takes == AX_TAKES_ANY || draft.dtype == given->dtype) {
        *seen = ax_layout_retain(given);
        return AX_OK;
    }
    return ax_layout_freeze(&draft, job->host->budget, seen, job->error);
}

static ax_status open_port(ax_job *job, ax_instance *instance, unsigned number, const ax_layout *given)
{
    const ax_processor *processor = instance->settings->processor;
    ax_port *port = &instance->ports[number];
    ax_state_key key = {.rule = AX_DEFAULT_HASH_RULE};
    port->given = ax_layout_retain(given);
    AX_TRY(convert_layout(job, processor->takes[number], given, &port->seen));
    if (processor->key)
        processor->key(instance->settings->fields, number, port->seen, &key);
    port->rule = key.rule;
    port->hash = ax_layout_hash(port->seen, key.rule);
    instance->length_counts |= key.length_counts;
    return AX_OK;
}

static ax_status configure(ax_job *job, const ax_node *node, const ax_inputs *inputs,
                           const ax_instance *predecessor, ax_instance *instance)
{
    const ax_processor *processor = node->settings->processor;
    for (unsigned port = 0; port < node->input_count; port++) {
        if (inputs->layouts[port])
            AX_TRY(open_port(job, instance, port, inputs->layouts[port]));
    }
    instance->chunk_rows = instance->length_counts ? inputs->chunk_rows : 0;
    if (instance->length_counts && instance->chunk_rows == 0)
        return AX_OK;
    if (!(instance->self = ax_arena_zeroed(&instance->arena, 1, processor->instance_size, job->error)))
        return AX_RESOURCE_EXHAUSTED;
    const ax_layout *const seen[AX_MAX_PORTS] = {instance->ports[0].seen, instance->ports[1].seen};
    ax_stage stage = ax_stage_begin(job, node, instance);
    stage.predecessor = predecessor;
    /* Set here too, so that a restore computes the very coefficients that a request did. */
    unsigned long mode = ax_flush_denormals();
    ax_status status = processor->configure(&stage, node->settings->fields, instance->self, seen);
    ax_restore_denormals(mode);
    instance->is_configured = true;
    return ax_stage_end(&stage, status);
}

ax_status ax_instance_new(ax_job *job, const ax_node *node, const ax_inputs *inputs,
                          const ax_instance *predecessor, ax_instance **instance)
{
    ax_arena arena = {.budget = job->host->budget};
    ax_instance *fresh = ax_arena_alloc(&arena, 1, sizeof *fresh, job->error);
    if (!fresh)
        return AX_RESOURCE_EXHAUSTED;
    *fresh = (ax_instance){arena, ax_settings_retain(node->settings), .forgotten = inputs->forgotten};
    ax_status status = configure(job, node, inputs, predecessor, fresh);
    if (status == AX_OK)
        *instance = fresh;
    else
        ax_instance_free(fresh);
    return status;
}

ax_status ax_instance_resume(ax_job *job, const ax_node *node, const ax_instance *predecessor,
                             ax_instance *instance)
{
    AX_TRY(ax_instance_settle(job, instance));
    if (!node->settings->processor->resume || !instance->is_configured)
        return AX_OK;
    ax_stage stage = ax_stage_begin(job, node, instance);
    stage.predecessor = predecessor;
    return ax_stage_end(&stage, node->settings->processor->resume(&stage, instance->self));
}

void ax_instance_free(void *instance)
{
    ax_instance *self = instance;
    if (!self)
        return;
    for (unsigned port = 0; port < AX_MAX_PORTS; port++) {
        ax_layout_release(self->ports[port].given);
        ax_layout_release(self->ports[port].seen);
        ax_layout_release(self->outputs[port]);
    }
    for (size_t i = 0; i < self->block_count; i++) {
        if (self->blocks[i].history)
            ax_budget_free(self->blocks[i].history->buffer);
    }
    ax_settings_release(self->settings);
    ax_arena arena = self->arena;
    ax_arena_free(&arena);
}

ax_status ax_instance_protect(ax_job *job, ax_instance *instance)
{
    for (size_t i = 0; i < instance->block_count; i++) {
        const ax_block *block = &instance->blocks[i];
        if (block->history)
            AX_TRY(ax_history_protect(job, block->history));
        else
            AX_TRY(ax_transaction_save(job->transaction, block->data,
                                       block->count * ax_dtype_size(block->dtype)));
    }
    return AX_OK;
}

ax_status ax_instance_settle(ax_job *job, ax_instance *instance)
{
    for (size_t i = 0; i < instance->block_count; i++) {
        if (instance->blocks[i].history)
            AX_TRY(ax_history_settle(job, instance->blocks[i].history));
    }
    return AX_OK;
}

ax_block *ax_instance_block(const ax_instance *instance, const char *name)
{
    for (size_t i = 0; i < instance->block_count; i++) {
        if (strcmp(instance->blocks[i].name, name) == 0)
            return &instance->blocks[i];
    }
    return NULL;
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

#define REFUSE_STATE(...) ax_error_set(job->error, AX_INVALID_ARGUMENT, "bad_state", __VA_ARGS__)

static ax_status fill_history(ax_job *job, ax_block *block, const ax_tensor *contents)
{
    size_t rows = contents->rank ? contents->shape[0] : 1, count = ax_tensor_count(contents);
    if (rows > block->history->capacity || count != ax_size_multiply(rows, block->count))
        return REFUSE_STATE(
            "the state \"%s\" holds up to %zu rows of %zu, not %zu rows with %zu elements in all",
            block->name, block->history->capacity, block->count, rows, count);
    ax_history_drop(block->history, SIZE_MAX);
    void *data = ax_history_add(job, block->history, rows);
    if (!data)
        return AX_RESOURCE_EXHAUSTED;
    ax_dtype_convert(block->dtype, data, contents->dtype, contents->data, count);
    return AX_OK;
}

ax_status ax_block_fill(ax_job *job, ax_block *block, const ax_tensor *contents)
{
    if (!ax_dtype_is_valid(contents->dtype) ||
        (ax_dtype_is_complex(contents->dtype) && !ax_dtype_is_complex(block->dtype)))
        return REFUSE_STATE("the state \"%s\" is %s, and cannot take what was given", block->name,
                            ax_dtype_name(block->dtype));
    if (block->history)
        return fill_history(job, block, contents);
    if (ax_tensor_count(contents) != block->count)
        return REFUSE_STATE("the state \"%s\" has %zu elements, not %zu", block->name, block->count,
                            ax_tensor_count(contents));
    ax_dtype_convert(block->dtype, block->data, contents->dtype, contents->data, block->count);
    const int64_t *counts = block->data;
    for (size_t i = 0; block->is_counter && i < block->count; i++) {
        if (counts[i] < block->min || counts[i] > block->max)
            return REFUSE_STATE("the state \"%s\" holds %" PRId64 ", which is not from %" PRId64
                                " to %" PRId64,
                                block->name, counts[i], block->min, block->max);
    }
    return AX_OK;
}
