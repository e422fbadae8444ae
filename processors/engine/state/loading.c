/* Checks state from outside against an instance, and fills the instance with it. */
#include "engine/state/loading.h"

#include <inttypes.h>

static uint64_t hash_without_key(const ax_layout *layout, ax_hash_rule rule)
{
    rule.include_key = false;
    return ax_layout_hash(layout, rule);
}

uint64_t ax_portable_hash(const ax_instance *instance)
{
    const ax_port *port = &instance->ports[0];
    return port->seen ? hash_without_key(port->seen, port->rule) : 0;
}

ax_status ax_state_migrate(ax_context *context, const ax_node *node, ax_stage_state *state)
{
    const ax_processor *processor = node->settings->processor;
    uint32_t version = state->state_version;
    if (version > processor->state_version ||
        (version && version < processor->state_version && !processor->migrate))
        return ax_error_set(context->error, AX_INVALID_ARGUMENT, "bad_state",
                            "its state has version %" PRIu32 ", not %" PRIu32, processor->state_version,
                            version);
    if (version && version < processor->state_version) {
        ax_stage stage = ax_stage_begin(context, node->owner, node->input_count);
        AX_TRY(ax_stage_end(&stage, processor->migrate(&stage, node->settings->fields, state)));
    }
    state->state_version = processor->state_version;
    return AX_OK;
}

/* The hash that the instance would have with its channels in the state's order. */
static ax_status hash_reordered(ax_context *context, const ax_port *port, const ax_matching *matching,
                                uint64_t *hash)
{
    size_t count = matching->to.count,
           *order = ax_arena_alloc(context->arena, count, sizeof *order, context->error);
    ax_layout draft = *port->seen;
    ax_dim *dim = &draft.dims[port->channel_dim];
    const ax_layout *frozen;
    for (size_t i = 0; order && i < count; i++)
        order[matching->sources[i]] = i;
    if (!order || !(dim->axis.coords = ax_coords_take(context->arena, dim->axis.coords, dim->name, order,
                                                      count, context->error)))
        return AX_RESOURCE_EXHAUSTED;
    AX_TRY(ax_layout_freeze(&draft, context->host->budget, &frozen, context->error));
    *hash = hash_without_key(frozen, port->rule);
    ax_layout_release(frozen);
    return AX_OK;
}

/* Leaves `*matching` NULL if the labels are the same, are missing, or have nothing in common. */
static ax_status match_channels(ax_context *context, const ax_instance *instance, const ax_stage_state *state,
                                const ax_matching **matching)
{
    ax_names labels;
    AX_TRY(ax_instance_labels(instance, 0, context->arena, &labels, context->error));
    bool mixes = state->block_count && !ax_instance_has_channel_state(instance);
    if (mixes || !labels.count || !state->channels.count || ax_names_equal(labels, state->channels))
        return AX_OK;
    ax_matching *found = ax_arena_alloc(context->arena, 1, sizeof *found, context->error);
    if (!found)
        return AX_RESOURCE_EXHAUSTED;
    AX_TRY(ax_match_labels(state->channels, labels, context->arena, found, context->error));
    if (found->repeated)
        return ax_error_set(context->error, AX_FAILED_PRECONDITION, "state_layout",
                            "the state cannot be loaded by its labels, as \"%.64s\" is repeated",
                            found->repeated);
    *matching = found->kept.count ? found : NULL;
    return AX_OK;
}

static bool goes_by_label(const ax_block *block, const ax_matching *matching)
{
    return matching && block->is_per_channel && ax_block_port(block) == 0;
}

ax_status ax_state_place(ax_context *context, const ax_instance *instance, const ax_stage_state *state,
                         const ax_matching **matching)
{
    const ax_port *port = &instance->ports[0];
    uint64_t hash = ax_portable_hash(instance);
    *matching = NULL;
    AX_TRY(match_channels(context, instance, state, matching));
    bool is_reorder = *matching && !(*matching)->added.count && !(*matching)->removed.count;
    if (is_reorder && state->layout_hash)
        AX_TRY(hash_reordered(context, port, *matching, &hash));
    /* Calibration belongs to each channel, whatever others there are. */
    bool is_exempt = instance->first_calibration &&
                     (port->binds_to_model ? state->channels.count > 0 : *matching && !is_reorder);
    if (state->layout_hash && state->layout_hash != hash && !is_exempt)
        return ax_error_set(context->error, AX_FAILED_PRECONDITION, "state_layout",
                            "the state was built on other channels, dims or another rate; to load it even "
                            "so, clear its layout_hash");
    for (const ax_state_block *given = state->blocks; given < state->blocks + state->block_count; given++) {
        const ax_block *block = ax_instance_block(instance, given->name);
        if (!block)
            return ax_error_set(context->error, AX_INVALID_ARGUMENT, "bad_state",
                                "it has no state called \"%.64s\"", given->name);
        size_t count = goes_by_label(block, *matching)
                           ? ax_size_multiply(block->count / (*matching)->to.count, state->channels.count)
                           : block->count;
        AX_TRY(ax_block_check(context, block, &given->value, count));
    }
    return AX_OK;
}

static ax_status notice_positions(ax_context *context, const ax_node *node, const ax_instance *instance,
                                  const ax_stage_state *state)
{
    ax_names labels;
    AX_TRY(ax_instance_labels(instance, 0, context->arena, &labels, context->error));
    if (!state->channels.count || !ax_instance_has_channel_state(instance) ||
        ax_names_equal(labels, state->channels))
        return AX_OK;
    return ax_report_notice(
        context, "bound_by_position", node->owner,
        "the state is of the channels %s, which its input lacks, and is loaded by position",
        ax_names_summarise(state->channels).text);
}

ax_status ax_state_fill(ax_context *context, const ax_node *node, ax_instance *instance,
                        const ax_stage_state *state, const ax_matching *matching)
{
    const ax_port *port = &instance->ports[0];
    AX_TRY(ax_instance_protect(context, instance, 0));
    for (const ax_state_block *given = state->blocks; given < state->blocks + state->block_count; given++) {
        ax_block *block = ax_instance_block(instance, given->name);
        if (!goes_by_label(block, matching)) {
            AX_TRY(ax_block_fill(context, block, &given->value));
            continue;
        }
        ax_split split = ax_block_split(block, port->seen, port->channel_dim);
        AX_TRY(ax_block_fill_channels(context, block, &given->value, matching, split));
    }
    if (!matching)
        AX_TRY(notice_positions(context, node, instance, state));
    return ax_instance_resume(context, node, instance, instance);
}
