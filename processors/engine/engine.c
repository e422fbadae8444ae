/* Makes and frees engines, and runs chunks through them. */
#include "engine/engine.h"

#include <string.h>

#include "engine/core.h"
#include "engine/run/forecast.h"

#define REFUSE_OPTION(...) ax_error_set(error, AX_INVALID_ARGUMENT, "bad_option", __VA_ARGS__)

static ax_status take_options(ax_engine *engine, const ax_session_options *given, ax_error *error)
{
    static const char *const usual_dims[] = {"time"};
    ax_session_options *options = &engine->options;
    *options = *given;
    if (given->has_gap_tolerance && !(given->gap_tolerance >= 0))
        return REFUSE_OPTION("gap_tolerance=%g must be 0 or more seconds", given->gap_tolerance);
    if (given->reject_layout_change && given->remap_layout_change)
        return REFUSE_OPTION("on_layout_change cannot be both reject and remap");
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
    if (!(options->name = ax_arena_text(&engine->arena, given->name ? given->name : "", error)))
        return error->code;
    ax_names dims = given->streaming_dims.count ? given->streaming_dims : (ax_names){1, usual_dims};
    return ax_names_copy(&engine->arena, dims, &options->streaming_dims, error);
}

ax_status ax_engine_new(const ax_engine_host *host, const ax_pipeline *pipeline,
                        const ax_session_options *options, ax_transaction *transaction, ax_engine **engine)
{
    ax_report unused;
    ax_context context = ax_context_start(host, transaction, &unused);
    ax_arena arena = {.budget = host->budget};
    ax_engine *fresh = ax_arena_alloc(&arena, 1, sizeof *fresh, context.error);
    if (!fresh)
        return AX_RESOURCE_EXHAUSTED;
    *fresh = (ax_engine){.arena = arena, .host = *host};
    ax_status status = ax_plan_new(&context, pipeline, &fresh->plan);
    if (status == AX_OK)
        status = take_options(fresh, options, context.error);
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

void ax_engine_tap(ax_engine *engine, ax_names signals)
{
    engine->host.taps = signals;
}

ax_forecast ax_engine_forecast(const ax_engine *engine)
{
    return engine->forecast;
}

static ax_status choose_chain(ax_context *context, ax_engine *engine, const char *key, ax_chain **chosen)
{
    uint32_t count = 0, most = engine->options.max_streams;
    for (*chosen = engine->chains; *chosen; *chosen = (*chosen)->next, count++) {
        if (most == 1 || ax_chain_has_key(*chosen, key))
            return AX_OK;
    }
    if (count < most)
        return ax_chain_add(context, engine->plan, &engine->chains, chosen);
    ax_error_set(context->error, AX_RESOURCE_EXHAUSTED, "stream_limit",
                 "the key \"%.100s\" is one more than max_streams=%u; reset a key to release it", key, most);
    return AX_RESOURCE_EXHAUSTED;
}

/* The dtype is not in the hash, so only the stages can tell whether a new one costs them their state. */
static ax_status refuse_dtype_resets(const ax_context *context)
{
    for (size_t i = 0; i < context->report->reset_count; i++) {
        const ax_stage_reset *reset = &context->report->resets[i];
        if (reset->reason == AX_RESET_DTYPE)
            return ax_error_set(context->error, AX_FAILED_PRECONDITION, "layout_change",
                                "stage %s would reset, and on_layout_change is reject: %s", reset->stage,
                                reset->detail);
    }
    return AX_OK;
}

/* Calibration that was set aside for a stream goes when another key takes its place. */
static ax_status drop_former_stream(ax_context *context, ax_engine *engine, const char *key)
{
    for (const ax_load *load = engine->loads; load; load = load->next) {
        if (load->was_taken && load->key && strcmp(load->key, key) == 0)
            return ax_loads_drop(context, &engine->loads, NULL, key);
    }
    return AX_OK;
}

/* A forecast stands while the stages do, and the chunks are no longer and not much shorter. A gap copies the
 * rows that survive it, so there a history's growth counts too. */
static ax_status look_ahead(ax_context *context, ax_engine *engine, ax_chain *chain, ax_inlet *inlet,
                            bool has_new_layout, const ax_sweep *sweep)
{
    size_t rows = sweep->message->emission.chunk.rows, *foreseen = &inlet->clock.foreseen_rows;
    bool is_first = rows && (!*foreseen || has_new_layout);
    if (is_first && inlet->layout->form != AX_FORM_TRIGGER)
        AX_TRY(ax_chain_forget_rehearsals(context, chain));
    if (rows && inlet->clock.awaits_rows) {
        AX_TRY(ax_transaction_save(context->transaction, &chain->foresight, sizeof chain->foresight));
        chain->foresight.is_admitted = false;
    }
    inlet->clock.awaits_rows = !rows && (has_new_layout || inlet->clock.awaits_rows);
    bool is_new = !chain->foresight.is_current || is_first;
    bool has_new_length = is_new || rows > *foreseen || (rows && rows < *foreseen / 2);
    if (has_new_length)
        *foreseen = rows;
    if (has_new_length || (context->has_grown_history && ax_resets_at_gaps(&engine->options)))
        AX_TRY(ax_forecast_chain(context, engine->plan, &engine->options, chain, sweep));
    engine->forecast = chain->foresight.forecast;
    engine->forecast.is_new = is_new;
    return AX_OK;
}

static ax_status run_chunk(ax_context *context, ax_engine *engine, ax_chain *chain, size_t input,
                           ax_sweep *sweep)
{
    const ax_session_options *options = &engine->options;
    const char *former_key = ax_chain_key(chain);
    ax_chunk *chunk = &sweep->message->emission.chunk;
    ax_inlet *inlet = &chain->inlets[input];
    const ax_layout *former = inlet->layout;
    AX_TRY(ax_inlet_admit(context, options, inlet, chunk, &sweep->cause));
    if (input == 0 && former && former != inlet->layout && !ax_chain_has_key(chain, former_key))
        AX_TRY(drop_former_stream(context, engine, former_key));
    AX_TRY(
        ax_inlet_scan(context, options->non_finite, inlet, engine->plan->read_inputs & sweep->inputs, chunk));
    AX_TRY(ax_engine_sweep(context, engine, chain, sweep));
    AX_TRY(look_ahead(context, engine, chain, inlet, former != inlet->layout, sweep));
    if (options->reject_layout_change)
        AX_TRY(refuse_dtype_resets(context));
    return ax_collect_outputs(context, engine->plan, sweep->signals);
}

ax_status ax_engine_process(ax_engine *engine, ax_transaction *transaction, const char *input,
                            const ax_chunk *chunk, ax_report *report)
{
    return ax_engine_process_updated(engine, transaction, input, chunk, NULL, 0, report);
}

ax_status ax_engine_process_updated(ax_engine *engine, ax_transaction *transaction, const char *input,
                                    const ax_chunk *chunk, const ax_stage_update *updates,
                                    size_t update_count, ax_report *report)
{
    ax_context context = ax_engine_begin(engine, transaction, report);
    ax_message message = {.emission.chunk = *chunk};
    size_t index;
    ax_chain *chain;
    if (chunk->layout->chunk_dim == AX_NO_DIM)
        message.emission.chunk.rows = 1;
    if (!isfinite(chunk->offset))
        return ax_error_set(context.error, AX_INVALID_ARGUMENT, "bad_layout",
                            "the chunk's offset is %g; it must be finite", chunk->offset);
    AX_TRY(ax_plan_find_input(engine->plan, input, &index, context.error));
    AX_TRY(choose_chain(&context, engine, chunk->layout->key, &chain));
    ax_sweep sweep = {.message = &message, .inputs = 1U << index};
    if (update_count) {
        AX_TRY(ax_engine_replan(&context, engine, updates, update_count, chain));
        sweep.cause = chain->inlets[index].layout ? ax_update_cause() : sweep.cause;
    }
    AX_TRY(run_chunk(&context, engine, chain, index, &sweep));
    return ax_engine_end(&context, engine);
}
