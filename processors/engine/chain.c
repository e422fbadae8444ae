/* Keeps chains, and sweeps chunks and layouts through one. */
#include "engine/chain.h"

#include <string.h>

#include "engine/registry.h"
#include "numerics/kernels/entry.h"

/* One node's turn in a sweep. */
typedef struct {
    ax_job *job;
    ax_engine *engine;
    const ax_sweep *sweep;
    const ax_node *node;
    ax_instance **slot;
    bool is_protected; /* the instance now in the slot */
} visit;

ax_status ax_chain_add(ax_job *job, ax_engine *engine, ax_chain **chain)
{
    size_t inlet_count = engine->plan->pipeline.inputs.count, node_count = engine->plan->node_count;
    size_t size = sizeof(ax_chain) + inlet_count * sizeof(ax_inlet);
    ax_chain *fresh = ax_budget_alloc(engine->host.budget, 1, size, job->error), **link = &engine->chains;
    if (!fresh)
        return AX_RESOURCE_EXHAUSTED;
    memset(fresh, 0, size);
    while (*link)
        link = &(*link)->next;
    AX_TRY(ax_transaction_replace(job->transaction, link, fresh, ax_chain_free));
    if (!(fresh->instances =
              ax_budget_alloc(engine->host.budget, node_count, sizeof(ax_instance *), job->error)))
        return AX_RESOURCE_EXHAUSTED;
    memset(fresh->instances, 0, node_count * sizeof(ax_instance *));
    fresh->instance_count = node_count;
    fresh->inlet_count = inlet_count;
    *chain = fresh;
    return AX_OK;
}

void ax_chain_free(void *chain)
{
    ax_chain *self = chain;
    for (size_t i = 0; i < self->instance_count; i++)
        ax_instance_free(self->instances[i]);
    for (size_t i = 0; i < self->inlet_count; i++) {
        ax_layout_release(self->inlets[i].layout);
        ax_budget_free(self->inlets[i].held);
    }
    ax_budget_free(self->instances);
    ax_budget_free(self);
}

const char *ax_chain_key(const ax_chain *chain)
{
    return chain->inlets[0].layout ? chain->inlets[0].layout->key : "";
}

bool ax_chain_has_key(const ax_chain *chain, const char *key)
{
    return !key || strcmp(ax_chain_key(chain), key) == 0;
}

ax_status ax_engine_require_key(const ax_engine *engine, const char *key, ax_error *error)
{
    for (const ax_chain *chain = engine->chains; chain; chain = chain->next) {
        if (ax_chain_has_key(chain, key))
            return AX_OK;
    }
    return key ? ax_error_set(error, AX_INVALID_ARGUMENT, "unknown_key",
                              "the session holds no stream with the key \"%.100s\"", key)
               : AX_OK;
}

static ax_inputs inputs_of(const ax_instance *instance)
{
    if (!instance)
        return (ax_inputs){0};
    return (ax_inputs){
        {instance->ports[0].given, instance->ports[1].given}, instance->forgotten, instance->chunk_rows};
}

static void expect_chunk(ax_inputs *inputs, unsigned port, const ax_chunk *chunk)
{
    inputs->layouts[port] = chunk->layout;
    inputs->forgotten &= ~(1U << port);
    if (port == 0)
        inputs->chunk_rows = chunk->rows;
}

/* When both of two sources change, the first to do so disagrees with the other's old layout. Refusing it
 * would stall them both for ever, so the other is forgotten until its next chunk. */
static ax_status rebuild_without_other_port(visit *self, ax_inputs inputs, ax_cause cause)
{
    const ax_node *node = self->node;
    const ax_instance *instance = *self->slot;
    ax_error *error = self->job->error;
    unsigned other = (node->fed_by[0] & self->sweep->inputs) != 0;
    if (error->code != AX_INVALID_ARGUMENT || !instance || !instance->ports[0].given ||
        !instance->ports[1].given || !self->sweep->inputs || (node->fed_by[other] & self->sweep->inputs))
        return error->code;
    ax_error conflict = *error;
    inputs.layouts[other] = NULL;
    inputs.forgotten |= 1U << other;
    AX_TRY(ax_rebuild(self->job, node, &inputs, cause, self->slot));
    return ax_job_notice(self->job, "input_forgotten", node->owner,
                         "its %s input is forgotten until it agrees again: %s", other ? "second" : "first",
                         conflict.message);
}

static ax_status prepare(visit *self, const ax_inputs *inputs, ax_cause cause)
{
    const ax_instance *instance = *self->slot;
    if (!inputs->layouts[0] && !inputs->layouts[1])
        return AX_OK;
    if (instance && !cause.ports && instance->settings == self->node->settings &&
        instance->ports[0].given == inputs->layouts[0] && instance->ports[1].given == inputs->layouts[1] &&
        (!instance->length_counts || instance->chunk_rows == inputs->chunk_rows))
        return AX_OK;
    self->is_protected = false;
    if (ax_rebuild(self->job, self->node, inputs, cause, self->slot) != AX_OK)
        AX_TRY(rebuild_without_other_port(self, *inputs, cause));
    return ax_loads_deliver(self->job, self->engine, self->node, *self->slot);
}

static ax_status convert(ax_job *job, ax_message *message, ax_dtype dtype)
{
    const ax_chunk *chunk = &message->emission.chunk;
    size_t count = ax_chunk_elements(chunk);
    void *converted = ax_arena_alloc(job->arena, count, ax_dtype_size(dtype), job->error);
    if (!converted)
        return AX_RESOURCE_EXHAUSTED;
    if (chunk->layout->dtype == AX_I16)
        ax_entry_kernels_for(job->host->simd, dtype)->from_int16(converted, chunk->data, count);
    else
        ax_dtype_convert(dtype, converted, chunk->layout->dtype, chunk->data, count);
    message->converted = converted;
    return AX_OK;
}

static ax_message *skip_empty(ax_message *message)
{
    while (message && message->emission.chunk.rows == 0)
        message = message->next;
    return message;
}

static bool is_followed(const visit *self, unsigned port, const ax_message *message)
{
    if (self->node->input_count == 1)
        return false;
    ax_message *later = port == 0 ? self->sweep->signals[self->node->inputs[1]].first : message->next;
    return skip_empty(later) && skip_empty(self->sweep->signals[self->node->inputs[0]].first);
}

static ax_status run_message(visit *self, unsigned port, ax_message *message)
{
    /* Any stage costs about this much for each element; it spends any more itself. */
    const double element_operations = 4;
    ax_job *job = self->job;
    ax_instance *instance = *self->slot;
    ax_chunk chunk = message->emission.chunk;
    ax_stage stage = ax_stage_begin(job, self->node, instance);
    stage.outputs = &self->sweep->signals[self->node->first_output];
    stage.other_input_follows = is_followed(self, port, message);
    if (self->sweep->message && (self->node->fed_by[0] & self->node->fed_by[1] & self->sweep->inputs))
        stage.source_attrs = self->sweep->message->emission.chunk.attrs;
    if (instance->passes_through)
        return port != 0 || ax_emit_view(&stage, 0, &chunk) ? AX_OK : ax_status_of(&stage);

    AX_TRY(
        ax_job_spend(job, element_operations * (double)ax_size_max(ax_chunk_elements(&chunk), chunk.rows)));
    if (chunk.layout != instance->ports[port].seen) {
        chunk.layout = instance->ports[port].seen;
        if (!message->converted)
            AX_TRY(convert(job, message, chunk.layout->dtype));
        chunk.data = message->converted;
    }
    if (!self->is_protected)
        AX_TRY(ax_instance_protect(job, instance));
    self->is_protected = true;
    AX_TRY(ax_stage_end(&stage, instance->settings->processor->run(&stage, instance->self, port, &chunk)));
    return stage.other_input_follows ? AX_OK : ax_instance_settle(job, instance);
}

/* What the node should be built for: its sources' present layouts or, with `first`, those of their first
 * chunks, which may be older. */
static ax_inputs wanted_inputs(const visit *self, bool first)
{
    ax_inputs inputs = inputs_of(*self->slot);
    for (unsigned port = 0; port < self->node->input_count; port++) {
        const ax_signal *signal = &self->sweep->signals[self->node->inputs[port]];
        const ax_message *message = first ? skip_empty(signal->first) : NULL;
        if (message)
            expect_chunk(&inputs, port, &message->emission.chunk);
        else if (signal->layout && !(inputs.forgotten >> port & 1))
            inputs.layouts[port] = signal->layout;
        else if (self->node->settings->processor->takes[port] == AX_TAKES_TRIGGERS)
            inputs.layouts[port] = ax_layout_of_triggers(); /* known from the start, so that none resets */
    }
    return inputs;
}

static ax_cause cause_for(const ax_sweep *sweep, const ax_node *node)
{
    ax_cause cause = sweep->cause;
    bool is_requested = cause.reason == AX_RESET_REQUESTED && strcmp(sweep->stage, node->owner) == 0;
    for (unsigned port = 0; port < node->input_count; port++) {
        if (is_requested || (cause.reason == AX_RESET_GAP && (node->fed_by[port] & sweep->inputs)))
            cause.ports |= 1U << port;
    }
    return cause;
}

static ax_status visit_node(visit *self)
{
    const ax_node *node = self->node;
    ax_signal *signals = self->sweep->signals;
    ax_inputs inputs = wanted_inputs(self, true);
    AX_TRY(prepare(self, &inputs, cause_for(self->sweep, node)));
    for (unsigned port = 0; port < node->input_count; port++) {
        for (ax_message *each = skip_empty(signals[node->inputs[port]].first); each;
             each = skip_empty(each->next)) {
            inputs = inputs_of(*self->slot);
            expect_chunk(&inputs, port, &each->emission.chunk);
            AX_TRY(prepare(self, &inputs, (ax_cause){0}));
            AX_TRY(run_message(self, port, each));
        }
    }
    inputs = wanted_inputs(self, false);
    AX_TRY(prepare(self, &inputs, (ax_cause){0}));
    for (unsigned port = 0; *self->slot && port < ax_processor_outputs(node->settings->processor); port++)
        signals[node->first_output + port].layout = (*self->slot)->outputs[port];
    return AX_OK;
}

static ax_status visit_nodes(ax_job *job, ax_engine *engine, ax_chain *chain, const ax_sweep *sweep)
{
    const ax_engine_host *host = &engine->host;
    if (host->on_stage)
        host->on_stage(host->on_stage_context, -1);
    for (size_t i = 0; i < engine->plan->node_count; i++) {
        visit each = {job, engine, sweep, &engine->plan->nodes[i], &chain->instances[i]};
        if (visit_node(&each) != AX_OK)
            return ax_blame_stage(job->error, each.node->name);
        if (host->on_stage)
            host->on_stage(host->on_stage_context, each.node->settings->position);
    }
    return AX_OK;
}

ax_status ax_chain_sweep(ax_job *job, ax_engine *engine, ax_chain *chain, ax_sweep *sweep)
{
    if (!(sweep->signals =
              ax_arena_zeroed(job->arena, engine->plan->signal_count, sizeof(ax_signal), job->error)))
        return AX_RESOURCE_EXHAUSTED;
    job->key = ax_chain_key(chain);
    for (size_t i = 0; i < chain->inlet_count; i++) {
        ax_message *message = sweep->inputs >> i & 1 ? sweep->message : NULL;
        sweep->signals[i] = (ax_signal){chain->inlets[i].layout, message, message};
    }
    if (engine->plan->node_count == 0)
        return AX_OK;
    /* So that a dead channel costs no more than a live one, and every thread gives the same bits. */
    unsigned long mode = ax_flush_denormals();
    ax_status status = visit_nodes(job, engine, chain, sweep);
    ax_restore_denormals(mode);
    return status;
}
