/* Sweeps chunks and layouts through a chain. */
#include "engine/run/sweep.h"

#include <string.h>

#include "engine/plan/sharing.h"
#include "numerics/kernels/entry.h"

/* One node's part in a sweep. */
typedef struct {
    ax_context *context;
    const ax_plan *plan;
    ax_load **loads;
    ax_chain *chain;
    const ax_sweep *sweep;
    const size_t *last_readers; /* the plan's, but a tapped signal lasts as an output does */
    const ax_node *node;
    ax_instance **slot;
} visit;

/* The next chunk of each input, or NULL. Two inputs' chunks are taken in pairs, since those at the same
 * place often belong together, as two spectra of one epoch do. */
typedef struct {
    ax_message *messages[AX_MAX_PORTS];
} chunk_pair;

static ax_signal *input_of(const visit *self, unsigned port)
{
    return &self->sweep->signals[self->node->inputs[port]];
}

static ax_signal *outputs_of(const visit *self)
{
    return &self->sweep->signals[self->node->first_output];
}

static unsigned output_count(const visit *self)
{
    return ax_processor_outputs(self->node->settings->processor);
}

/* When both of two sources change, the first to do so disagrees with the other's old layout. Refusing it
 * would stall them both for ever, so the other is forgotten until its next chunk. */
static ax_status rebuild_without_other_port(visit *self, ax_inputs inputs, const ax_causes *causes,
                                            ax_outcome *outcome)
{
    const ax_node *node = self->node;
    const ax_instance *instance = *self->slot;
    ax_error *error = self->context->error;
    unsigned other = (node->fed_by[0] & self->sweep->inputs) != 0;
    if (error->code != AX_INVALID_ARGUMENT || !instance || !instance->ports[0].given ||
        !instance->ports[1].given || !self->sweep->inputs || (node->fed_by[other] & self->sweep->inputs) ||
        instance->first_calibration)
        return error->code;
    /* If no layout has changed, an update that came with the chunk is at fault. */
    if (inputs.layouts[!other] == instance->ports[!other].given && instance->settings != node->settings)
        return error->code;

    ax_error conflict = *error;
    inputs.layouts[other] = NULL;
    inputs.forgotten |= 1U << other;
    AX_TRY(ax_rebuild(self->context, node, inputs, causes, self->slot, outcome));
    return ax_report_notice(self->context, "input_forgotten", node->owner,
                            "its %s input is forgotten until it agrees again: %s", other ? "second" : "first",
                            conflict.message);
}

/* Such an output would jam its session when it came, which may be long after. */
static ax_status refuse_oversized_rows(const visit *self)
{
    size_t most = self->context->host->max_output_bytes;
    for (unsigned port = 0; most && port < output_count(self); port++) {
        const ax_layout *layout = (*self->slot)->outputs[port];
        size_t bytes = layout && layout->form == AX_FORM_DENSE
                           ? ax_size_multiply(layout->width, ax_dtype_size(layout->dtype))
                           : 0;
        if (bytes > most && self->plan->last_readers[self->node->first_output + port] == AX_ALL_STEPS)
            return ax_error_set(self->context->error, AX_RESOURCE_EXHAUSTED, "message_too_large",
                                "one row of its output, %s, has %zu bytes, and a reply may have %zu "
                                "(--max-message-bytes)",
                                ax_layout_summarise(layout).text, bytes, most);
    }
    return AX_OK;
}

static ax_status rebuild(visit *self, const ax_inputs *inputs, const ax_causes *causes)
{
    ax_context *context = self->context;
    ax_instance *donor = *self->slot;
    ax_outcome outcome;
    if (donor)
        AX_TRY(ax_instance_settle(context, donor));
    if (ax_rebuild(context, self->node, *inputs, causes, self->slot, &outcome) != AX_OK)
        AX_TRY(*self->slot == donor ? rebuild_without_other_port(self, *inputs, causes, &outcome)
                                    : context->error->code);
    for (unsigned port = 0; port < output_count(self); port++) {
        if (outcome.lineage[port].reason != AX_RESET_NONE)
            AX_TRY(ax_signal_note(context, &outputs_of(self)[port], outcome.lineage[port]));
    }
    AX_TRY(ax_loads_deliver(context, self->loads, self->node, donor, &outcome, self->slot));
    return refuse_oversized_rows(self);
}

/* An instance that only starts afresh is as large as the one that goes at the commit, so it may use the
 * overdrafts. It and any that a chunk calls for may use the room that was foreseen for them. */
static ax_status rebuild_on_credit(visit *self, const ax_inputs *inputs, const ax_causes *causes,
                                   bool starts_afresh)
{
    ax_budget *budget = self->context->host->budget;
    if (!budget)
        return rebuild(self, inputs, causes);
    budget->has_ample_credit = starts_afresh;
    budget->may_draw = starts_afresh || self->sweep->message;
    ax_status status = rebuild(self, inputs, causes);
    budget->has_ample_credit = budget->may_draw = false;
    return status;
}

/* Whether the instance can take these chunks as it is. */
static bool is_ready_for(const ax_instance *instance, chunk_pair pair)
{
    for (unsigned port = 0; port < AX_MAX_PORTS; port++) {
        const ax_message *message = pair.messages[port];
        if (message && (message->lineage || message->emission.chunk.layout != instance->ports[port].given))
            return false;
    }
    return !instance->length_counts || !pair.messages[0] ||
           pair.messages[0]->emission.chunk.rows == instance->chunk_rows;
}

static unsigned ports_to_reset(const ax_sweep *sweep, const ax_node *node)
{
    bool is_requested = sweep->cause.reason == AX_RESET_REQUESTED &&
                        (!sweep->stage || strcmp(sweep->stage, node->owner) == 0);
    unsigned ports = 0;
    for (unsigned port = 0; port < node->input_count; port++) {
        if (is_requested || (sweep->cause.reason == AX_RESET_GAP && (node->fed_by[port] & sweep->inputs)))
            ports |= 1U << port;
    }
    return ports;
}

/* Rebuilds the node, if need be, for a pair of chunks, and on the `idle` ports for what their sources are
 * now. `is_first` brings in the sweep's own cause. */
static ax_status prepare(visit *self, chunk_pair pair, unsigned idle, bool is_first)
{
    const ax_instance *instance = *self->slot;
    ax_inputs inputs = ax_instance_inputs(instance);
    const ax_cause *lineage[AX_MAX_PORTS] = {0};
    for (unsigned port = 0; port < self->node->input_count; port++) {
        const ax_message *message = pair.messages[port];
        const ax_signal *signal = input_of(self, port);
        if (message) {
            inputs.layouts[port] = message->emission.chunk.layout;
            inputs.forgotten &= ~(1U << port);
            inputs.chunk_rows = port == 0 ? message->emission.chunk.rows : inputs.chunk_rows;
            lineage[port] = message->lineage;
        } else if (idle >> port & 1) {
            if (signal->layout && !(inputs.forgotten >> port & 1))
                inputs.layouts[port] = signal->layout;
            else if (self->node->settings->processor->takes[port] == AX_TAKES_TRIGGERS)
                inputs.layouts[port] =
                    ax_layout_of_triggers(); /* known from the start, so that none resets */
            lineage[port] = signal->lineage;
        }
    }
    unsigned ports = is_first ? ports_to_reset(self->sweep, self->node) : 0;
    bool is_current = instance && instance->settings == self->node->settings &&
                      instance->ports[0].given == inputs.layouts[0] &&
                      instance->ports[1].given == inputs.layouts[1] &&
                      (!instance->length_counts || instance->chunk_rows == inputs.chunk_rows);
    if ((is_current && !ports && !lineage[0] && !lineage[1]) || (!inputs.layouts[0] && !inputs.layouts[1]))
        return AX_OK;
    ax_causes causes = {is_first ? self->sweep->cause : (ax_cause){0}, ports};
    for (unsigned port = 0; port < AX_MAX_PORTS; port++)
        causes.lineage[port] = lineage[port] ? *lineage[port] : (ax_cause){0};
    AX_TRY(ax_transaction_save(self->context->transaction, &self->chain->foresight,
                               sizeof self->chain->foresight));
    self->chain->foresight.is_current = false;
    self->chain->foresight.is_admitted &= is_current;
    return rebuild_on_credit(self, &inputs, &causes, is_current);
}

typedef struct {
    ax_simd simd;
    ax_dtype to, from;
    char *out;
    const char *in;
} dtype_conversion;

static void convert_elements(const void *job, size_t first, size_t end, void *scratch)
{
    (void)scratch;
    const dtype_conversion *self = job;
    char *out = self->out + first * ax_dtype_size(self->to);
    const char *in = self->in + first * ax_dtype_size(self->from);
    if (self->from == AX_I16)
        ax_entry_kernels_for(self->simd, self->to)->from_int16(out, in, end - first);
    else
        ax_dtype_convert(self->to, out, self->from, in, end - first);
}

static ax_status convert(visit *self, unsigned port, ax_message *message, ax_dtype dtype)
{
    ax_context *context = self->context;
    const ax_chunk *chunk = &message->emission.chunk;
    size_t count = ax_chunk_elements(chunk);
    void *converted = ax_buffers_take(&context->buffers, count, ax_dtype_size(dtype), context->error);
    if (!converted)
        return AX_RESOURCE_EXHAUSTED;
    dtype_conversion job = {context->host->simd, dtype, chunk->layout->dtype, converted, chunk->data};
    ax_share_work(context, convert_elements, &job, ax_pass_over(count));
    ax_buffers_keep(&context->buffers, converted, self->plan->last_readers[self->node->inputs[port]]);
    message->converted = converted;
    return AX_OK;
}

/* The chunk as the processor is to see it. */
static ax_status present(visit *self, unsigned port, ax_message *message, ax_chunk *chunk)
{
    const ax_port *input = &(*self->slot)->ports[port];
    if (chunk->layout->dtype == AX_I16 && (*self->slot)->accepts_int16 && !input->binding &&
        !(*self->slot)->progress.newcomers)
        return AX_OK;
    if (chunk->layout->dtype != input->seen->dtype) {
        if (!message->converted)
            AX_TRY(convert(self, port, message, input->seen->dtype));
        chunk->data = message->converted;
    }
    chunk->layout = input->seen;
    return input->binding ? ax_port_gather(self->context, input, chunk) : AX_OK;
}

/* A call of `run`, `finish` or `fit`, and where each output stood before it. */
typedef struct {
    ax_run_handle run;
    ax_message *since[AX_MAX_PORTS];
} callback;

static ax_stage *begin_callback(const visit *self, callback *call)
{
    ax_signal *outputs = outputs_of(self);
    call->run = (ax_run_handle){
        {ax_stage_begin(self->context, self->node->owner, self->node->input_count), *self->slot}, outputs};
    for (unsigned port = 0; port < output_count(self); port++)
        call->since[port] = outputs[port].last;
    return &call->run.handle.stage;
}

static ax_status end_callback(const visit *self, callback *call, ax_status status, const ax_chunk *in)
{
    AX_TRY(ax_stage_end(&call->run.handle.stage, status));
    for (unsigned port = 0; port < output_count(self); port++)
        ax_signal_settle(self->context, &call->run.outputs[port], call->since[port], in,
                         self->last_readers[self->node->first_output + port]);
    return call->run.other_input_follows ? AX_OK : ax_instance_settle(self->context, *self->slot);
}

static size_t rows_to_come(const ax_message *message)
{
    size_t rows = 0;
    for (; message; message = message->next)
        rows += message->emission.chunk.rows;
    return rows;
}

static ax_status start_newcomers(ax_context *context, const ax_instance *instance, const ax_chunk *chunk)
{
    for (ax_block *block = instance->blocks; block < instance->blocks + instance->block_count; block++) {
        if (block->history && block->shape.starts_as_first_row && ax_block_port(block) == 0)
            AX_TRY(ax_block_start_as_row(context, block, instance->progress.newcomers, chunk));
    }
    return AX_OK;
}

static ax_status run_message(visit *self, unsigned port, ax_message *message, bool other_input_follows)
{
    const ax_sweep *sweep = self->sweep;
    ax_instance *instance = *self->slot;
    ax_chunk chunk = message->emission.chunk;
    callback call;
    ax_stage *stage = begin_callback(self, &call);
    if (instance->passes_through)
        return end_callback(
            self, &call, port != 0 || ax_emit_view(stage, 0, &chunk) ? AX_OK : ax_status_of(stage), &chunk);
    call.run.other_input_follows = other_input_follows;
    if (sweep->message && (self->node->fed_by[0] & self->node->fed_by[1] & sweep->inputs))
        call.run.source_attrs = sweep->message->emission.chunk.attrs;
    AX_TRY(ax_spend_work(self->context, ax_instance_row_work(instance, port, chunk.rows)));
    if (chunk.layout != instance->ports[port].seen)
        AX_TRY(present(self, port, message, &chunk));
    if (!instance->progress.is_protected)
        AX_TRY(ax_instance_protect(self->context, instance, rows_to_come(message)));
    if (port == 0 && instance->progress.newcomers)
        AX_TRY(start_newcomers(self->context, instance, &chunk));
    ax_status status = instance->settings->processor->run(stage, instance->self, port, &chunk);
    if (port == 0 && instance->block_count) {
        instance->progress.newcomers = NULL;
        instance->progress.end_of_input = chunk.offset + (double)chunk.rows * ax_layout_gain(chunk.layout);
    }
    return end_callback(self, &call, status, &message->emission.chunk);
}

static ax_status run_pairs(visit *self, chunk_pair pair)
{
    bool has_both = pair.messages[0] && pair.messages[1];
    while (pair.messages[0] || pair.messages[1]) {
        chunk_pair next = {{pair.messages[0] ? pair.messages[0]->next : NULL,
                            pair.messages[1] ? pair.messages[1]->next : NULL}};
        bool has_next = next.messages[0] || next.messages[1];
        bool goes_on = has_next && is_ready_for(*self->slot, next);
        if (pair.messages[0])
            AX_TRY(run_message(self, 0, pair.messages[0], has_both && (goes_on || pair.messages[1])));
        if (pair.messages[1])
            AX_TRY(run_message(self, 1, pair.messages[1], has_both && goes_on));
        if (has_next && !goes_on)
            AX_TRY(prepare(self, next, 0, false));
        pair = next;
    }
    return AX_OK;
}

static ax_status finish_or_fit(visit *self)
{
    const ax_processor *processor = self->node->settings->processor;
    ax_instance *instance = *self->slot;
    bool fits = self->sweep->fitted == self->node;
    if (!fits && (!processor->finish || !instance->is_configured || instance->passes_through))
        return AX_OK;
    callback call;
    AX_TRY(ax_instance_protect(self->context, instance, 0));
    ax_stage *stage = begin_callback(self, &call);
    ax_status status = fits ? processor->fit(stage, instance->self, self->sweep->fit)
                            : processor->finish(stage, instance->self);
    return end_callback(self, &call, status, &(ax_chunk){0});
}

static ax_status visit_node(visit *self)
{
    chunk_pair first = {0};
    unsigned busy = 0, changed = 0;
    for (unsigned port = 0; port < self->node->input_count; port++) {
        const ax_signal *signal = input_of(self, port);
        first.messages[port] = signal->first;
        busy |= signal->first ? 1U << port : 0;
        /* Its source may have changed after its last chunk. */
        if (signal->first && (signal->lineage || signal->layout != signal->last->emission.chunk.layout))
            changed |= 1U << port;
    }
    AX_TRY(prepare(self, first, ~busy, true));
    AX_TRY(run_pairs(self, first));
    if (changed)
        AX_TRY(prepare(self, (chunk_pair){0}, changed, false));
    if (!*self->slot)
        return AX_OK;
    if (self->sweep->finishes || self->sweep->fitted == self->node)
        AX_TRY(finish_or_fit(self));
    for (unsigned port = 0; port < output_count(self); port++)
        outputs_of(self)[port].layout = (*self->slot)->outputs[port];
    return AX_OK;
}

static ax_status visit_nodes(visit each)
{
    ax_context *context = each.context;
    const ax_engine_host *host = context->host;
    if (host->on_stage)
        host->on_stage(host->on_stage_context, NULL);
    ax_buffers_restart(&context->buffers);
    for (size_t i = 0; i < each.plan->node_count; i++) {
        each.node = &each.plan->nodes[i];
        each.slot = &each.chain->instances[i];
        if (visit_node(&each) != AX_OK)
            return ax_blame_stage(context->error, each.node->name);
        ax_buffers_end_step(&context->buffers);
        if (host->on_stage)
            host->on_stage(
                host->on_stage_context,
                &(ax_stage_run){each.node->settings->position, each.node->stage, outputs_of(&each)->layout});
    }
    return AX_OK;
}

static const size_t *last_readers_with_taps(const ax_context *context, const ax_plan *plan)
{
    ax_names taps = context->host->taps;
    if (taps.count == 0)
        return plan->last_readers;
    size_t *readers = ax_arena_copy(context->arena, plan->last_readers, plan->signal_count, sizeof *readers,
                                    context->error);
    for (size_t i = 0; readers && i < taps.count; i++)
        readers[ax_plan_signal(plan, taps.items[i])] = AX_ALL_STEPS;
    return readers;
}

ax_status ax_sweep_chain(ax_context *context, const ax_plan *plan, ax_load **loads, ax_chain *chain,
                         ax_sweep *sweep)
{
    if (!(sweep->signals =
              ax_arena_zeroed(context->arena, plan->signal_count, sizeof(ax_signal), context->error)))
        return AX_RESOURCE_EXHAUSTED;
    context->key = ax_chain_key(chain);
    for (size_t i = 0; i < chain->inlet_count; i++) {
        bool has_rows = (sweep->inputs >> i & 1) && sweep->message && sweep->message->emission.chunk.rows;
        ax_message *message = has_rows ? sweep->message : NULL;
        sweep->signals[i] = (ax_signal){chain->inlets[i].layout, message, message};
    }
    if (plan->node_count == 0)
        return AX_OK;
    const size_t *last_readers = last_readers_with_taps(context, plan);
    if (!last_readers)
        return AX_RESOURCE_EXHAUSTED;
    /* So that a dead channel costs no more than a live one, and every thread gives the same bits. */
    unsigned long mode = ax_flush_denormals();
    ax_status status = visit_nodes((visit){context, plan, loads, chain, sweep, last_readers});
    ax_restore_denormals(mode);
    return status;
}
