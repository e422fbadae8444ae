/* Watches an input's layout and clock. */
#include "engine/run/inlet.h"

#include <float.h>
#include <inttypes.h>
#include <string.h>

#include "base/text.h"

enum {
    RESETS_WORTH_A_NOTICE = 3
};

static ax_status forget_held_values(ax_context *context, ax_inlet *inlet)
{
    return inlet->held ? ax_transaction_replace(context->transaction, &inlet->held, NULL, ax_budget_free)
                       : AX_OK;
}

ax_status ax_inlet_restart(ax_context *context, ax_inlet *inlet)
{
    AX_TRY(ax_transaction_save(context->transaction, &inlet->clock, sizeof inlet->clock));
    memset(&inlet->clock, 0, sizeof inlet->clock);
    return forget_held_values(context, inlet);
}

/* Under "remap", held values follow their channels as any state does. */
static ax_status carry_held_values(ax_context *context, ax_inlet *inlet, const ax_layout *layout)
{
    const ax_layout *former = inlet->layout;
    ax_remap remap;
    if (!inlet->held || !context->remaps || strcmp(former->key, layout->key) != 0 ||
        ax_dtype_is_complex(former->dtype) != ax_dtype_is_complex(layout->dtype))
        return forget_held_values(context, inlet);
    AX_TRY(ax_remap_find(context, former, layout, &remap));
    if (remap.obstacle || !remap.matching)
        return remap.obstacle ? forget_held_values(context, inlet) : AX_OK;
    ax_split split = ax_layout_split(layout, remap.dim);
    size_t count = ax_held_count(layout), parts = ax_dtype_is_complex(layout->dtype) ? 2 : 1;
    double *held = ax_budget_alloc(context->host->budget, count, sizeof *held, context->error);
    if (!held)
        return AX_RESOURCE_EXHAUSTED;
    ax_matching_copy(remap.matching, memset(held, 0, count * sizeof *held), inlet->held, split.outer,
                     split.inner * parts * sizeof *held);
    return ax_transaction_replace(context->transaction, &inlet->held, held, ax_budget_free);
}

static ax_status notice_repeated_resets(ax_context *context, const ax_layout *layout,
                                        const ax_layout_change *change, uint64_t run)
{
    char cure[200] = "keep the layout steady";
    if (change->reason == AX_RESET_KEY)
        ax_text_format(cure, sizeof cure, "to interleave keys, raise max_streams");
    else if (change->reason == AX_RESET_RATE)
        ax_text_format(cure, sizeof cure, "if the rate only wavers, set rate_tolerance");
    else if (change->dim != AX_NO_DIM)
        ax_text_format(cure, sizeof cure, "if chunks append along %.64s, declare it as chunk_dim",
                       layout->dims[change->dim].name);
    return ax_report_notice(context, "repeated_resets", "",
                            "the layout has changed on %" PRIu64 " chunks running (%s); %s", run,
                            change->detail, cure);
}

static ax_status note_new_hash(ax_context *context, const ax_session_options *options, ax_inlet *inlet,
                               const ax_layout *layout)
{
    ax_layout_change change = ax_layout_explain(inlet->layout, layout, AX_DEFAULT_HASH_RULE);
    if (options->reject_layout_change)
        return ax_error_set(context->error, AX_FAILED_PRECONDITION, "layout_change",
                            "the layout changed, and on_layout_change is reject: %s", change.detail);
    if (change.reason == AX_RESET_KEY || ax_layout_gain(layout) == 0)
        inlet->clock.has_next_offset = false;
    if (++inlet->clock.reset_run >= RESETS_WORTH_A_NOTICE)
        AX_TRY(notice_repeated_resets(context, layout, &change, inlet->clock.reset_run));
    return carry_held_values(context, inlet, layout);
}

static ax_status change_layout(ax_context *context, const ax_session_options *options, ax_inlet *inlet,
                               const ax_layout *layout)
{
    if (inlet->layout && inlet->layout->hash != layout->hash)
        AX_TRY(note_new_hash(context, options, inlet, layout));
    else if (inlet->layout && ax_held_count(inlet->layout) != ax_held_count(layout))
        AX_TRY(forget_held_values(context, inlet));
    return ax_replace_layout(context, &inlet->layout, ax_layout_retain(layout));
}

static ax_status admit_layout(ax_context *context, const ax_session_options *options, ax_inlet *inlet,
                              const ax_layout *layout)
{
    double known = inlet->layout ? ax_layout_gain(inlet->layout) : 0, given = ax_layout_gain(layout);
    if (given == known || given == 0 || !(fabs(given - known) <= options->rate_tolerance * fabs(known)))
        return ax_layout_equal(layout, inlet->layout) ? AX_OK
                                                      : change_layout(context, options, inlet, layout);
    ax_layout draft = *layout;
    draft.dims[draft.chunk_dim].axis.gain = known;
    if (ax_layout_equal(&draft, inlet->layout))
        return AX_OK;
    AX_TRY(ax_layout_freeze(&draft, context->host->budget, &layout, context->error));
    ax_status status = change_layout(context, options, inlet, layout);
    ax_layout_release(layout);
    return status;
}

static ax_status admit_jump(ax_context *context, const ax_session_options *options, ax_inlet *inlet,
                            const ax_chunk *chunk, ax_cause *cause)
{
    double jump = chunk->offset - inlet->clock.next_offset;
    double rounding = fmax(1e-6 * fabs(ax_layout_gain(chunk->layout)), 4 * DBL_EPSILON * fabs(chunk->offset));
    if (fabs(jump) <= rounding)
        return AX_OK;
    context->report->offset_jump = jump;
    if (!options->has_gap_tolerance || fabs(jump) <= options->gap_tolerance)
        return AX_OK;
    const char *detail = ax_arena_format(context->arena, context->error,
                                         "the offset jumped by %.9g s, from the expected %.15g to %.15g",
                                         jump, inlet->clock.next_offset, chunk->offset);
    if (!detail)
        return AX_RESOURCE_EXHAUSTED;
    if (options->reject_gap)
        return ax_error_set(context->error, AX_FAILED_PRECONDITION, "gap",
                            "%s, which is more than gap_tolerance=%g, and on_gap is reject", detail,
                            options->gap_tolerance);
    *cause = (ax_cause){AX_RESET_GAP, detail};
    return forget_held_values(context, inlet);
}

static ax_status notice_stall(ax_context *context, ax_inlet *inlet, const ax_chunk *chunk)
{
    const ax_layout *layout = chunk->layout;
    bool stalls = layout->chunk_dim_guessed && chunk->offset == inlet->clock.last_offset;
    uint64_t run = inlet->clock.stall_run = stalls ? inlet->clock.stall_run + 1 : 0;
    /* At powers of two, so that a stream which means it is not told on every chunk. */
    if (run == 0 || (run & (run - 1)) != 0)
        return AX_OK;
    return ax_report_notice(
        context, "offset_stalled", "",
        "%.64s was taken as the chunk dimension, but its offset does not advance; if chunks "
        "append along another dimension, declare that as chunk_dim",
        layout->dims[layout->chunk_dim].name);
}

static ax_status admit_offset(ax_context *context, const ax_session_options *options, ax_inlet *inlet,
                              const ax_chunk *chunk, ax_cause *cause)
{
    double gain = ax_layout_gain(chunk->layout);
    if (gain == 0)
        return AX_OK;
    if (inlet->clock.has_next_offset) {
        AX_TRY(admit_jump(context, options, inlet, chunk, cause));
        AX_TRY(notice_stall(context, inlet, chunk));
    }
    inlet->clock.has_next_offset = true;
    inlet->clock.last_offset = chunk->offset;
    inlet->clock.next_offset = chunk->offset + (double)chunk->rows * gain;
    return AX_OK;
}

ax_status ax_inlet_admit(ax_context *context, const ax_session_options *options, ax_inlet *inlet,
                         ax_chunk *chunk, ax_cause *cause)
{
    AX_TRY(ax_transaction_save(context->transaction, &inlet->clock, sizeof inlet->clock));
    uint64_t reset_run = inlet->clock.reset_run;
    if (chunk->layout != inlet->layout)
        AX_TRY(admit_layout(context, options, inlet, chunk->layout));
    chunk->layout = inlet->layout;
    context->report->layout_hash = chunk->layout->hash;
    if (chunk->rows == 0)
        return AX_OK;
    if (inlet->clock.reset_run == reset_run)
        inlet->clock.reset_run = 0;
    return admit_offset(context, options, inlet, chunk, cause);
}
