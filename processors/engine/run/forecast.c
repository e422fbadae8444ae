/* Follows the longest chunk that each signal can carry through the plan, and counts the buffers and the work
 * that a sweep would take for it. A stage that waits to learn the length of its chunks is built in a
 * rehearsal, with those behind it. */
#include "engine/run/forecast.h"

#include <math.h>

#include "engine/run/rehearsal.h"

/* The most that a signal carries in one request. */
typedef struct {
    const ax_layout *layout; /* NULL while unknown */
    size_t rows;
    size_t sure_rows; /* that it will carry, if the pipeline's inputs keep in step */
    bool is_steady;   /* it carries about that much in every request, as it did in this one */
    bool may_reshape; /* its layout follows the length of chunks that are not steady */
} load;

/* Stands for a buffer of engine/plan/buffers.h. */
typedef struct {
    size_t bytes, last_step;
} loan;

typedef struct {
    ax_context *context;
    const ax_plan *plan;
    const ax_sweep *sweep;
    bool is_admitted, resets_at_gaps;
    ax_rehearsal *rehearsal; /* NULL to follow the stages as they are */
    bool rounds_down;        /* a number of rows that is not whole, and so varies */
    bool has_rounded;
    load *loads; /* for each signal */
    loan *loans;
    size_t loan_count, step;
    ax_forecast total;
    double work[AX_MAX_INPUTS]; /* of the costliest request to each input of the pipeline */
    size_t reshaping_bytes;     /* of the stages whose outputs may reshape; not in the total */
    bool has_guessed; /* some stage so far is not steady, so this request is no proof that later ones fit */
} forecaster;

static size_t bytes_as(load each, ax_dtype dtype)
{
    return ax_size_multiply(ax_size_multiply(each.rows, each.layout->width), ax_dtype_size(dtype));
}

static size_t bytes_of(load each)
{
    return each.layout && each.layout->form != AX_FORM_TRIGGER ? bytes_as(each, each.layout->dtype) : 0;
}

/* Counts memory that lasts until the request ends. */
static void take(forecaster *self, size_t bytes)
{
    self->total.working_bytes = ax_size_add(self->total.working_bytes, bytes);
}

static ax_status borrow(forecaster *self, size_t bytes, size_t last_step)
{
    for (size_t i = self->loan_count; i-- > 0;) {
        if (self->loans[i].last_step < self->step && ax_buffer_suits(self->loans[i].bytes, bytes)) {
            self->loans[i].last_step = last_step;
            return AX_OK;
        }
    }
    if (bytes == 0)
        return AX_OK;
    ax_context *context = self->context;
    if (!(self->loans =
              ax_arena_grow(context->arena, self->loans, self->loan_count, sizeof(loan), context->error)))
        return AX_RESOURCE_EXHAUSTED;
    self->loans[self->loan_count++] = (loan){bytes, last_step};
    take(self, bytes);
    return AX_OK;
}

static double seconds_of(load each)
{
    return each.layout ? (double)each.rows * ax_layout_gain(each.layout) : 0;
}

/* At least 1. */
static size_t whole_rows(forecaster *self, double rows)
{
    rows = fmin(fmax(ax_snap_count(rows), 1), 0x1p62);
    self->has_rounded |= rows != floor(rows);
    return (size_t)(self->rounds_down ? floor(rows) : ceil(rows));
}

/* The rows of `out` that keep pace with an input. */
static size_t paced_rows(forecaster *self, load in, const ax_layout *out)
{
    double seconds = seconds_of(in), gain = ax_layout_gain(out);
    if (seconds > 0 && gain > 0)
        return whole_rows(self, seconds / gain);
    return seconds > 0 || out->chunk_dim == AX_NO_DIM ? 1 : in.rows;
}

static size_t whole_blocks(size_t rows, size_t block)
{
    return ax_size_multiply((rows - 1) / block + 1, block);
}

/* The rows of an output that an input is sure to bring. Without a rate to go by, no more than have just come.
 */
static size_t sure_paced_rows(forecaster *self, load in, const ax_layout *out, const ax_signal *given)
{
    if (!in.layout || !in.sure_rows)
        return 1;
    if (seconds_of(in) > 0)
        return paced_rows(self, (load){in.layout, in.sure_rows}, out);
    return given->first ? ax_size_min(in.sure_rows, given->first->emission.chunk.rows) : 1;
}

static load output_load(forecaster *self, const ax_node *node, const ax_instance *instance, unsigned output)
{
    const ax_signal *given = &self->sweep->signals[node->first_output + output];
    load out = {instance->outputs[output], 1, 1};
    out.is_steady = given->first && instance->needs.block_rows <= 1;
    bool is_triggered = node->settings->processor->takes[1] == AX_TAKES_TRIGGERS;
    unsigned sources = 0;
    size_t fewest = SIZE_MAX;
    for (unsigned port = 0; out.layout && !is_triggered && port < node->input_count; port++) {
        load in = self->loads[node->inputs[port]];
        if (!(instance->excluded_ports[output] >> port & 1)) {
            sources |= node->fed_by[port];
            out.rows = ax_size_max(out.rows, in.layout ? paced_rows(self, in, out.layout) : 1);
            size_t sure = sure_paced_rows(self, in, out.layout, given);
            out.sure_rows = ax_size_max(out.sure_rows, sure);
            fewest = ax_size_min(fewest, sure);
        }
        out.is_steady &= in.is_steady && seconds_of(in) >= ax_layout_gain(out.layout) * (1 - 1e-6);
    }
    out.is_steady &= !is_triggered;
    size_t block = whole_rows(self, instance->needs.block_rows);
    out.rows = whole_blocks(out.rows, block);
    /* The rows of two sources may be paired as the shorter chunks come. */
    out.sure_rows = whole_blocks(sources & (sources - 1) ? fewest : out.sure_rows, block);
    return out;
}

/* Rows that do not fit a history's buffer spill, and other state is copied so that it can be undone. */
static ax_status count_state(forecaster *self, const ax_node *node, const ax_instance *instance)
{
    for (const ax_block *block = instance->blocks; block < instance->blocks + instance->block_count;
         block++) {
        const ax_history *history = block->history;
        size_t rows = self->loads[node->inputs[ax_block_port(block)]].rows;
        if (!history) {
            take(self, block->count * ax_dtype_size(block->dtype));
            continue;
        }
        /* A queue that grows on demand is mostly empty. */
        size_t kept = history->buffer_rows < history->capacity ? 0 : history->capacity;
        if (rows <= history->buffer_rows - kept)
            continue;
        AX_TRY(borrow(self, ax_size_multiply(ax_size_add(kept, rows), history->row_bytes), self->step));
        take(self, kept * history->row_bytes);
    }
    return AX_OK;
}

/* The host can measure the scratch of a steady stage. Any other is taken to need a copy of its largest chunk.
 */
static ax_status count_node(forecaster *self, const ax_node *node, const ax_instance *instance)
{
    const size_t *last_readers = self->plan->last_readers;
    const ax_needs *needs = &instance->needs;
    size_t largest = 0;
    bool is_steady = true;
    for (unsigned port = 0; port < node->input_count; port++) {
        load in = self->loads[node->inputs[port]];
        const ax_port *input = &instance->ports[port];
        if (!bytes_of(in) || !input->seen)
            continue;
        size_t bytes = bytes_as(in, input->seen->dtype);
        if (input->seen->dtype != in.layout->dtype && !instance->accepts_int16)
            AX_TRY(borrow(self, bytes, last_readers[node->inputs[port]]));
        if (input->binding)
            AX_TRY(borrow(self, bytes, self->step));
        largest = ax_size_max(largest, bytes);
    }
    AX_TRY(count_state(self, node, instance));
    for (unsigned output = 0; output < ax_processor_outputs(node->settings->processor); output++) {
        size_t signal = node->first_output + output;
        size_t bytes = needs->emits_views ? 0 : bytes_of(self->loads[signal]);
        AX_TRY(borrow(self, bytes, last_readers[signal]));
        largest = ax_size_max(largest, bytes);
        is_steady &= self->loads[signal].is_steady;
    }
    size_t rows = self->loads[node->inputs[0]].rows;
    AX_TRY(borrow(self,
                  ax_size_add(needs->scratch_bytes, ax_size_multiply(rows, needs->scratch_bytes_per_row)),
                  self->step));
    self->has_guessed |= !is_steady;
    return is_steady ? AX_OK : borrow(self, largest, self->step);
}

static double work_on(const ax_instance *instance, unsigned port, size_t rows)
{
    const ax_needs *needs = &instance->needs;
    double work = ax_instance_row_work(instance, port, rows);
    for (size_t i = 0; port == 0 && i < needs->work_count; i++) {
        double times = (double)rows / needs->work[i].rows;
        work += needs->work[i].operations * fmax(ceil(ax_snap_count(times)), 1);
    }
    return work;
}

/* Rows that wait for a block on the other input are worked on when that comes. */
static size_t worked_rows(const forecaster *self, const ax_node *node, unsigned port)
{
    load in = self->loads[node->inputs[port]], out = self->loads[node->first_output];
    bool is_paired = node->input_count > 1 && seconds_of(in) > 0 && seconds_of(out) > 0 &&
                     ax_layout_gain(in.layout) == ax_layout_gain(out.layout);
    return is_paired && port == 0 ? ax_size_max(in.sure_rows, out.sure_rows) : in.sure_rows;
}

static ax_status check_work(forecaster *self, const ax_node *node, const ax_instance *instance)
{
    double limit = self->context->host->max_work, most = 0;
    for (unsigned port = 0; port < node->input_count; port++) {
        size_t rows = worked_rows(self, node, port);
        if (!rows || !instance->ports[port].given || !instance->is_configured || instance->passes_through)
            continue;
        double work = work_on(instance, port, rows);
        for (unsigned input = 0; input < AX_MAX_INPUTS; input++) {
            if (node->fed_by[port] >> input & 1) {
                self->work[input] += work;
                most = fmax(most, self->work[input]);
            }
        }
    }
    /* A rehearsal has spent what it takes to build the stages so far, which falls in the same request. */
    most += self->rehearsal ? self->rehearsal->context.work : 0;
    if (limit == 0 || most <= limit)
        return AX_OK;
    return ax_error_set(self->context->error, AX_RESOURCE_EXHAUSTED, "work_limit",
                        "a later chunk of this length will need at least %.3g operations, and the work limit "
                        "is %.3g; send shorter chunks, use lighter settings, or raise --max-work",
                        most, limit);
}

static ax_status check_memory(const forecaster *self, const ax_node *node)
{
    const ax_engine_host *host = self->context->host;
    for (unsigned output = 0; output < ax_processor_outputs(node->settings->processor); output++) {
        size_t signal = node->first_output + output;
        load out = self->loads[signal];
        out.rows = out.sure_rows;
        if (host->max_output_bytes && bytes_of(out) > host->max_output_bytes &&
            out.layout->form == AX_FORM_DENSE && self->plan->last_readers[signal] == AX_ALL_STEPS &&
            !self->sweep->signals[signal].first)
            return ax_error_set(
                self->context->error, AX_RESOURCE_EXHAUSTED, "message_too_large",
                "it will give %zu bytes at once, and a reply may have %zu (--max-message-bytes)",
                bytes_of(out), host->max_output_bytes);
    }
    if (self->has_guessed && host->max_working_bytes && self->total.working_bytes > host->max_working_bytes)
        return ax_error_set(self->context->error, AX_RESOURCE_EXHAUSTED, "memory_limit",
                            "later chunks will need %zu bytes of working memory, and may have %zu; raise "
                            "--max-session-memory",
                            self->total.working_bytes, host->max_working_bytes);
    return AX_OK;
}

/* Whether the loads call for another instance than the node has, and for which inputs. */
static bool needs_another(const forecaster *self, const ax_node *node, const ax_instance *instance,
                          ax_inputs *inputs)
{
    load first = self->loads[node->inputs[0]];
    *inputs = ax_instance_inputs(instance);
    inputs->chunk_rows = first.rows;
    bool differs = instance && instance->length_counts && !first.is_steady && first.rows > 0 &&
                   first.rows != instance->chunk_rows;
    for (unsigned port = 0; port < node->input_count; port++) {
        load in = self->loads[node->inputs[port]];
        if (in.may_reshape && in.layout && in.layout != inputs->layouts[port]) {
            inputs->layouts[port] = in.layout;
            differs = true;
        }
    }
    return differs;
}

/* An instance stays until the commit, so its successor needs room beside it. */
static void count_successor(forecaster *self, const ax_instance *instance, bool may_reshape)
{
    size_t bytes = ax_size_max(instance->cost.budget_bytes, ax_instance_size(instance));
    *(may_reshape ? &self->reshaping_bytes : &self->total.rebuild_bytes) += bytes;
    take(self, instance->cost.working_bytes);
}

static ax_status follow_node(forecaster *self, const ax_node *node, ax_instance *instance)
{
    ax_inputs inputs;
    if (self->rehearsal && needs_another(self, node, instance, &inputs))
        AX_TRY(ax_rehearsal_build(self->rehearsal, node, &inputs, &instance));
    if (!instance)
        return AX_OK;
    bool has_input = false, may_reshape = instance->length_counts && !self->loads[node->inputs[0]].is_steady;
    for (unsigned port = 0; port < node->input_count; port++) {
        has_input |= self->loads[node->inputs[port]].rows > 0;
        may_reshape |= self->loads[node->inputs[port]].may_reshape;
    }
    for (unsigned output = 0; output < ax_processor_outputs(node->settings->processor); output++) {
        load *out = &self->loads[node->first_output + output];
        *out = has_input ? output_load(self, node, instance, output) : (load){instance->outputs[output]};
        out->may_reshape = may_reshape;
    }
    if (may_reshape || self->resets_at_gaps)
        count_successor(self, instance, may_reshape);
    if (!has_input)
        return AX_OK;
    AX_TRY(count_node(self, node, instance));
    if (self->is_admitted)
        return AX_OK;
    AX_TRY(check_work(self, node, instance));
    return check_memory(self, node);
}

/* Chunks that are not sent by rows are copied on their way in and out. */
static void count_ends(forecaster *self, size_t inlet_count)
{
    size_t largest_input = 0;
    for (size_t i = 0; i < inlet_count; i++)
        largest_input =
            ax_size_max(largest_input, self->plan->read_inputs >> i & 1 ? bytes_of(self->loads[i]) : 0);
    take(self, largest_input);
    for (size_t i = 0; i < self->plan->pipeline.output_count; i++) {
        load out = self->loads[self->plan->output_signals[i]];
        if (!out.layout || out.layout->form != AX_FORM_DENSE)
            continue;
        out.rows = ax_size_max(out.rows, 1);
        self->total.output_bytes = ax_size_add(self->total.output_bytes, bytes_of(out));
        self->total.row_bytes = ax_size_add(self->total.row_bytes, bytes_of((load){out.layout, 1}));
        if (out.rows > 1 && !ax_layout_is_sent_by_rows(out.layout))
            take(self, bytes_of(out));
    }
}

static ax_status follow_chain(forecaster *self, const ax_chain *chain)
{
    ax_context *context = self->context;
    if (!(self->loads =
              ax_arena_zeroed(context->arena, self->plan->signal_count, sizeof(load), context->error)))
        return AX_RESOURCE_EXHAUSTED;
    for (size_t i = 0; i < chain->inlet_count; i++) {
        size_t rows = chain->inlets[i].clock.foreseen_rows;
        self->loads[i] = (load){chain->inlets[i].layout, rows, rows, .is_steady = true};
    }
    for (; self->step < self->plan->node_count; self->step++) {
        const ax_node *node = &self->plan->nodes[self->step];
        if (follow_node(self, node, chain->instances[self->step]) != AX_OK)
            return ax_blame_stage(context->error, node->owner);
    }
    count_ends(self, chain->inlet_count);
    return AX_OK;
}

static void cover(ax_forecast *forecast, ax_forecast other)
{
    forecast->working_bytes = ax_size_max(forecast->working_bytes, other.working_bytes);
    forecast->output_bytes = ax_size_max(forecast->output_bytes, other.output_bytes);
    forecast->row_bytes = ax_size_max(forecast->row_bytes, other.row_bytes);
}

/* Follows the chain with the stages that its usual chunks will build. The shorter of two lengths may need the
 * more, as a transform of prime length does. */
static ax_status rehearse_usual_lengths(forecaster fresh, ax_chain *chain)
{
    for (bool is_done = false; !is_done; fresh.rounds_down = true) {
        ax_rehearsal rehearsal;
        forecaster self = fresh;
        ax_rehearsal_begin(self.rehearsal = &rehearsal, self.context);
        ax_status status = follow_chain(&self, chain);
        ax_rehearsal_end(&rehearsal);
        AX_TRY(status);
        cover(&chain->foresight.rehearsed.forecast, self.total);
        chain->foresight.rehearsed.bytes =
            ax_size_max(chain->foresight.rehearsed.bytes, self.reshaping_bytes);
        is_done = self.rounds_down || !self.has_rounded;
    }
    return AX_OK;
}

ax_status ax_forecast_chain(ax_context *context, const ax_plan *plan, const ax_session_options *options,
                            ax_chain *chain, const ax_sweep *sweep)
{
    ax_foresight *foresight = &chain->foresight;
    const forecaster fresh = {context, plan, sweep, foresight->is_admitted,
                              .resets_at_gaps = ax_resets_at_gaps(options)};
    forecaster self = fresh;
    AX_TRY(follow_chain(&self, chain));
    AX_TRY(ax_transaction_save(context->transaction, foresight, sizeof *foresight));
    if (!foresight->rehearsed.is_current) {
        foresight->rehearsed = (ax_rehearsed_stages){.is_current = true};
        if (self.reshaping_bytes)
            AX_TRY(rehearse_usual_lengths(fresh, chain));
    }
    cover(&self.total, foresight->rehearsed.forecast);
    /* Room for the largest and its successor, less what the present ones hold. */
    self.total.rebuild_bytes +=
        2 * ax_size_max(foresight->rehearsed.bytes, self.reshaping_bytes) - self.reshaping_bytes;
    foresight->forecast = self.total;
    foresight->is_current = true;
    foresight->is_admitted |= sweep->message->emission.chunk.rows > 0;
    return AX_OK;
}
