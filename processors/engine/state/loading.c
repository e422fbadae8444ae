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
    if (port->binds_to_model)
        return ax_frame_hash(instance);
    return port->seen ? hash_without_key(port->seen, port->rule) : 0;
}

uint64_t ax_frame_hash(const ax_instance *instance)
{
    const ax_port *port = &instance->ports[0];
    ax_layout frame = {.chunk_dim = AX_NO_DIM};
    for (int dim = 0; port->seen && dim < port->seen->rank; dim++) {
        ax_dim kept = port->seen->dims[dim];
        if (kept.axis.kind == AX_AXIS_COORDINATE && !ax_dim_coords(&kept))
            kept.axis = (ax_axis){0};
        /* A model that was trained on epochs also serves windows, which start and end elsewhere. */
        if (port->binds_to_model && !ax_dim_coords(&kept))
            kept = (ax_dim){kept.name, 1};
        bool has_channels = dim == port->channel_dim || (port->is_square && dim == port->channel_dim + 1);
        if (dim != port->seen->chunk_dim)
            frame.dims[frame.rank++] = has_channels ? (ax_dim){"ch", 1} : kept;
    }
    return ax_layout_hash(&frame, (ax_hash_rule){0});
}

/* The hash that the instance would have with other channels. */
static ax_status hash_with_channels(ax_context *context, const ax_port *port, const ax_coords *channels,
                                    uint64_t *hash)
{
    ax_layout draft = *port->seen;
    const ax_layout *frozen;
    if (!channels)
        return AX_RESOURCE_EXHAUSTED;
    ax_layout_replace_dim(&draft, port->channel_dim, channels->shape[0], ax_coordinate_axis(channels));
    AX_TRY(ax_layout_freeze(&draft, context->host->budget, &frozen, context->error));
    *hash = hash_without_key(frozen, port->rule);
    ax_layout_release(frozen);
    return AX_OK;
}

ax_status ax_state_has_frame(ax_context *context, const ax_instance *instance, const ax_stage_state *state,
                             bool *has_frame)
{
    const ax_port *port = &instance->ports[0];
    const ax_dim *dim = &port->seen->dims[port->channel_dim];
    *has_frame = !state->layout_hash || state->layout_hash == ax_frame_hash(instance) ||
                 port->seen->width == dim->length;
    if (*has_frame || !ax_dim_coords(dim) || !state->channels.count)
        return AX_OK;
    uint64_t hash;
    AX_TRY(hash_with_channels(context, port,
                              ax_coords_list(context->arena, dim->name, dim->axis.coords->unit, AX_TEXT,
                                             state->channels.items, state->channels.count, context->error),
                              &hash));
    *has_frame = hash == state->layout_hash;
    return AX_OK;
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
    const ax_dim *dim = &port->seen->dims[port->channel_dim];
    if (!order)
        return AX_RESOURCE_EXHAUSTED;
    for (size_t i = 0; i < count; i++)
        order[matching->sources[i]] = i;
    return hash_with_channels(
        context, port,
        ax_coords_take(context->arena, dim->axis.coords, dim->name, order, count, context->error), hash);
}

static bool has_only_calibration(const ax_instance *instance, const ax_stage_state *state)
{
    for (size_t i = 0; i < state->block_count; i++) {
        const ax_block *block = ax_instance_block(instance, state->blocks[i].name);
        if (!block || !ax_block_is_calibration(block))
            return false;
    }
    return true;
}

/* Leaves `*matching` NULL if the labels are the same, are missing, or have nothing in common. */
static ax_status match_channels(ax_context *context, const ax_instance *instance, const ax_stage_state *state,
                                const ax_matching **matching)
{
    ax_names labels;
    AX_TRY(ax_instance_labels(instance, 0, context->arena, &labels, context->error));
    bool is_calibration = has_only_calibration(instance, state);
    bool mixes =
        state->block_count && !instance->has_shared_state &&
        !(is_calibration ? ax_instance_has_channel_state(instance) : ax_instance_follows_labels(instance));
    if (mixes || !labels.count || !state->channels.count || ax_names_equal(labels, state->channels))
        return AX_OK;
    ax_matching *found = ax_arena_alloc(context->arena, 1, sizeof *found, context->error);
    if (!found)
        return AX_RESOURCE_EXHAUSTED;
    AX_TRY(ax_match_labels(state->channels, labels, context->arena, found, context->error));
    if (found->repeated && !(is_calibration && found->kept.count))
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

/* Whether state that has a hash was built on what the instance has. */
static ax_status matches_layout(ax_context *context, const ax_instance *instance, const ax_stage_state *state,
                                const ax_matching *matching, bool *matches)
{
    const ax_port *port = &instance->ports[0];
    uint64_t hash = ax_portable_hash(instance);
    ax_names labels;
    AX_TRY(ax_instance_labels(instance, 0, context->arena, &labels, context->error));
    *matches = true;
    if (state->layout_hash == ax_frame_hash(instance) &&
        (matching || !labels.count || !state->channels.count || ax_names_equal(labels, state->channels)))
        return AX_OK;
    /* The first release saved no labels, and keyed filterbank_design on its rate alone. */
    if (port->seen && !state->channels.count &&
        state->layout_hash == ax_layout_hash(port->seen, (ax_hash_rule){.chunk_dim_only = true}))
        return AX_OK;
    if (matching && !matching->added.count && !matching->removed.count)
        AX_TRY(hash_reordered(context, port, matching, &hash));
    else if (matching && instance->first_calibration)
        return ax_state_has_frame(context, instance, state, matches);
    *matches = state->layout_hash == hash;
    return AX_OK;
}

ax_status ax_state_place(ax_context *context, const ax_instance *instance, const ax_stage_state *state,
                         const ax_matching **matching)
{
    bool matches = true;
    *matching = NULL;
    AX_TRY(match_channels(context, instance, state, matching));
    if (state->layout_hash)
        AX_TRY(matches_layout(context, instance, state, *matching, &matches));
    if (!matches && state->layout_hash == ax_frame_hash(instance))
        return ax_error_set(context->error, AX_FAILED_PRECONDITION, "state_layout",
                            "the calibration is of the channels %s, and its input has none of them",
                            ax_names_summarise(state->channels).text);
    if (!matches && instance->ports[0].binds_to_model)
        return ax_error_set(
            context->error, AX_FAILED_PRECONDITION, "state_layout",
            "the model was trained on rows with other dims or bands than %s, or in another order",
            ax_layout_summarise(instance->ports[0].seen).text);
    if (!matches)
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
        /* Channels that have just joined now have a past, which their first chunk must not overwrite. */
        if (!ax_block_is_calibration(block) && !(matching && matching->added.count))
            instance->progress.newcomers = NULL;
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
