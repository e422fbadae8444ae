/* Saves an engine as plain data, and makes an engine of such data. */
#include "engine/saved.h"

#include <inttypes.h>
#include <string.h>

#include "engine/core.h"
#include "engine/state/loading.h"

static ax_status save_stage(const ax_node *node, const ax_instance *instance, ax_arena *arena,
                            ax_saved_stage *saved, ax_error *error)
{
    const ax_layout **inputs = ax_arena_alloc(arena, node->input_count, sizeof *inputs, error);
    if (!inputs)
        return AX_RESOURCE_EXHAUSTED;
    for (unsigned port = 0; port < node->input_count; port++)
        inputs[port] = instance->ports[port].given;
    *saved = (ax_saved_stage){
        .name = node->name,
        .input_count = node->input_count,
        .inputs = inputs,
        .forgotten_inputs = instance->forgotten,
        .chunk_rows = instance->chunk_rows,
        .has_end_of_input = node->settings->processor->finish != NULL,
        .end_of_input = instance->progress.end_of_input,
    };
    if (instance->progress.newcomers)
        saved->newcomers =
            (ax_tensor){AX_BOOL, 1, {instance->ports[0].seen->width}, instance->progress.newcomers};
    AX_TRY(ax_instance_read(instance, arena, &saved->state, error));
    /* Any other stage's follow from its layout. */
    if (!instance->ports[0].binds_to_model)
        saved->state.channels = (ax_names){0};
    return AX_OK;
}

static ax_saved_input save_inlet(const ax_inlet *inlet)
{
    ax_saved_input saved = {
        .layout = inlet->layout,
        .has_next_offset = inlet->clock.has_next_offset,
        .next_offset = inlet->clock.next_offset,
        .last_offset = inlet->clock.last_offset,
        .reset_run = inlet->clock.reset_run,
        .stall_run = inlet->clock.stall_run,
    };
    if (inlet->held)
        saved.held = (ax_tensor){AX_F64, 1, {ax_held_count(inlet->layout)}, inlet->held};
    return saved;
}

static ax_status save_chain(const ax_plan *plan, const ax_chain *chain, ax_arena *arena,
                            ax_saved_chain *saved, ax_error *error)
{
    ax_saved_input *inputs = ax_arena_alloc(arena, chain->inlet_count, sizeof *inputs, error);
    ax_saved_stage *stages = inputs ? ax_arena_alloc(arena, plan->node_count, sizeof *stages, error) : NULL;
    if (!stages)
        return AX_RESOURCE_EXHAUSTED;
    *saved = (ax_saved_chain){.input_count = chain->inlet_count, .inputs = inputs, .stages = stages};
    for (size_t i = 0; i < chain->inlet_count; i++)
        inputs[i] = save_inlet(&chain->inlets[i]);
    for (size_t i = 0; i < plan->node_count; i++) {
        if (chain->instances[i])
            AX_TRY(save_stage(&plan->nodes[i], chain->instances[i], arena, &stages[saved->stage_count++],
                              error));
    }
    return AX_OK;
}

ax_status ax_engine_save(const ax_engine *engine, ax_arena *arena, ax_saved_engine *saved, ax_error *error)
{
    ax_saved_chain *chains = NULL;
    ax_saved_load *loads = NULL;
    *saved = (ax_saved_engine){.pipeline = engine->plan->pipeline, .options = engine->options};
    for (const ax_chain *chain = engine->chains; chain; chain = chain->next) {
        if (!(chains = ax_arena_grow(arena, chains, saved->chain_count, sizeof *chains, error)))
            return AX_RESOURCE_EXHAUSTED;
        AX_TRY(save_chain(engine->plan, chain, arena, &chains[saved->chain_count++], error));
    }
    for (const ax_load *load = engine->loads; load; load = load->next) {
        if (!(loads = ax_arena_grow(arena, loads, saved->load_count, sizeof *loads, error)))
            return AX_RESOURCE_EXHAUSTED;
        loads[saved->load_count++] = (ax_saved_load){load->node, load->key, load->state, load->was_taken};
    }
    saved->chains = chains;
    saved->loads = loads;
    return AX_OK;
}

#define MISMATCH(...) ax_error_set(context->error, AX_DATA_LOSS, "snapshot_mismatch", __VA_ARGS__)

static ax_status restore_inlet(ax_context *context, const ax_saved_input *saved, ax_inlet *inlet)
{
    inlet->layout = ax_layout_retain(saved->layout);
    inlet->clock.has_next_offset = saved->has_next_offset;
    inlet->clock.next_offset = saved->next_offset;
    inlet->clock.last_offset = saved->last_offset;
    inlet->clock.reset_run = saved->reset_run;
    inlet->clock.stall_run = saved->stall_run;
    if (saved->held.dtype == AX_TEXT)
        return AX_OK;
    size_t count = ax_tensor_count(&saved->held);
    if (!saved->layout || saved->held.dtype != AX_F64 || count != ax_held_count(saved->layout))
        return MISMATCH("its held values do not fit their input");
    if (!(inlet->held = ax_budget_alloc(context->host->budget, count, sizeof(double), context->error)))
        return AX_RESOURCE_EXHAUSTED;
    ax_dtype_convert(AX_F64, inlet->held, AX_F64, saved->held.data, count);
    return AX_OK;
}

static ax_status restore_blocks(ax_context *context, const ax_stage_state *state, ax_instance *instance)
{
    if (state->block_count != instance->block_count)
        return MISMATCH("it has %zu blocks of state, not %zu", instance->block_count, state->block_count);
    for (size_t i = 0; i < instance->block_count; i++) {
        ax_block *block = &instance->blocks[i];
        const ax_state_block *saved = state->blocks;
        while (saved < state->blocks + state->block_count && strcmp(saved->name, block->name) != 0)
            saved++;
        if (saved == state->blocks + state->block_count || saved->value.dtype != block->dtype)
            return MISMATCH("its state \"%s\" is missing, or is not %s", block->name,
                            ax_dtype_name(block->dtype));
        AX_TRY(ax_block_fill(context, block, &saved->value));
    }
    return AX_OK;
}

static ax_status restore_progress(ax_context *context, const ax_saved_stage *saved, ax_instance *instance)
{
    const ax_layout *layout = instance->ports[0].seen;
    instance->progress.end_of_input = isfinite(saved->end_of_input) ? saved->end_of_input : 0;
    if (saved->newcomers.dtype == AX_TEXT)
        return AX_OK;
    if (!layout || saved->newcomers.dtype != AX_BOOL || ax_tensor_count(&saved->newcomers) != layout->width)
        return MISMATCH("its new channels do not fit its input");
    bool *newcomers = ax_arena_alloc(&instance->arena, layout->width, sizeof *newcomers, context->error);
    for (size_t i = 0; newcomers && i < layout->width; i++)
        newcomers[i] = ((const uint8_t *)saved->newcomers.data)[i] != 0;
    instance->progress.newcomers = newcomers;
    return newcomers ? AX_OK : AX_RESOURCE_EXHAUSTED;
}

static bool has_same_shape(const ax_layout *a, const ax_layout *b)
{
    bool is_same = a && b && a->dtype == b->dtype && a->form == b->form && a->rank == b->rank;
    for (int dim = 0; is_same && dim < a->rank; dim++)
        is_same = a->dims[dim].length == b->dims[dim].length;
    return is_same;
}

/* `sources` has the layout of each earlier signal. Using those very layouts saves a rebuild, and a reset
 * where a stage of an earlier release gave its output fewer labels. */
static ax_status restore_stage(ax_context *context, const ax_node *node, const ax_saved_stage *saved,
                               const ax_layout **sources, ax_instance **slot)
{
    const ax_processor *processor = node->settings->processor;
    ax_stage_state migrated = saved->state;
    const ax_stage_state *state = &migrated;
    ax_inputs inputs = {
        .forgotten = saved->forgotten_inputs, .chunk_rows = saved->chunk_rows, .model = state};
    if (!state->processor || strcmp(state->processor, processor->name) != 0 ||
        saved->input_count != node->input_count)
        return MISMATCH("it was saved as another processor");
    if (state->state_version > processor->state_version)
        return ax_error_set(context->error, AX_FAILED_PRECONDITION, "snapshot_newer",
                            "a newer release saved its state, as version %" PRIu32
                            "; this one reads version %" PRIu32,
                            state->state_version, processor->state_version);
    if (state->state_version < processor->state_version && (state->state_version == 0 || !processor->migrate))
        return MISMATCH("its state has version %" PRIu32 ", which no release wrote", state->state_version);
    for (unsigned port = 0; port < node->input_count; port++) {
        const ax_layout *source = sources[node->inputs[port]];
        inputs.layouts[port] = has_same_shape(source, saved->inputs[port]) ? source : saved->inputs[port];
    }
    if (!inputs.layouts[0] && !inputs.layouts[1])
        return MISMATCH("it has no input");
    /* Some request had to do as much for this stage, but none may have done so for all. */
    context->work = 0;
    AX_TRY(ax_state_migrate(context, node, &migrated));
    AX_TRY(ax_instance_replace(context, node, &inputs, slot));
    AX_TRY(restore_blocks(context, state, *slot));
    AX_TRY(restore_progress(context, saved, *slot));
    AX_TRY(ax_instance_resume(context, node, NULL, *slot));
    for (unsigned port = 0; port < ax_processor_outputs(processor); port++)
        sources[node->first_output + port] = (*slot)->outputs[port];
    return AX_OK;
}

/* Whether the node would have an instance, given the layouts that reach it. */
static bool is_reached(const ax_node *node, const ax_layout *const *sources)
{
    return sources[node->inputs[0]] || (node->input_count > 1 && sources[node->inputs[1]]);
}

static ax_status restore_chain(ax_context *context, ax_engine *engine, const ax_saved_chain *saved)
{
    const ax_plan *plan = engine->plan;
    ax_chain *chain;
    size_t next = 0;
    const ax_layout **sources =
        ax_arena_zeroed(context->arena, plan->signal_count, sizeof *sources, context->error);
    if (!sources)
        return AX_RESOURCE_EXHAUSTED;
    if (saved->input_count != plan->pipeline.inputs.count)
        return MISMATCH("a stream has %zu inputs, and the pipeline %zu", saved->input_count,
                        plan->pipeline.inputs.count);
    AX_TRY(ax_chain_add(context, plan, &engine->chains, &chain));
    chain->foresight.is_admitted = true;
    for (size_t i = 0; i < saved->input_count; i++) {
        AX_TRY(restore_inlet(context, &saved->inputs[i], &chain->inlets[i]));
        sources[i] = chain->inlets[i].layout;
    }
    for (size_t i = 0; i < plan->node_count; i++) {
        const ax_node *node = &plan->nodes[i];
        bool is_saved = next < saved->stage_count && strcmp(saved->stages[next].name, node->name) == 0;
        if (!is_saved && is_reached(node, sources))
            return MISMATCH("the state of stage %s is missing", node->name);
        if (!is_saved)
            continue;
        ax_saved_stage stage = saved->stages[next++];
        /* Older snapshots lack it, and the input's own end is the nearest that they have. */
        if (!stage.has_end_of_input)
            stage.end_of_input =
                chain->inlets[node->fed_by[0] ? __builtin_ctz(node->fed_by[0]) : 0].clock.next_offset;
        if (restore_stage(context, node, &stage, sources, &chain->instances[i]) != AX_OK)
            return ax_blame_stage(context->error, node->name);
    }
    return next == saved->stage_count
               ? AX_OK
               : MISMATCH("it holds state for \"%.64s\", which is not the pipeline's next stage",
                          saved->stages[next].name);
}

static ax_status restore_load(ax_context *context, ax_engine *engine, const ax_saved_load *saved)
{
    ax_load load = {
        .node = saved->stage, .key = saved->key, .state = saved->state, .was_taken = saved->was_taken};
    size_t index = ax_plan_find_node(engine->plan, saved->stage);
    if (index < engine->plan->node_count) {
        const ax_node *node = &engine->plan->nodes[index];
        /* The first release, whose versions are all 1, did not save a load's. */
        load.state.state_version += load.state.state_version == 0 && node->settings->processor->state_version;
        AX_TRY(ax_state_migrate(context, node, &load.state));
    }
    return ax_loads_add(context, &engine->loads, load);
}

static ax_status restore_contents(ax_context *context, ax_engine *engine, const ax_saved_engine *saved)
{
    if (saved->chain_count > engine->options.max_streams)
        return MISMATCH("it holds %zu streams, which is more than its max_streams", saved->chain_count);
    for (size_t i = 0; i < saved->chain_count; i++)
        AX_TRY(restore_chain(context, engine, &saved->chains[i]));
    for (size_t i = 0; i < saved->load_count; i++)
        AX_TRY(restore_load(context, engine, &saved->loads[i]));
    return AX_OK;
}

/* A pipeline that once ran and now does not is no fault of the request's arguments. */
static ax_status recast_error(ax_error *error)
{
    if (strcmp(error->reason, "unknown_processor") == 0 || strcmp(error->reason, "unknown_setting") == 0)
        ax_error_set(error, AX_FAILED_PRECONDITION, "snapshot_newer", "a newer release saved it: %s",
                     error->message);
    else if (error->code == AX_INVALID_ARGUMENT)
        ax_error_set(error, AX_DATA_LOSS, "snapshot_mismatch", "%s", error->message);
    return ax_error_prefix(error, "the snapshot cannot be restored: ");
}

ax_status ax_engine_restore(const ax_engine_host *host, const ax_saved_engine *saved,
                            ax_transaction *transaction, ax_engine **engine)
{
    /* The new engine is the caller's however their transaction ends, so it is filled in one of its own. */
    ax_transaction own = {.arena = transaction->arena, .error = transaction->error};
    ax_report unused;
    ax_context context = ax_context_start(host, &own, &unused);
    context.is_restoring = context.has_work_margin = true;
    ax_engine *fresh;
    if (ax_engine_new(host, &saved->pipeline, &saved->options, &own, &fresh) != AX_OK)
        return recast_error(context.error);
    if (restore_contents(&context, fresh, saved) != AX_OK) {
        ax_transaction_rollback(&own);
        ax_engine_free(fresh);
        return recast_error(context.error);
    }
    ax_transaction_commit(&own);
    *engine = fresh;
    return AX_OK;
}
