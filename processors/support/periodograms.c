/* Plans, takes and scales the periodograms of Welch's method. */
#include "support/periodograms.h"

ax_status ax_periodograms_open(ax_stage *stage, ax_periodograms *self, const ax_layout *in, ax_window window,
                               size_t length)
{
    const size_t widest_vector = 8;
    AX_TRY(ax_spend(stage, (ax_fft_next_fast(length) == length ? 700 : 4000) * (double)length));
    const ax_fft_plan *plan = ax_fft_plan_new(ax_derived_arena(stage), length, AX_F64, ax_error_of(stage));
    if (!plan)
        return ax_status_of(stage);
    /* A periodic taper is the symmetric one that is a sample longer. */
    double *taper = ax_derived(stage, length + 1, sizeof *taper), energy = 0;
    double *level_bins = ax_derived(stage, length, 2 * sizeof *level_bins);
    void *scratch = ax_scratch(stage, 1, plan->scratch_bytes);
    AX_TRY(ax_status_of(stage));
    ax_window_fill(window, taper, length + 1);
    /* On the baseline, so that every CPU gets the same table. */
    ax_fft_kernels_for(AX_SIMD_BASELINE, AX_F64)
        ->forward_real(plan, level_bins, level_bins + length, taper, 1, scratch);
    for (size_t i = 0; i < length; i++) {
        energy += taper[i] * taper[i];
        taper[i] /= plan->unpacking ? 2 : 1;
    }
    *self = (ax_periodograms){
        .kernels = ax_power_sum_kernels_for(ax_simd_of(stage), AX_F64),
        .job = {.plan = plan,
                .taper = taper,
                .level_bins = level_bins,
                .is_narrow = in->dtype == AX_F32,
                .width = in->width},
        .length = length,
        .bins = length / 2 + 1,
        .operations = (double)(in->width + widest_vector) * plan->operations,
        .scale = ax_layout_gain(in) / energy,
    };
    ax_expect_scratch(stage, ax_size_min(in->width, AX_POWER_VECTORS) * ax_power_scratch_part(plan), 0);
    return AX_OK;
}

ax_status ax_periodograms_add(ax_stage *stage, const ax_periodograms *self, double *sums, const void *rows,
                              size_t count, size_t step)
{
    ax_power_job job = self->job;
    size_t row_bytes = job.width * (job.is_narrow ? sizeof(float) : sizeof(double));
    const void *mark = ax_scratch_mark(stage);
    void *scratch =
        ax_scratch(stage, ax_size_min(job.width, AX_POWER_VECTORS), ax_power_scratch_part(job.plan));
    AX_TRY(ax_spend(stage, (double)count * self->operations));
    job.sums = sums;
    for (size_t i = 0; i < count; i++) {
        job.in = (const char *)rows + i * step * row_bytes;
        self->kernels->add(&job, 0, job.width, scratch);
    }
    ax_scratch_release(stage, mark);
    return AX_OK;
}

double ax_periodograms_density(const ax_periodograms *self, size_t bin)
{
    bool has_twin = bin > 0 && 2 * bin < self->length;
    return has_twin ? 2 * self->scale : self->scale;
}
