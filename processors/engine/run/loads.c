/* Keeps the state that waits, and hands it to instances. */
#include "engine/run/loads.h"

#include <string.h>

#include "engine/state/calibration.h"
#include "engine/state/loading.h"

enum {
    MOST_WAITING_LOADS = 1024
};

void ax_load_free(void *load)
{
    ax_arena arena = ((ax_load *)load)->arena;
    ax_arena_free(&arena);
}

/* Replaces all that a load points to with copies in its arena. */
static ax_status own_contents(ax_load *load, ax_error *error)
{
    ax_stage_state *state = &load->state;
    ax_state_block *blocks =
        ax_arena_copy(&load->arena, state->blocks, state->block_count, sizeof *blocks, error);
    if (!blocks || !(load->node = ax_arena_text(&load->arena, load->node, error)) ||
        (load->key && !(load->key = ax_arena_text(&load->arena, load->key, error))))
        return AX_RESOURCE_EXHAUSTED;
    state->processor = NULL;
    state->blocks = blocks;
    for (ax_state_block *block = blocks; block < blocks + state->block_count; block++) {
        ax_value value = {.kind = AX_VALUE_TENSOR, .tensor = &block->value};
        if (!(block->name = ax_arena_text(&load->arena, block->name, error)))
            return AX_RESOURCE_EXHAUSTED;
        AX_TRY(ax_value_copy(&load->arena, &value, &value, error));
        block->value = *value.tensor;
    }
    AX_TRY(ax_names_copy(&load->arena, state->channels, &state->channels, error));
    return ax_names_copy(&load->arena, state->outputs, &state->outputs, error);
}

ax_status ax_loads_add(ax_context *context, ax_load **loads, ax_load load)
{
    for (size_t count = 1; *loads; loads = &(*loads)->next) {
        if (++count > MOST_WAITING_LOADS)
            return ax_error_set(context->error, AX_RESOURCE_EXHAUSTED, "state_limit",
                                "more than %d loaded states wait for a first chunk", MOST_WAITING_LOADS);
    }
    ax_arena arena = {.budget = context->host->budget};
    ax_load *fresh = ax_arena_alloc(&arena, 1, sizeof *fresh, context->error);
    if (!fresh)
        return AX_RESOURCE_EXHAUSTED;
    *fresh = (ax_load){NULL, arena, load.node, load.key, load.state, load.was_taken};
    AX_TRY(ax_transaction_replace(context->transaction, loads, fresh, ax_load_free));
    return own_contents(fresh, context->error);
}

ax_status ax_loads_drop(ax_context *context, ax_load **loads, const char *stage, const char *key)
{
    size_t length = stage ? strlen(stage) : 0;
    while (*loads) {
        ax_load *load = *loads;
        bool is_for_stage =
            !stage || (strncmp(load->node, stage, length) == 0 && strchr("/", load->node[length]));
        if (!is_for_stage || (key && !(load->key && strcmp(load->key, key) == 0))) {
            loads = &load->next;
            continue;
        }
        AX_TRY(ax_transaction_save(context->transaction, loads, sizeof *loads));
        *loads = load->next;
        AX_TRY(ax_transaction_on_commit(context->transaction, ax_load_free, load));
    }
    return AX_OK;
}

/* Here a key of NULL finds the load that has none. */
static ax_load *find(ax_load *loads, const ax_node *node, const char *key)
{
    while (loads && (strcmp(loads->node, node->name) != 0 || !key != !loads->key ||
                     (key && strcmp(loads->key, key) != 0)))
        loads = loads->next;
    return loads;
}

/* What waits under a key, unless its values for a channel mean something else than the instance's. */
static ax_status find_calibration(ax_context *context, ax_load *loads, const ax_node *node, const char *key,
                                  const ax_instance *instance, const ax_stage_state **state)
{
    const ax_load *load = find(loads, node, key);
    bool has_frame = false;
    if (load && ax_has_channel_calibration(instance))
        AX_TRY(ax_state_has_frame(context, instance, &load->state, &has_frame));
    *state = has_frame ? &load->state : NULL;
    return AX_OK;
}

ax_status ax_loads_read_calibration(ax_context *context, ax_load *loads, const ax_node *node,
                                    const ax_instance *instance, ax_stage_state *state)
{
    const ax_stage_state *waiting[2];
    ax_stage_state absent = {0};
    AX_TRY(find_calibration(context, loads, node, context->key, instance, &waiting[0]));
    AX_TRY(find_calibration(context, loads, node, NULL, instance, &waiting[1]));
    if (waiting[0] || waiting[1])
        AX_TRY(ax_absent_calibration(context, instance, waiting, &absent));
    AX_TRY(ax_read_calibration(context, instance, &absent, state));
    if (ax_has_channel_calibration(instance) || instance->ports[0].binds_to_model)
        state->layout_hash = ax_frame_hash(instance);
    return AX_OK;
}

bool ax_takes_state(const ax_instance *instance)
{
    return instance &&
           (instance->outputs[0] || (instance->is_configured && instance->ports[0].binds_to_model));
}

/* Makes the stream's own load hold the calibration of absent channels: that in `state`, and that which it
 * held before. */
static ax_status set_aside(ax_context *context, ax_load **loads, const ax_node *node,
                           const ax_instance *instance, const ax_stage_state *state)
{
    const ax_stage_state *states[] = {state, NULL};
    ax_stage_state absent = {0};
    AX_TRY(find_calibration(context, *loads, node, context->key, instance, &states[1]));
    if (ax_has_channel_calibration(instance))
        AX_TRY(ax_absent_calibration(context, instance, states, &absent));
    absent.layout_hash = ax_frame_hash(instance);
    AX_TRY(ax_loads_drop(context, loads, node->name, context->key));
    if (absent.channels.count == 0)
        return AX_OK;
    return ax_loads_add(
        context, loads,
        (ax_load){.node = node->name, .key = context->key, .state = absent, .was_taken = true});
}

ax_status ax_loads_apply(ax_context *context, ax_load **loads, const ax_node *node,
                         const ax_stage_state *state, ax_instance **slot)
{
    const ax_matching *matching;
    if ((*slot)->ports[0].binds_to_model) {
        ax_inputs inputs = ax_instance_inputs(*slot);
        ax_outcome outcome;
        inputs.model = state;
        AX_TRY(ax_rebuild(context, node, inputs, &(ax_causes){0}, slot, &outcome));
    }
    AX_TRY(ax_state_place(context, *slot, state, &matching));
    AX_TRY(ax_state_fill(context, node, *slot, state, matching));
    return matching ? set_aside(context, loads, node, *slot, state) : AX_OK;
}

/* State that has served before goes only where it fits, and never by position to other labels. */
static ax_status suits(ax_context *context, const ax_instance *instance, const ax_stage_state *state,
                       bool *does)
{
    const ax_matching *matching;
    ax_names labels;
    *does = true;
    if (instance->ports[0].binds_to_model)
        return AX_OK;
    AX_TRY(ax_instance_labels(instance, 0, context->arena, &labels, context->error));
    ax_status status = ax_state_place(context, instance, state, &matching);
    *does =
        status == AX_OK && (matching || !state->channels.count || ax_names_equal(labels, state->channels));
    return status == AX_RESOURCE_EXHAUSTED ? status : AX_OK;
}

static ax_status start_from(ax_context *context, ax_load **loads, const ax_node *node, ax_load *load,
                            ax_instance **slot)
{
    bool does_suit = true;
    if (load->was_taken)
        AX_TRY(suits(context, *slot, &load->state, &does_suit));
    if (!does_suit)
        return ax_report_notice(
            context, "state_not_loaded", node->owner,
            "it starts afresh, as the state that was loaded is of other channels or another rate");
    if (load->key)
        AX_TRY(ax_loads_drop(context, loads, node->name, load->key));
    if (ax_loads_apply(context, loads, node, &load->state, slot) != AX_OK)
        return ax_error_prefix(context->error,
                               "the state that was loaded does not fit this chunk (a reset discards it): ");
    AX_TRY(ax_transaction_save(context->transaction, &load->was_taken, sizeof load->was_taken));
    load->was_taken = true;
    return ax_report_notice(context, "state_loaded", node->owner, "it starts from the state that was loaded");
}

static ax_status follow_channels(ax_context *context, ax_load **loads, const ax_node *node,
                                 const ax_instance *donor, const ax_matching *remap, ax_instance *heir)
{
    const char *const keys[] = {NULL, context->key};
    ax_stage_state earlier;
    for (size_t i = 0; remap->added.count && i < AX_COUNT(keys); i++) {
        const ax_stage_state *waiting;
        AX_TRY(find_calibration(context, *loads, node, keys[i], heir, &waiting));
        if (waiting)
            AX_TRY(ax_calibrate_added(context, heir, waiting, remap));
    }
    AX_TRY(ax_instance_read(donor, context->arena, &earlier, context->error));
    return set_aside(context, loads, node, heir, &earlier);
}

static const char *key_of(const ax_instance *instance)
{
    return instance->ports[0].given ? instance->ports[0].given->key : "";
}

ax_status ax_loads_deliver(ax_context *context, ax_load **loads, const ax_node *node,
                           const ax_instance *donor, const ax_outcome *outcome, ax_instance **slot)
{
    ax_instance *heir = *slot;
    if (!ax_takes_state(heir))
        return AX_OK;
    if (outcome->keeps_calibration && outcome->remap.matching && ax_has_channel_calibration(heir) &&
        outcome->remap.dim == heir->ports[0].channel_dim)
        return follow_channels(context, loads, node, donor, outcome->remap.matching, heir);
    ax_load *common = find(*loads, node, NULL), *own = find(*loads, node, context->key);
    bool is_new =
        !donor || (!ax_takes_state(donor) && !donor->forgotten) || strcmp(key_of(donor), key_of(heir)) != 0;
    if (common && (is_new || !common->was_taken))
        AX_TRY(start_from(context, loads, node, common, slot));
    if (own && (is_new || !own->was_taken))
        return start_from(context, loads, node, own, slot);
    /* What was set aside goes with the rest of the calibration. */
    return own && !outcome->keeps_calibration ? ax_loads_drop(context, loads, node->name, own->key) : AX_OK;
}
