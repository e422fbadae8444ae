/* Makes, protects and frees instances. */
#include "engine/state/instance.h"

#include <string.h>

static ax_status open_ports(ax_instance_handle *handle, const ax_inputs *inputs)
{
    ax_instance *instance = handle->instance;
    const ax_stage_state none = {0}, *model = inputs->model ? inputs->model : &none;
    for (unsigned port = 0; port < handle->stage.input_count; port++) {
        if (inputs->layouts[port])
            AX_TRY(ax_port_open(&handle->stage, &instance->ports[port], port, instance->settings,
                                inputs->layouts[port], port == 0 ? model->channels : model->outputs,
                                &instance->arena));
        instance->length_counts |= instance->ports[port].length_counts;
    }
    instance->chunk_rows = instance->length_counts ? inputs->chunk_rows : 0;
    ax_names outputs = model->outputs;
    if (outputs.count == 0 && instance->ports[1].binds_to_model)
        AX_TRY(ax_instance_labels(instance, 1, ax_arena_of(&handle->stage), &outputs,
                                  ax_error_of(&handle->stage)));
    return outputs.count ? ax_set_model_outputs(&handle->stage, outputs) : AX_OK;
}

static ax_status configure(ax_instance_handle *handle, const ax_inputs *inputs)
{
    ax_instance *instance = handle->instance;
    ax_context *context = handle->stage.context;
    const ax_processor *processor = instance->settings->processor;
    AX_TRY(open_ports(handle, inputs));
    if (instance->length_counts && instance->chunk_rows == 0)
        return AX_OK;
    if (!(instance->self = ax_arena_zeroed(&instance->arena, 1, processor->instance_size, context->error)))
        return AX_RESOURCE_EXHAUSTED;
    const ax_layout *const seen[AX_MAX_PORTS] = {instance->ports[0].seen, instance->ports[1].seen};
    /* Set here too, so that a restore computes the very coefficients that a request did. */
    unsigned long mode = ax_flush_denormals();
    context->is_designing = true;
    ax_status status = processor->configure(&handle->stage, instance->settings->fields, instance->self, seen);
    context->is_designing = false;
    ax_restore_denormals(mode);
    instance->is_configured = true;
    for (size_t i = instance->block_count; i-- > 0;) {
        if (ax_block_is_calibration(&instance->blocks[i]))
            instance->first_calibration = &instance->blocks[i];
    }
    return ax_stage_end(&handle->stage, status);
}

static void commit_instance(void *object)
{
    ax_instance *instance = object;
    instance->progress.is_protected = false;
    for (ax_block *block = instance->blocks; block < instance->blocks + instance->block_count; block++) {
        block->is_saved = false;
        if (block->history)
            ax_history_commit(block->history);
    }
}

static void end_credit(void *budget)
{
    ((ax_budget *)budget)->credit = 0;
}

/* An instance that is replaced goes at the commit, so a session may fill its limit and still be changed. */
static ax_status configure_on_credit(ax_instance_handle *handle, const ax_inputs *inputs)
{
    ax_context *context = handle->stage.context;
    ax_budget *budget = context->host->budget;
    if (!budget || !handle->predecessor)
        return configure(handle, inputs);
    size_t bytes = ax_instance_size(handle->predecessor);
    AX_TRY(ax_transaction_on_commit(context->transaction, end_credit, budget));
    AX_TRY(ax_transaction_on_rollback(context->transaction, end_credit, budget));
    budget->credit += bytes;
    ax_status status = configure(handle, inputs);
    if (status != AX_OK)
        budget->credit -= bytes;
    return status;
}

static ax_status configure_and_measure(ax_instance_handle *handle, const ax_inputs *inputs)
{
    ax_context *context = handle->stage.context;
    ax_budget *budget = context->host->budget;
    bool has_peak = budget && budget->may_draw;
    size_t used = has_peak ? (budget->peak = budget->used) : 0, asked = context->arena->asked;
    AX_TRY(configure_on_credit(handle, inputs));
    handle->instance->cost =
        (ax_building_cost){has_peak ? budget->peak - used : 0, context->arena->asked - asked};
    return AX_OK;
}

ax_status ax_instance_replace(ax_context *context, const ax_node *node, const ax_inputs *inputs,
                              ax_instance **slot)
{
    static ax_block no_blocks[1]; /* so that a loop may add 0 to the empty list, as it may not to NULL */
    ax_arena arena = {.budget = context->host->budget};
    ax_instance *fresh = ax_arena_alloc(&arena, 1, sizeof *fresh, context->error);
    if (!fresh)
        return AX_RESOURCE_EXHAUSTED;
    /* A rollback frees it, so nothing in it needs undoing. */
    *fresh = (ax_instance){arena, ax_settings_retain(node->settings), .forgotten = inputs->forgotten,
                           .blocks = no_blocks, .progress.is_protected = true};
    ax_instance_handle handle = {ax_stage_begin(context, node->owner, node->input_count), fresh, *slot,
                                 inputs->model};
    handle.stage.is_rebuilt = *slot != NULL;
    if (configure_and_measure(&handle, inputs) != AX_OK) {
        ax_instance_free(fresh);
        return context->error->code;
    }
    AX_TRY(ax_transaction_replace(context->transaction, slot, fresh, ax_instance_free));
    return ax_transaction_on_commit(context->transaction, commit_instance, fresh);
}

ax_status ax_instance_resume(ax_context *context, const ax_node *node, const ax_instance *predecessor,
                             ax_instance *instance)
{
    const ax_processor *processor = node->settings->processor;
    instance->progress.calibration = AX_CALIBRATION_UNKNOWN;
    AX_TRY(ax_instance_settle(context, instance));
    if (!processor->resume || !instance->is_configured)
        return AX_OK;
    ax_instance_handle handle = {ax_stage_begin(context, node->owner, node->input_count), instance,
                                 predecessor};
    unsigned long mode = ax_flush_denormals();
    ax_status status = processor->resume(&handle.stage, instance->self);
    ax_restore_denormals(mode);
    return ax_stage_end(&handle.stage, status);
}

void ax_instance_free(void *instance)
{
    ax_instance *self = instance;
    if (!self)
        return;
    for (unsigned port = 0; port < AX_MAX_PORTS; port++) {
        ax_port_close(&self->ports[port]);
        ax_layout_release(self->outputs[port]);
    }
    for (size_t i = 0; i < self->block_count; i++) {
        if (self->blocks[i].history)
            ax_budget_free(self->blocks[i].history->buffer);
    }
    ax_budget_free(self->model_outputs);
    ax_settings_release(self->settings);
    ax_arena arena = self->arena;
    ax_arena_free(&arena);
}

ax_inputs ax_instance_inputs(const ax_instance *instance)
{
    if (!instance)
        return (ax_inputs){0};
    return (ax_inputs){
        {instance->ports[0].given, instance->ports[1].given}, instance->forgotten, instance->chunk_rows};
}

ax_status ax_instance_protect(ax_context *context, ax_instance *instance, size_t rows)
{
    if (instance->progress.is_protected || instance->block_count == 0)
        return AX_OK;
    for (const ax_block *block = instance->blocks; block < instance->blocks + instance->block_count;
         block++) {
        if (block->history)
            AX_TRY(ax_history_protect(context, block->history, rows));
        else if (!block->copies_on_modify)
            AX_TRY(ax_transaction_save(context->transaction, block->data,
                                       block->count * ax_dtype_size(block->dtype)));
    }
    AX_TRY(ax_transaction_save(context->transaction, &instance->progress, sizeof instance->progress));
    instance->progress.is_protected = true;
    return ax_transaction_on_commit(context->transaction, commit_instance, instance);
}

ax_status ax_instance_settle(ax_context *context, ax_instance *instance)
{
    for (size_t i = 0; i < instance->block_count; i++) {
        if (instance->blocks[i].history)
            AX_TRY(ax_history_settle(context, instance->blocks[i].history));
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

bool ax_instance_has_channel_state(const ax_instance *instance)
{
    for (size_t i = 0; i < instance->block_count; i++) {
        if (instance->blocks[i].is_per_channel)
            return true;
    }
    return false;
}

bool ax_instance_follows_labels(const ax_instance *instance)
{
    bool has_history = false;
    for (const ax_block *block = instance->blocks; block < instance->blocks + instance->block_count;
         block++) {
        if (!ax_block_is_calibration(block) && block->is_per_channel)
            return true;
        has_history |= !ax_block_is_calibration(block);
    }
    return !has_history && ax_instance_has_channel_state(instance);
}

ax_status ax_instance_labels(const ax_instance *instance, unsigned port, ax_arena *arena, ax_names *labels,
                             ax_error *error)
{
    const ax_port *input = &instance->ports[port];
    *labels = (ax_names){0};
    return input->seen && input->channel_dim != AX_NO_DIM
               ? ax_dim_labels(&input->seen->dims[input->channel_dim], arena, labels, error)
               : AX_OK;
}

ax_status ax_instance_read(const ax_instance *instance, ax_arena *arena, ax_stage_state *state,
                           ax_error *error)
{
    const ax_processor *processor = instance->settings->processor;
    ax_state_block *blocks = ax_arena_alloc(arena, instance->block_count, sizeof *blocks, error);
    if (!blocks)
        return AX_RESOURCE_EXHAUSTED;
    for (size_t i = 0; i < instance->block_count; i++)
        blocks[i] = (ax_state_block){instance->blocks[i].name, ax_block_contents(&instance->blocks[i])};
    *state = (ax_stage_state){processor->name, processor->state_version, .block_count = instance->block_count,
                              .blocks = blocks};
    if (instance->model_outputs)
        state->outputs = *instance->model_outputs;
    return ax_instance_labels(instance, 0, arena, &state->channels, error);
}

size_t ax_instance_size(const ax_instance *instance)
{
    size_t size = ax_arena_size(&instance->arena);
    for (size_t i = 0; i < instance->block_count; i++) {
        const ax_history *history = instance->blocks[i].history;
        size += history ? history->buffer_rows * history->row_bytes : 0;
    }
    return size;
}
