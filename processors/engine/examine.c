/* Configures a pipeline for given layouts, and reports what each stage makes of them. */
#include "engine/core.h"
#include "engine/engine.h"

static void free_engine(void *engine)
{
    ax_engine_free(engine);
}

static ax_status describe_settings(ax_context *context, ax_map values, ax_map *described)
{
    ax_named_value *entries =
        ax_arena_copy(context->arena, values.entries, values.count, sizeof *entries, context->error);
    if (!entries)
        return AX_RESOURCE_EXHAUSTED;
    for (ax_named_value *entry = entries; entry < entries + values.count; entry++) {
        if (entry->value.kind != AX_VALUE_TENSOR)
            continue;
        ax_tensor *hollow =
            ax_arena_copy(context->arena, entry->value.tensor, 1, sizeof *hollow, context->error);
        if (!hollow)
            return AX_RESOURCE_EXHAUSTED;
        hollow->data = NULL;
        entry->value.tensor = hollow;
    }
    *described = (ax_map){values.count, entries};
    return AX_OK;
}

static ax_status describe_node(ax_context *context, const ax_node *node, const ax_instance *instance,
                               ax_stage_report *report)
{
    *report = (ax_stage_report){.name = node->name, .processor = node->settings->processor->name};
    if (instance) {
        while (report->output_count < AX_MAX_PORTS && instance->outputs[report->output_count])
            report->output_count++;
        report->outputs = instance->outputs;
        report->facts = instance->facts;
        report->delay = instance->delay;
        report->chunk_sensitive = instance->chunk_sensitive;
        ax_value memory = {AX_VALUE_INTEGER, .integer = (int64_t)ax_instance_size(instance)};
        AX_TRY(ax_map_set(context->arena, &report->facts, "memory", memory, context->error));
    }
    return describe_settings(context, node->settings->values, &report->settings);
}

static ax_status describe(ax_context *context, const ax_plan *plan, const ax_chain *chain,
                          const ax_signal *signals, ax_check_report *report)
{
    size_t output_count = plan->pipeline.output_count;
    ax_stage_report *stages =
        ax_arena_alloc(context->arena, plan->node_count, sizeof *stages, context->error);
    ax_named_layout *outputs =
        stages ? ax_arena_alloc(context->arena, output_count, sizeof *outputs, context->error) : NULL;
    if (!outputs)
        return AX_RESOURCE_EXHAUSTED;
    for (size_t i = 0; i < plan->node_count; i++)
        AX_TRY(describe_node(context, &plan->nodes[i], chain->instances[i], &stages[i]));
    for (size_t i = 0; i < output_count; i++)
        outputs[i] =
            (ax_named_layout){plan->pipeline.outputs[i].name, signals[plan->output_signals[i]].layout};
    *report = (ax_check_report){plan->node_count,
                                stages,
                                plan->pipeline.inputs,
                                output_count,
                                outputs,
                                context->report->notice_count,
                                context->report->notices};
    return AX_OK;
}

static bool waits_for_length(const ax_chain *chain)
{
    for (size_t i = 0; i < chain->instance_count; i++) {
        if (chain->instances[i] && !chain->instances[i]->is_configured)
            return true;
    }
    return false;
}

/* The length that reaches a stage depends on all the stages before it, so a chunk of zeros finds it out. */
static ax_status sweep_zeros(ax_context *context, ax_engine *engine, ax_chain *chain,
                             const ax_named_layout *input, ax_sweep *sweep)
{
    size_t index;
    AX_TRY(ax_plan_find_input(engine->plan, input->name, &index, context->error));
    ax_message message = {.emission.chunk = {chain->inlets[index].layout,
                                             input->layout->chunk_dim == AX_NO_DIM ? 1 : input->rows}};
    ax_chunk *chunk = &message.emission.chunk;
    AX_TRY(ax_spend_work(context, (double)ax_chunk_bytes(chunk)));
    if (!(chunk->data = ax_arena_zeroed(context->arena, ax_chunk_bytes(chunk), 1, context->error)))
        return AX_RESOURCE_EXHAUSTED;
    *sweep = (ax_sweep){.message = &message, .inputs = 1U << index};
    ax_status status = ax_engine_sweep(context, engine, chain, sweep);
    sweep->message = NULL;
    return status;
}

static ax_status examine(ax_context *context, ax_engine *engine, const ax_named_layout *inputs,
                         size_t input_count, ax_check_report *report)
{
    ax_chain *chain;
    ax_sweep sweep = {0};
    AX_TRY(ax_chain_add(context, engine->plan, &engine->chains, &chain));
    for (size_t i = 0; i < input_count; i++) {
        size_t index;
        AX_TRY(ax_plan_find_input(engine->plan, inputs[i].name, &index, context->error));
        if (chain->inlets[index].layout)
            return ax_error_set(context->error, AX_INVALID_ARGUMENT, "bad_layout",
                                "the layout of the input %s is given twice",
                                engine->plan->pipeline.inputs.items[index]);
        AX_TRY(ax_replace_layout(context, &chain->inlets[index].layout, ax_layout_retain(inputs[i].layout)));
    }
    AX_TRY(ax_engine_sweep(context, engine, chain, &sweep));
    for (size_t i = 0; i < input_count && waits_for_length(chain); i++) {
        if (inputs[i].layout && inputs[i].layout->form != AX_FORM_TRIGGER)
            AX_TRY(sweep_zeros(context, engine, chain, &inputs[i], &sweep));
    }
    return describe(context, engine->plan, chain, sweep.signals, report);
}

ax_status ax_engine_check(const ax_engine_host *host, const ax_pipeline *pipeline,
                          const ax_named_layout *inputs, size_t input_count, ax_transaction *transaction,
                          ax_check_report *report)
{
    ax_report notes;
    ax_context context = ax_context_start(host, transaction, &notes);
    ax_engine *engine;
    context.keeps_facts = true;
    AX_TRY(ax_engine_new(host, pipeline, &(ax_session_options){0}, transaction, &engine));
    /* The report points into the engine, which must therefore go last whichever way the transaction ends. */
    AX_TRY(ax_transaction_on_rollback(transaction, free_engine, engine));
    AX_TRY(examine(&context, engine, inputs, input_count, report));
    return ax_transaction_on_commit(transaction, free_engine, engine);
}
