/* Reads and loads the named state of stages. Inside a composite, a block is called "inner/block". */
#include <string.h>

#include "engine/core.h"
#include "engine/engine.h"
#include "engine/state/loading.h"

#define REFUSE_STATE(...) ax_error_set(context->error, AX_INVALID_ARGUMENT, "bad_state", __VA_ARGS__)

/* "" for a stage that is no composite. */
static const char *inner_name(const ax_node *node)
{
    const char *rest = node->name + strlen(node->owner);
    return rest[0] ? rest + 1 : rest;
}

/* Adds a node's blocks to the state of its stage. The first node's input stands for the stage's. */
static ax_status read_node(ax_context *context, const ax_node *node, const ax_instance *instance,
                           bool is_first, ax_stage_state *state)
{
    const char *inner = inner_name(node);
    ax_stage_state own;
    AX_TRY(ax_instance_read(instance, context->arena, &own, context->error));
    if (is_first) {
        state->layout_hash = ax_portable_hash(instance);
        state->channels = own.channels;
        state->outputs = own.outputs;
    }
    for (size_t i = 0; i < own.block_count; i++) {
        ax_state_block *blocks =
            ax_arena_grow(context->arena, state->blocks, state->block_count, sizeof *blocks, context->error);
        const char *name = blocks ? ax_arena_format(context->arena, context->error, "%s%s%s", inner,
                                                    inner[0] ? "/" : "", own.blocks[i].name)
                                  : NULL;
        if (!name)
            return AX_RESOURCE_EXHAUSTED;
        blocks[state->block_count++] = (ax_state_block){name, own.blocks[i].value};
        state->blocks = blocks;
    }
    return AX_OK;
}

ax_status ax_engine_read_state(const ax_engine *engine, ax_transaction *transaction, const char *stage,
                               const char *key, ax_stage_state *state)
{
    ax_report unused;
    ax_context context = ax_engine_begin(engine, transaction, &unused);
    const ax_plan *plan = engine->plan;
    ax_chain *chain;
    size_t index, nodes_read = 0;
    AX_TRY(ax_plan_find_stage(plan, stage, &index, context.error));
    AX_TRY(ax_chains_choose(engine->chains, key, &chain, context.error));
    const ax_processor *processor = plan->stage_settings[index]->processor;
    *state = (ax_stage_state){.processor = processor->name, .state_version = processor->state_version};
    for (size_t i = 0; chain && i < plan->node_count; i++) {
        if (strcmp(plan->nodes[i].owner, stage) == 0 && chain->instances[i])
            AX_TRY(read_node(&context, &plan->nodes[i], chain->instances[i], nodes_read++ == 0, state));
    }
    if (nodes_read == 0)
        return ax_error_set(context.error, AX_FAILED_PRECONDITION, "no_state",
                            "stage %s has no state: it is bypassed, or no chunk has reached it", stage);
    return AX_OK;
}

/* The blocks of a stage's state that are one node's, under their names there. */
static ax_status share_of(ax_context *context, const ax_node *node, const ax_stage_state *whole,
                          ax_stage_state *share)
{
    const char *inner = inner_name(node);
    size_t length = strlen(inner);
    ax_state_block *blocks =
        ax_arena_alloc(context->arena, whole->block_count, sizeof *blocks, context->error);
    if (!blocks)
        return AX_RESOURCE_EXHAUSTED;
    *share = (ax_stage_state){.state_version = length ? 0 : whole->state_version,
                              .blocks = blocks,
                              .channels = whole->channels,
                              .outputs = whole->outputs};
    for (size_t i = 0; i < whole->block_count; i++) {
        const char *name = whole->blocks[i].name;
        if (length == 0 || (strncmp(name, inner, length) == 0 && name[length] == '/'))
            blocks[share->block_count++] =
                (ax_state_block){name + length + (length > 0), whole->blocks[i].value};
    }
    return AX_OK;
}

static ax_status load_node(ax_context *context, ax_engine *engine, size_t index, const char *key,
                           ax_stage_state state)
{
    const ax_node *node = &engine->plan->nodes[index];
    bool was_taken = false;
    if (state.processor && state.processor[0] &&
        strcmp(state.processor, node->settings->processor->name) != 0)
        return REFUSE_STATE("it is a %s, and the state is that of a %.64s", node->settings->processor->name,
                            state.processor);
    AX_TRY(ax_state_migrate(context, node, &state));
    for (ax_chain *chain = engine->chains; chain; chain = chain->next) {
        if (!ax_chain_has_key(chain, key) || !ax_takes_state(chain->instances[index]))
            continue;
        context->key = ax_chain_key(chain);
        AX_TRY(ax_loads_apply(context, &engine->loads, node, &state, &chain->instances[index]));
        /* A model may change its stage's output. */
        AX_TRY(ax_engine_sweep(context, engine, chain, &(ax_sweep){0}));
        was_taken = true;
    }
    if (key && was_taken)
        return AX_OK;
    return ax_loads_add(context, &engine->loads,
                        (ax_load){.node = node->name, .key = key, .state = state, .was_taken = was_taken});
}

static ax_status load_stage(ax_context *context, ax_engine *engine, size_t index, const char *key,
                            const ax_stage_state *state)
{
    const ax_plan *plan = engine->plan;
    const ax_stage_spec *stage = &plan->pipeline.stages[index];
    const ax_processor *processor = plan->stage_settings[index]->processor;
    size_t blocks_taken = 0, nodes_seen = 0;
    if (state->processor && state->processor[0] && strcmp(state->processor, processor->name) != 0)
        return REFUSE_STATE("it is a %s, and the state is that of a %.64s", processor->name,
                            state->processor);
    if (state->state_version > processor->state_version)
        return REFUSE_STATE("its state has version %u, not %u", processor->state_version,
                            state->state_version);
    if (stage->bypass)
        return ax_error_set(context->error, AX_FAILED_PRECONDITION, "no_state",
                            "it is bypassed, and so has no state");
    AX_TRY(ax_loads_drop(context, &engine->loads, stage->name, key));
    for (size_t i = 0; i < plan->node_count; i++) {
        ax_stage_state share;
        if (strcmp(plan->nodes[i].owner, stage->name) != 0)
            continue;
        AX_TRY(share_of(context, &plan->nodes[i], state, &share));
        share.layout_hash = nodes_seen++ == 0 ? state->layout_hash : 0;
        blocks_taken += share.block_count;
        if (share.block_count || share.layout_hash)
            AX_TRY(load_node(context, engine, i, key, share));
    }
    if (blocks_taken != state->block_count)
        return REFUSE_STATE(
            "it is a composite, so each block must be called \"inner/block\", as when it is read");
    return AX_OK;
}

/* With one chain, a key that is not the chain's would never come. */
static ax_status check_key(const ax_engine *engine, const char *key, ax_error *error)
{
    return engine->chains && engine->options.max_streams == 1
               ? ax_chains_require_key(engine->chains, key, error)
               : AX_OK;
}

ax_status ax_engine_load_state(ax_engine *engine, ax_transaction *transaction, const char *stage,
                               const char *key, const ax_stage_state *state, ax_report *report)
{
    ax_context context = ax_engine_begin(engine, transaction, report);
    size_t index;
    AX_TRY(ax_plan_find_stage(engine->plan, stage, &index, context.error));
    if (check_key(engine, key, context.error) != AX_OK ||
        load_stage(&context, engine, index, key, state) != AX_OK)
        return ax_blame_stage(context.error, stage);
    return ax_engine_end(&context, engine);
}

static bool is_all_zeros(const ax_tensor *values)
{
    for (size_t i = 0; i < ax_tensor_count(values); i++) {
        if (ax_dtype_read(values->dtype, values->data, i) != 0)
            return false;
    }
    return true;
}

ax_status ax_engine_read_calibration(const ax_engine *engine, ax_transaction *transaction, const char *key,
                                     ax_calibration_set *calibration)
{
    ax_report unused;
    ax_context context = ax_engine_begin(engine, transaction, &unused);
    ax_chain *chain;
    AX_TRY(ax_chains_choose(engine->chains, key, &chain, context.error));
    ax_named_state *stages =
        ax_arena_alloc(context.arena, engine->plan->node_count, sizeof *stages, context.error);
    if (!stages)
        return AX_RESOURCE_EXHAUSTED;
    *calibration = (ax_calibration_set){0, stages};
    for (size_t i = 0; chain && i < chain->instance_count; i++) {
        const ax_instance *instance = chain->instances[i];
        const ax_node *node = &engine->plan->nodes[i];
        ax_named_state *each = &stages[calibration->count];
        if (!instance || !instance->first_calibration)
            continue;
        context.key = ax_chain_key(chain);
        each->stage = node->name;
        AX_TRY(ax_loads_read_calibration(&context, engine->loads, node, instance, &each->state));
        calibration->count +=
            !ax_block_is_blank(instance->first_calibration) || !is_all_zeros(&each->state.blocks[0].value);
    }
    if (calibration->count == 0)
        return ax_error_set(context.error, AX_FAILED_PRECONDITION, "no_state",
                            "no stage has calibration yet; fit a learner, or freeze a scaler, first");
    return AX_OK;
}

ax_status ax_engine_load_calibration(ax_engine *engine, ax_transaction *transaction, const char *key,
                                     const ax_calibration_set *calibration, ax_report *report)
{
    ax_context context = ax_engine_begin(engine, transaction, report);
    AX_TRY(check_key(engine, key, context.error));
    for (const ax_named_state *each = calibration->stages; each < calibration->stages + calibration->count;
         each++) {
        size_t node = ax_plan_find_node(engine->plan, each->stage);
        if (node == engine->plan->node_count)
            return ax_error_set(
                context.error, AX_INVALID_ARGUMENT, "unknown_stage",
                "the calibration is of a stage called \"%.130s\", which the pipeline lacks or bypasses",
                each->stage);
        if (ax_loads_drop(&context, &engine->loads, each->stage, key) != AX_OK ||
            load_node(&context, engine, node, key, each->state) != AX_OK)
            return ax_blame_stage(context.error, each->stage);
    }
    return ax_engine_end(&context, engine);
}
