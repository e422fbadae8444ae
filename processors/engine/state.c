/* Reads and loads the named state of one stage. Inside a composite, a block is called "inner/block". */
#include <inttypes.h>
#include <string.h>

#include "engine/chain.h"

enum {
    MOST_WAITING_LOADS = 1024
};

#define REFUSE(...) ax_error_set(job->error, AX_INVALID_ARGUMENT, "bad_state", __VA_ARGS__)

/* A calibration may move between streams, so the key is left out. */
static uint64_t portable_hash(const ax_instance *instance)
{
    const ax_port *port = &instance->ports[0];
    ax_hash_rule rule = port->rule;
    rule.include_key = false;
    return port->seen ? ax_layout_hash(port->seen, rule) : 0;
}

/* "" for a stage that is no composite. */
static const char *inner_name(const ax_node *node)
{
    const char *rest = node->name + strlen(node->owner);
    return rest[0] ? rest + 1 : rest;
}

static bool is_ready(const ax_instance *instance)
{
    return instance && instance->outputs[0];
}

static ax_status read_blocks(ax_job *job, const ax_node *node, const ax_instance *instance,
                             ax_stage_state *state)
{
    const char *inner = inner_name(node);
    for (size_t i = 0; i < instance->block_count; i++) {
        const ax_block *block = &instance->blocks[i];
        ax_state_block *blocks =
            ax_arena_grow(job->arena, state->blocks, state->block_count, sizeof *blocks, job->error);
        const char *name = blocks ? ax_arena_format(job->arena, job->error, "%s%s%s", inner,
                                                    inner[0] ? "/" : "", block->name)
                                  : NULL;
        if (!name)
            return AX_RESOURCE_EXHAUSTED;
        blocks[state->block_count++] = (ax_state_block){name, ax_block_contents(block)};
        state->blocks = blocks;
    }
    return AX_OK;
}

ax_status ax_engine_read_state(const ax_engine *engine, ax_transaction *transaction, const char *stage,
                               const char *key, ax_stage_state *state)
{
    ax_report unused;
    ax_job job = ax_job_start(&engine->host, transaction, &unused);
    const ax_plan *plan = engine->plan;
    const ax_chain *chain = engine->chains;
    size_t index, nodes_read = 0;
    AX_TRY(ax_plan_find_stage(plan, stage, &index, job.error));
    AX_TRY(ax_engine_require_key(engine, key, job.error));
    if (!key && chain && chain->next)
        return ax_error_set(job.error, AX_INVALID_ARGUMENT, "unknown_key",
                            "the session holds several streams; name one by its key");
    while (chain && !ax_chain_has_key(chain, key))
        chain = chain->next;
    const ax_processor *processor = plan->stage_settings[index]->processor;
    *state = (ax_stage_state){.processor = processor->name, .state_version = processor->state_version};
    for (size_t i = 0; chain && i < plan->node_count; i++) {
        if (strcmp(plan->nodes[i].owner, stage) != 0 || !chain->instances[i])
            continue;
        if (nodes_read++ == 0)
            state->layout_hash = portable_hash(chain->instances[i]);
        AX_TRY(read_blocks(&job, &plan->nodes[i], chain->instances[i], state));
    }
    if (nodes_read == 0)
        return ax_error_set(job.error, AX_FAILED_PRECONDITION, "no_state",
                            "stage %s has no state: it is bypassed, or no chunk has reached it", stage);
    return AX_OK;
}

static ax_status fill_instance(ax_job *job, ax_instance *instance, const ax_stage_state *state)
{
    if (state->layout_hash && state->layout_hash != portable_hash(instance))
        return ax_error_set(job->error, AX_FAILED_PRECONDITION, "state_layout",
                            "the state was built on other channels, dims or another rate; to load it even "
                            "so, clear its layout_hash");
    AX_TRY(ax_instance_protect(job, instance));
    for (size_t i = 0; i < state->block_count; i++) {
        ax_block *block = ax_instance_block(instance, state->blocks[i].name);
        if (!block)
            return REFUSE("it has no state called \"%.64s\"", state->blocks[i].name);
        AX_TRY(ax_block_fill(job, block, &state->blocks[i].value));
    }
    return ax_instance_settle(job, instance);
}

void ax_load_free(void *load)
{
    ax_arena arena = ((ax_load *)load)->arena;
    ax_arena_free(&arena);
}

static ax_status unlink_load(ax_job *job, ax_load **link)
{
    ax_load *load = *link;
    AX_TRY(ax_transaction_save(job->transaction, link, sizeof *link));
    *link = load->next;
    return ax_transaction_on_commit(job->transaction, ax_load_free, load);
}

ax_status ax_loads_deliver(ax_job *job, ax_engine *engine, const ax_node *node, ax_instance *instance)
{
    for (ax_load **link = &engine->loads; *link && is_ready(instance);) {
        const ax_load *load = *link;
        if (strcmp(load->node, node->name) != 0 || (load->key && strcmp(load->key, job->key) != 0)) {
            link = &(*link)->next;
            continue;
        }
        if (fill_instance(job, instance, &load->state) != AX_OK)
            return ax_error_prefix(
                job->error, "the state that was loaded does not fit this chunk (a reset discards it): ");
        AX_TRY(ax_job_notice(job, "state_loaded", node->owner, "it starts from the state that was loaded"));
        AX_TRY(unlink_load(job, link));
    }
    return AX_OK;
}

ax_status ax_loads_drop(ax_job *job, ax_engine *engine, const char *stage, const char *key)
{
    for (ax_load **link = &engine->loads; *link;) {
        const ax_load *load = *link;
        size_t length = strcspn(load->node, "/");
        bool is_for_stage = !stage || (strlen(stage) == length && memcmp(stage, load->node, length) == 0);
        if (is_for_stage && (!key || (load->key && strcmp(load->key, key) == 0)))
            AX_TRY(unlink_load(job, link));
        else
            link = &(*link)->next;
    }
    return AX_OK;
}

static ax_status copy_load(ax_load *load, const char *node, const char *key, const ax_stage_state *state,
                           ax_error *error)
{
    ax_state_block *blocks = ax_arena_alloc(&load->arena, state->block_count, sizeof *blocks, error);
    if (!blocks || !(load->node = ax_arena_text(&load->arena, node, error)) ||
        (key && !(load->key = ax_arena_text(&load->arena, key, error))))
        return AX_RESOURCE_EXHAUSTED;
    load->state = (ax_stage_state){
        .layout_hash = state->layout_hash, .block_count = state->block_count, .blocks = blocks};
    for (size_t i = 0; i < state->block_count; i++) {
        ax_value value = {.kind = AX_VALUE_TENSOR, .tensor = &state->blocks[i].value};
        if (!(blocks[i].name = ax_arena_text(&load->arena, state->blocks[i].name, error)))
            return AX_RESOURCE_EXHAUSTED;
        AX_TRY(ax_value_copy(&load->arena, &value, &value, error));
        blocks[i].value = *value.tensor;
    }
    return AX_OK;
}

ax_status ax_loads_add(ax_job *job, ax_engine *engine, const char *node, const char *key,
                       const ax_stage_state *state)
{
    ax_load **link = &engine->loads;
    for (size_t count = 1; *link; link = &(*link)->next) {
        if (++count > MOST_WAITING_LOADS)
            return ax_error_set(job->error, AX_RESOURCE_EXHAUSTED, "state_limit",
                                "more than %d loaded states wait for a first chunk", MOST_WAITING_LOADS);
    }
    ax_arena arena = {.budget = engine->host.budget};
    ax_load *load = ax_arena_zeroed(&arena, 1, sizeof *load, job->error);
    if (!load)
        return AX_RESOURCE_EXHAUSTED;
    load->arena = arena;
    AX_TRY(ax_transaction_replace(job->transaction, link, load, ax_load_free));
    return copy_load(load, node, key, state, job->error);
}

/* The blocks of a stage's state that are one node's, under their names there. */
static ax_status share_of(ax_job *job, const ax_node *node, const ax_stage_state *whole,
                          ax_stage_state *share)
{
    const char *inner = inner_name(node);
    size_t length = strlen(inner);
    ax_state_block *blocks = ax_arena_alloc(job->arena, whole->block_count, sizeof *blocks, job->error);
    if (!blocks)
        return AX_RESOURCE_EXHAUSTED;
    *share = (ax_stage_state){.blocks = blocks};
    for (size_t i = 0; i < whole->block_count; i++) {
        const char *name = whole->blocks[i].name;
        if (length == 0 || (strncmp(name, inner, length) == 0 && name[length] == '/'))
            blocks[share->block_count++] =
                (ax_state_block){name + length + (length > 0), whole->blocks[i].value};
    }
    return AX_OK;
}

static ax_status load_node(ax_job *job, ax_engine *engine, size_t node, const char *key,
                           const ax_stage_state *share)
{
    bool is_loaded = false;
    for (ax_chain *chain = engine->chains; chain; chain = chain->next) {
        if (ax_chain_has_key(chain, key) && is_ready(chain->instances[node])) {
            AX_TRY(fill_instance(job, chain->instances[node], share));
            is_loaded = true;
        }
    }
    return is_loaded ? AX_OK : ax_loads_add(job, engine, engine->plan->nodes[node].name, key, share);
}

static ax_status load_stage(ax_job *job, ax_engine *engine, size_t index, const char *key,
                            const ax_stage_state *state)
{
    const ax_plan *plan = engine->plan;
    const ax_stage_spec *stage = &plan->pipeline.stages[index];
    const ax_processor *processor = plan->stage_settings[index]->processor;
    size_t blocks_taken = 0, nodes_seen = 0;
    if (state->processor && state->processor[0] && strcmp(state->processor, processor->name) != 0)
        return REFUSE("it is a %s, and the state is that of a %.64s", processor->name, state->processor);
    if (state->state_version && state->state_version != processor->state_version)
        return REFUSE("its state has version %" PRIu32 ", not %" PRIu32, processor->state_version,
                      state->state_version);
    if (stage->bypass)
        return ax_error_set(job->error, AX_FAILED_PRECONDITION, "no_state",
                            "it is bypassed, and so has no state");
    /* With one chain, a key that is not the chain's would never come. */
    if (engine->chains && engine->options.max_streams == 1)
        AX_TRY(ax_engine_require_key(engine, key, job->error));
    AX_TRY(ax_loads_drop(job, engine, stage->name, key));
    for (size_t i = 0; i < plan->node_count; i++) {
        ax_stage_state share;
        if (strcmp(plan->nodes[i].owner, stage->name) != 0)
            continue;
        AX_TRY(share_of(job, &plan->nodes[i], state, &share));
        share.layout_hash = nodes_seen++ == 0 ? state->layout_hash : 0;
        blocks_taken += share.block_count;
        if (share.block_count || share.layout_hash)
            AX_TRY(load_node(job, engine, i, key, &share));
    }
    return blocks_taken == state->block_count
               ? AX_OK
               : REFUSE(
                     "it is a composite, so each block must be called \"inner/block\", as when it is read");
}

ax_status ax_engine_load_state(ax_engine *engine, ax_transaction *transaction, const char *stage,
                               const char *key, const ax_stage_state *state, ax_report *report)
{
    ax_job job = ax_job_start(&engine->host, transaction, report);
    size_t index;
    AX_TRY(ax_plan_find_stage(engine->plan, stage, &index, job.error));
    return load_stage(&job, engine, index, key, state) == AX_OK ? AX_OK : ax_blame_stage(job.error, stage);
}
