/* Brings a chunk's data in, and deals with values that are not finite. */
#include "engine/run/inlet.h"

#include <stdatomic.h>
#include <string.h>

#include "engine/plan/sharing.h"
#include "numerics/kernels/entry.h"

static bool can_be_non_finite(ax_dtype dtype)
{
    return ax_dtype_is_real(ax_dtype_of_part(dtype));
}

static size_t parts_of(ax_dtype dtype)
{
    return ax_dtype_is_complex(dtype) ? 2 : 1;
}

size_t ax_held_count(const ax_layout *layout)
{
    return layout->width * parts_of(layout->dtype);
}

static bool is_finite_at(ax_dtype dtype, const void *data, size_t element)
{
    size_t parts = parts_of(dtype);
    bool finite = true;
    for (size_t part = element * parts; part < (element + 1) * parts; part++)
        finite &= ax_dtype_of_part(dtype) == AX_F32 ? isfinite(((const float *)data)[part])
                                                    : isfinite(((const double *)data)[part]);
    return finite;
}

static ax_status report_channels(ax_context *context, const ax_chunk *chunk)
{
    const ax_layout *layout = chunk->layout;
    const ax_entry_kernels *kernels = ax_entry_kernels_for(context->host->simd, layout->dtype);
    void *probes =
        ax_arena_alloc(context->arena, layout->width, ax_dtype_size(layout->dtype), context->error);
    uint64_t *channels =
        probes ? ax_arena_alloc(context->arena, layout->width, sizeof *channels, context->error) : NULL;
    if (!channels)
        return AX_RESOURCE_EXHAUSTED;
    kernels->probe_columns(probes, chunk->data, chunk->rows, ax_held_count(layout));
    for (size_t channel = 0; channel < layout->width; channel++) {
        if (!is_finite_at(layout->dtype, probes, channel))
            channels[context->report->non_finite_count++] = channel;
    }
    context->report->non_finite_channels = channels;
    return AX_OK;
}

static void hold_channel(const ax_chunk *chunk, char *data, const double *held, size_t channel)
{
    ax_dtype dtype = chunk->layout->dtype;
    size_t width = chunk->layout->width, size = ax_dtype_size(dtype), parts = parts_of(dtype);
    for (size_t at = channel; at < chunk->rows * width; at += width) {
        if (is_finite_at(dtype, data, at))
            continue;
        if (at == channel)
            ax_dtype_convert(ax_dtype_of_part(dtype), data + at * size, AX_F64, held + channel * parts,
                             parts);
        else
            memcpy(data + at * size, data + (at - width) * size, size);
    }
}

/* `data` is the chunk's own copy, unless all of it is finite. */
static ax_status hold(ax_context *context, ax_inlet *inlet, const ax_chunk *chunk, char *data)
{
    const ax_layout *layout = chunk->layout;
    size_t count = ax_held_count(layout);
    if (inlet->held) {
        AX_TRY(ax_transaction_save(context->transaction, inlet->held, count * sizeof(double)));
    } else {
        double *zeros = ax_budget_alloc(context->host->budget, count, sizeof *zeros, context->error);
        if (!zeros)
            return AX_RESOURCE_EXHAUSTED;
        AX_TRY(ax_transaction_replace(context->transaction, &inlet->held,
                                      memset(zeros, 0, count * sizeof *zeros), ax_budget_free));
    }
    for (size_t i = 0; i < context->report->non_finite_count; i++)
        hold_channel(chunk, data, inlet->held, context->report->non_finite_channels[i]);
    const char *last_row =
        (const char *)chunk->data + (chunk->rows - 1) * layout->width * ax_dtype_size(layout->dtype);
    ax_dtype_convert(AX_F64, inlet->held, ax_dtype_of_part(layout->dtype), last_row, count);
    return AX_OK;
}

typedef struct {
    const ax_entry_kernels *kernels;
    char *copy;
    const char *data;
    size_t sample_bytes;
    atomic_bool *finite;
} finite_scan;

static void scan_samples(const void *job, size_t first, size_t end, void *scratch)
{
    (void)scratch;
    const finite_scan *self = job;
    size_t at = first * self->sample_bytes;
    if (!(self->copy ? self->kernels->copy_and_scan(self->copy + at, self->data + at, end - first)
                     : self->kernels->scan(self->data + at, end - first)))
        *self->finite = false;
}

/* Whether all of a chunk's floating-point data is finite. It is copied on the way, unless `copy` is NULL. */
static bool scan(ax_context *context, const ax_chunk *chunk, void *copy)
{
    ax_dtype part = ax_dtype_of_part(chunk->layout->dtype);
    atomic_bool finite = true;
    finite_scan job = {ax_entry_kernels_for(context->host->simd, part), copy, chunk->data,
                       ax_dtype_size(part), &finite};
    ax_share_work(context, scan_samples, &job, ax_pass_over(chunk->rows * ax_held_count(chunk->layout)));
    return finite;
}

/* Copies the data to where it is aligned and in order by rows, and says whether it is finite. */
static ax_status bring_in(ax_context *context, ax_chunk *chunk, char **copy, bool *finite)
{
    const ax_layout *layout = chunk->layout;
    if (!(*copy = ax_arena_alloc(context->arena, ax_chunk_bytes(chunk), 1, context->error)))
        return AX_RESOURCE_EXHAUSTED;
    if (can_be_non_finite(layout->dtype) && ax_layout_is_sent_by_rows(layout)) {
        *finite = scan(context, chunk, *copy);
    } else {
        ax_chunk_copy_to_rows(chunk, *copy);
        chunk->data = *copy;
        *finite = !can_be_non_finite(layout->dtype) || scan(context, chunk, NULL);
    }
    chunk->data = *copy;
    return AX_OK;
}

/* Whether the data can stay where it is, and is finite. */
static bool can_stay(ax_context *context, const ax_chunk *chunk, bool is_read)
{
    const ax_layout *layout = chunk->layout;
    if (!ax_layout_is_sent_by_rows(layout) ||
        (is_read && (uintptr_t)chunk->data % ax_dtype_size(layout->dtype) != 0))
        return false;
    return !can_be_non_finite(layout->dtype) || scan(context, chunk, NULL);
}

ax_status ax_inlet_scan(ax_context *context, ax_non_finite_policy policy, ax_inlet *inlet, bool is_read,
                        ax_chunk *chunk)
{
    /* Stages may then do arithmetic on the pointer, whatever the size. */
    static const _Alignas(AX_ALIGNMENT) char no_data[AX_ALIGNMENT];
    char *copy = NULL;
    bool finite = true;
    if (ax_chunk_elements(chunk) == 0) {
        chunk->data = no_data;
        return AX_OK;
    }
    if (!can_stay(context, chunk, is_read))
        AX_TRY(bring_in(context, chunk, &copy, &finite));
    if (!finite)
        AX_TRY(report_channels(context, chunk));
    if (!finite && policy == AX_NON_FINITE_REJECT)
        return ax_error_set(
            context->error, AX_INVALID_ARGUMENT, "non_finite",
            "%zu channels hold NaN or infinity, the first being channel %zu, and non_finite is reject",
            context->report->non_finite_count, (size_t)context->report->non_finite_channels[0]);
    return policy == AX_NON_FINITE_HOLD ? hold(context, inlet, chunk, copy) : AX_OK;
}
