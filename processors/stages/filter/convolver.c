/* Keeps the rows that a convolution looks back on. */
#include "stages/filter/convolver.h"

#include <string.h>

#include "numerics/design/frequency_response.h"

static double row_operations(const ax_convolver *convolver)
{
    return (double)convolver->total_taps * (double)convolver->width;
}

ax_status ax_convolver_declare(ax_stage *stage, ax_convolver *convolver, const ax_layout *in,
                               const ax_taps *filters, size_t filter_count)
{
    convolver->kernels = ax_fir_kernels_for(ax_simd_of(stage), in->dtype);
    convolver->filters = filters;
    convolver->filter_count = filter_count;
    for (size_t i = 0; i < filter_count; i++) {
        convolver->total_taps += filters[i].count;
        if (filters[i].count > convolver->longest)
            convolver->longest = filters[i].count;
    }
    convolver->width = ax_real_width(in);
    ax_expect_work(stage, row_operations(convolver), 1);
    convolver->row_bytes = ax_size_multiply(in->width, ax_dtype_size(in->dtype));
    convolver->past = ax_channel_history(stage, "past", in->dtype,
                                         (ax_per_channel){.starts_as_first_row = !convolver->starts_at_zero},
                                         convolver->longest - 1);
    return ax_status_of(stage);
}

ax_status ax_convolver_declare_one(ax_stage *stage, ax_convolver *convolver, const ax_layout *in,
                                   ax_taps taps)
{
    if (!ax_all_finite(taps.values, taps.count))
        return ax_fail(stage, "these settings give %zu taps that are not all finite", taps.count);
    ax_taps *filter = ax_derived(stage, 1, sizeof *filter);
    if (!filter)
        return ax_status_of(stage);
    *filter = taps;
    ax_fact_numbers(stage, "taps", taps.values, 1, taps.count);
    ax_set_delay(stage, ax_taps_delay(taps.values, taps.count) * ax_layout_gain(in));
    return ax_convolver_declare(stage, convolver, in, filter, 1);
}

ax_status ax_convolver_configure(ax_stage *stage, ax_convolver *convolver, const ax_layout *in, ax_taps taps)
{
    AX_TRY(ax_convolver_declare_one(stage, convolver, in, taps));
    return ax_filter_output(stage, in);
}

static ax_status start(ax_stage *stage, const ax_convolver *convolver, const void *first_row)
{
    size_t rows = convolver->longest - 1;
    ax_history_drop(convolver->past, rows);
    if (convolver->starts_at_zero)
        return ax_history_push(stage, convolver->past, NULL, rows);
    char *past = ax_history_extend(stage, convolver->past, rows);
    for (size_t row = 0; past && convolver->row_bytes > 0 && row < rows; row++)
        memcpy(past + row * convolver->row_bytes, first_row, convolver->row_bytes);
    return ax_status_of(stage);
}

typedef struct {
    const ax_convolver *convolver;
    char *out;
    const char *in;
} convolver_job;

static void convolve_rows(const void *job, size_t first, size_t end, void *panel)
{
    const convolver_job *self = job;
    const ax_convolver *convolver = self->convolver;
    convolver->kernels->convolve(&(ax_fir_job){
        .filters = convolver->filters,
        .filter_count = convolver->filter_count,
        .longest = convolver->longest,
        .rows = end - first,
        .width = convolver->width,
        .in = self->in + first * convolver->row_bytes,
        .out = self->out + first * convolver->row_bytes * convolver->filter_count,
        .panel = panel,
    });
}

const void *ax_convolver_apply(ax_stage *stage, const ax_convolver *convolver, void *out, const ax_chunk *in)
{
    const size_t least_rows = 24; /* that repay the filling of a panel */
    if (convolver->width == 0)
        return out;
    if (ax_history_rows(convolver->past) < convolver->longest - 1 &&
        start(stage, convolver, in->data) != AX_OK)
        return NULL;
    if (ax_history_push(stage, convolver->past, in->data, in->rows) != AX_OK)
        return NULL;
    size_t panel_rows = convolver->longest + AX_FIR_TILE_ROWS;
    convolver_job job = {convolver, out, ax_history_data(convolver->past)};
    ax_work work = {in->rows, row_operations(convolver) * (double)in->rows, .step = least_rows,
                    .ample = panel_rows, .scratch_bytes = panel_rows * AX_FIR_PANEL_ROW_BYTES};
    return ax_share(stage, convolve_rows, &job, work) == AX_OK ? job.in : NULL;
}

ax_status ax_convolver_apply_parts(ax_stage *stage, const ax_convolver *convolver, bool complex_taps,
                                   void *out, const ax_chunk *in)
{
    size_t kernel_count = convolver->filter_count / (complex_taps ? 2 : 1);
    bool must_join = ax_dtype_is_complex(in->layout->dtype) && convolver->filter_count > 1;
    void *parts = must_join ? ax_scratch(stage, convolver->filter_count, ax_chunk_bytes(in)) : out;
    if (!parts || !ax_convolver_apply(stage, convolver, parts, in))
        return ax_status_of(stage);
    if (must_join)
        convolver->kernels->join_parts(out, parts, ax_chunk_elements(in), kernel_count, complex_taps);
    return AX_OK;
}

ax_status ax_convolver_run(ax_stage *stage, const void *instance, unsigned port, const ax_chunk *in)
{
    (void)port;
    void *out = ax_emit_like(stage, in);
    return out && ax_convolver_apply(stage, instance, out, in) ? AX_OK : ax_status_of(stage);
}
