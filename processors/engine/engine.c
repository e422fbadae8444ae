/* Makes and frees engines, and runs chunks through them. */
#include "engine/engine.h"

#include <string.h>

#include "engine/inlet.h"
#include "engine/wiring.h"

#define REFUSE_OPTION(...) ax_error_set(error, AX_INVALID_ARGUMENT, "bad_option", __VA_ARGS__)

static ax_status take_options(ax_engine *engine, const ax_session_options *given, ax_error *error)
{
    static const char *const usual_dims[] = {"time"};
    ax_session_options *options = &engine->options;
    *options = *given;
    if (given->has_gap_tolerance && !(given->gap_tolerance >= 0))
        return REFUSE_OPTION("gap_tolerance=%g must be 0 or more seconds", given->gap_tolerance);
    if (given->reject_gap && !given->has_gap_tolerance)
        return REFUSE_OPTION("on_gap=reject needs a gap_tolerance, without which jumps are only reported");
    if (!(given->rate_tolerance >= 0 && given->rate_tolerance < 1))
        return REFUSE_OPTION("rate_tolerance=%g must be at least 0 and below 1", given->rate_tolerance);
    if (given->streaming_dims.count > AX_MAX_RANK)
        return REFUSE_OPTION("streaming_dims has %zu names; it may have %d", given->streaming_dims.count,
                             AX_MAX_RANK);
    if (engine->host.max_streams && given->max_streams > engine->host.max_streams)
        return ax_error_set(error, AX_RESOURCE_EXHAUSTED, "stream_limit",
                            "max_streams=%u is above the server's limit of %zu", given->max_streams,
                            engine->host.max_streams);
    if (given->max_streams == 0 || engine->plan->pipeline.inputs.count > 1)
        options->max_streams = 1;
    ax_names dims = given->streaming_dims.count ? given->streaming_dims : (ax_names){1, usual_dims};
    return ax_names_copy(&engine->arena, dims, &options->streaming_dims, error);
}

ax_status ax_engine_new(const ax_engine_host *host, const ax_pipeline *pipeline,
                        const ax_session_options *options, ax_transaction *transaction, ax_engine **engine)
{
    ax_report unused;
    ax_job job = ax_job_start(host, transaction, &unused);
    ax_arena arena = {.budget = host->budget};
    ax_engine *fresh = ax_arena_alloc(&arena, 1, sizeof *fresh, job.error);
    if (!fresh)
        return AX_RESOURCE_EXHAUSTED;
    *fresh = (ax_engine){.arena = arena, .host = *host};
    ax_status status = ax_plan_new(&job, pipeline, &fresh->plan);
    if (status == AX_OK)
        status = take_options(fresh, options, job.error);
    if (status == AX_OK)
        *engine = fresh;
    else
        ax_engine_free(fresh);
    return status;
}

void ax_engine_free(ax_engine *engine)
{
    if (!engine)
        return;
    for (ax_chain *chain = engine->chains, *next; chain; chain = next) {
        next = chain->next;
        ax_chain_free(chain);
    }
    for (ax_load *load = engine->loads, *next; load; load = next) {
        next = load->next;
        ax_load_free(load);
    }
    ax_plan_free(engine->plan);
    ax_arena arena = engine->arena;
    ax_arena_free(&arena);
}

const ax_session_options *ax_engine_options(const ax_engine *engine)
{
    return &engine->options;
}

const ax_pipeline *ax_engine_pipeline(const ax_engine *engine)
{
    return &engine->plan->pipeline;
}

static ax_status choose_chain(ax_job *job, ax_engine *engine, const char *key, ax_chain **chosen)
{
    uint32_t count = 0, most = engine->options.max_streams;
    for (*chosen = engine->chains; *chosen; *chosen = (*chosen)->next, count++) {
        if (most == 1 || ax_chain_has_key(*chosen, key))
            return AX_OK;
    }
    if (count < most)
        return ax_chain_add(job, engine, chosen);
    ax_error_set(job->error, AX_RESOURCE_EXHAUSTED, "stream_limit",
                 "the key \"%.100s\" is one more than max_streams=%u; reset a key to release it", key, most);
    return AX_RESOURCE_EXHAUSTED;
}

/* A stage may pass on row axes that its change of shape has made meaningless. */
static ax_status drop_stale_row_axes(ax_job *job, ax_chunk *chunk)
{
    ax_row_axis *kept = ax_arena_alloc(job->arena, chunk->row_axis_count, sizeof *kept, job->error);
    if (!kept)
        return AX_RESOURCE_EXHAUSTED;
    size_t count = 0;
    for (size_t i = 0; i < chunk->row_axis_count; i++) {
        const ax_row_axis *axis = &chunk->row_axes[i];
        int dim = ax_layout_find(chunk->layout, axis->name);
        bool is_replaced = dim != AX_NO_DIM && chunk->layout->dims[dim].axis.kind != AX_AXIS_NONE;
        if (!is_replaced && ax_chunk_fits_row_axis(chunk, axis->coords))
            kept[count++] = *axis;
    }
    chunk->row_axis_count = count;
    chunk->row_axes = kept;
    return AX_OK;
}

static ax_status prepare_to_send(ax_job *job, ax_chunk *chunk)
{
    if (chunk->row_axis_count)
        AX_TRY(drop_stale_row_axes(job, chunk));
    if (chunk->rows == 1 || ax_layout_is_sent_by_rows(chunk->layout))
        return AX_OK;
    void *as_sent = ax_arena_alloc(job->arena, ax_chunk_bytes(chunk), 1, job->error);
    if (!as_sent)
        return AX_RESOURCE_EXHAUSTED;
    ax_chunk_copy_from_rows(chunk, as_sent);
    chunk->data = as_sent;
    return AX_OK;
}

static ax_status collect_output(ax_job *job, const ax_signal *signal, ax_output *output)
{
    size_t count = 0;
    for (const ax_message *each = signal->first; each; each = each->next)
        count++;
    ax_chunk *chunks = ax_arena_alloc(job->arena, count, sizeof *chunks, job->error);
    if (!chunks)
        return AX_RESOURCE_EXHAUSTED;
    output->chunks = chunks;
    for (const ax_message *each = signal->first; each; each = each->next) {
        if (each->emission.chunk.rows == 0)
            continue;
        chunks[output->chunk_count] = each->emission.chunk;
        AX_TRY(prepare_to_send(job, &chunks[output->chunk_count++]));
    }
    return AX_OK;
}

static ax_status collect_outputs(ax_job *job, const ax_plan *plan, const ax_signal *signals)
{
    size_t count = plan->pipeline.output_count;
    ax_output *outputs = ax_arena_alloc(job->arena, count, sizeof *outputs, job->error);
    if (!outputs)
        return AX_RESOURCE_EXHAUSTED;
    for (size_t i = 0; i < count; i++) {
        outputs[i] = (ax_output){.name = plan->pipeline.outputs[i].name};
        AX_TRY(collect_output(job, &signals[plan->output_signals[i]], &outputs[i]));
    }
    job->report->output_count = count;
    job->report->outputs = outputs;
    return AX_OK;
}

/* The dtype is not in the hash, so only the stages can tell whether a new one costs them their state. */
static ax_status refuse_dtype_resets(const ax_job *job)
{
    for (size_t i = 0; i < job->report->reset_count; i++) {
        const ax_stage_reset *reset = &job->report->resets[i];
        if (reset->reason == AX_RESET_DTYPE)
            return ax_error_set(job->error, AX_FAILED_PRECONDITION, "layout_change",
                                "stage %s would reset, and on_layout_change is reject: %s", reset->stage,
                                reset->detail);
    }
    return AX_OK;
}

ax_status ax_engine_process(ax_engine *engine, ax_transaction *transaction, const char *input,
                            const ax_chunk *chunk, ax_report *report)
{
    ax_job job = ax_job_start(&engine->host, transaction, report);
    ax_message message = {.emission.chunk = *chunk};
    ax_chunk *own = &message.emission.chunk;
    size_t index;
    ax_chain *chain;
    if (own->layout->chunk_dim == AX_NO_DIM)
        own->rows = 1;
    if (!isfinite(own->offset))
        return ax_error_set(job.error, AX_INVALID_ARGUMENT, "bad_layout",
                            "the chunk's offset is %g; it must be finite", own->offset);
    AX_TRY(ax_plan_find_input(engine->plan, input, &index, job.error));
    AX_TRY(choose_chain(&job, engine, own->layout->key, &chain));

    ax_sweep sweep = {.message = &message, .inputs = 1U << index};
    ax_inlet *inlet = &chain->inlets[index];
    AX_TRY(ax_inlet_admit(&job, &engine->options, inlet, own, &sweep.cause));
    AX_TRY(ax_inlet_scan(&job, engine->options.non_finite, inlet, engine->plan->read_inputs & sweep.inputs,
                         own));
    AX_TRY(ax_chain_sweep(&job, engine, chain, &sweep));
    if (engine->options.reject_layout_change)
        AX_TRY(refuse_dtype_resets(&job));
    return collect_outputs(&job, engine->plan, sweep.signals);
}
