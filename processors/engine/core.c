/* The steps that several of the engine's calls share. */
#include "engine/core.h"

#include "engine/state/calibration.h"

ax_context ax_engine_begin(const ax_engine *engine, ax_transaction *transaction, ax_report *report)
{
    ax_context context = ax_context_start(&engine->host, transaction, report);
    context.remaps = engine->options.remap_layout_change;
    context.has_work_margin = engine->chains != NULL;
    return context;
}

ax_status ax_engine_end(ax_context *context, ax_engine *engine)
{
    for (const ax_chain *chain = engine->chains; chain; chain = chain->next) {
        context->key = ax_chain_key(chain);
        for (size_t i = 0; i < chain->instance_count; i++) {
            if (chain->instances[i])
                AX_TRY(ax_report_uncalibrated(context, &engine->plan->nodes[i], chain->instances[i]));
        }
    }
    return AX_OK;
}

ax_cause ax_update_cause(void)
{
    return (ax_cause){AX_RESET_SETTINGS, "an update brought it into use"};
}

ax_status ax_engine_replan(ax_context *context, ax_engine *engine, const ax_stage_update *updates,
                           size_t count, const ax_chain *spared)
{
    const ax_plan *earlier = engine->plan;
    ax_plan *plan;
    AX_TRY(ax_plan_update(context, earlier, updates, count, &plan));
    AX_TRY(ax_transaction_replace(context->transaction, &engine->plan, plan, ax_plan_free));
    for (ax_chain *chain = engine->chains; chain; chain = chain->next) {
        AX_TRY(ax_chain_follow_plan(context, chain, earlier, plan));
        if (chain != spared)
            AX_TRY(ax_engine_sweep(context, engine, chain, &(ax_sweep){.cause = ax_update_cause()}));
    }
    return AX_OK;
}

/* A stage may pass on row axes that its change of shape has made meaningless. */
static ax_status drop_stale_row_axes(ax_context *context, ax_chunk *chunk)
{
    ax_row_axis *kept = ax_arena_alloc(context->arena, chunk->row_axis_count, sizeof *kept, context->error);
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

static ax_status prepare_to_send(ax_context *context, ax_chunk *chunk)
{
    if (chunk->row_axis_count)
        AX_TRY(drop_stale_row_axes(context, chunk));
    if (chunk->rows == 1 || ax_layout_is_sent_by_rows(chunk->layout))
        return AX_OK;
    void *as_sent = ax_arena_alloc(context->arena, ax_chunk_bytes(chunk), 1, context->error);
    if (!as_sent)
        return AX_RESOURCE_EXHAUSTED;
    ax_chunk_copy_from_rows(chunk, as_sent);
    chunk->data = as_sent;
    return AX_OK;
}

static ax_status collect_output(ax_context *context, const ax_signal *signal, ax_output *output)
{
    size_t count = output->chunk_count;
    for (const ax_message *each = signal->first; each; each = each->next)
        count++;
    ax_chunk *chunks = ax_arena_alloc(context->arena, count, sizeof *chunks, context->error);
    if (!chunks)
        return AX_RESOURCE_EXHAUSTED;
    for (size_t i = 0; i < output->chunk_count; i++)
        chunks[i] = output->chunks[i];
    output->chunks = chunks;
    for (const ax_message *each = signal->first; each; each = each->next) {
        chunks[output->chunk_count] = each->emission.chunk;
        AX_TRY(prepare_to_send(context, &chunks[output->chunk_count++]));
    }
    return AX_OK;
}

static ax_status collect_taps(ax_context *context, const ax_plan *plan, const ax_signal *signals)
{
    ax_report *report = context->report;
    ax_names taps = context->host->taps;
    if (!report->taps &&
        !(report->taps = ax_arena_zeroed(context->arena, taps.count, sizeof(ax_output), context->error)))
        return AX_RESOURCE_EXHAUSTED;
    report->tap_count = taps.count;
    for (size_t i = 0; i < taps.count; i++) {
        ax_output *tap = (ax_output *)&report->taps[i];
        tap->name = taps.items[i];
        AX_TRY(collect_output(context, &signals[ax_plan_signal(plan, tap->name)], tap));
    }
    return AX_OK;
}

ax_status ax_collect_outputs(ax_context *context, const ax_plan *plan, const ax_signal *signals)
{
    ax_report *report = context->report;
    size_t count = plan->pipeline.output_count;
    if (!report->outputs &&
        !(report->outputs = ax_arena_zeroed(context->arena, count, sizeof(ax_output), context->error)))
        return AX_RESOURCE_EXHAUSTED;
    report->output_count = count;
    for (size_t i = 0; i < count; i++) {
        ax_output *output = (ax_output *)&report->outputs[i];
        output->name = plan->pipeline.outputs[i].name;
        if (signals)
            AX_TRY(collect_output(context, &signals[plan->output_signals[i]], output));
    }
    return signals && context->host->taps.count ? collect_taps(context, plan, signals) : AX_OK;
}
