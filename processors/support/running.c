/* Connects the kernels of exponentially weighted moments to a stage. */
#include "support/running.h"

#include "support/elementwise.h"

ax_status ax_running_start(ax_stage *stage, ax_running *running, const ax_running_settings *settings,
                           const ax_layout *in, ax_moments_output output)
{
    ax_moments *moments = &running->moments;
    running->kernel = ax_moments_kernels_for(ax_simd_of(stage), in->dtype)->run[output];
    moments->width = ax_size_multiply(in->width, ax_parts_of(in->dtype));
    moments->least_deviation = settings->min_std;
    moments->frozen = !settings->accumulate;
    const ax_per_channel each = {.parts = ax_parts_of(in->dtype)};
    if (moments->frozen)
        ax_scope_state(stage, AX_KEEP_AS_CALIBRATION);
    moments->weight = ax_channel_state(stage, "weight", AX_F64, each);
    moments->mean = ax_channel_state(stage, "mean", AX_F64, each);
    if (output == AX_MOMENTS_SCORE)
        moments->variance = ax_channel_state(stage, "variance", AX_F64, each);
    moments->last = ax_channel_state(stage, "last", AX_F64, each);
    moments->residual = ax_channel_state(stage, "residual", AX_F64, each);
    if (!settings->passthrough) {
        moments->alpha = -expm1(-ax_require_gain(stage, in) / settings->time_constant);
        ax_fact_number(stage, "alpha", moments->alpha);
    }
    return ax_status_of(stage);
}

ax_status ax_running_apply(ax_stage *stage, const ax_running *running, void *out, const ax_chunk *in)
{
    double *gains = ax_scratch(stage, in->rows, sizeof *gains);
    if (gains)
        running->kernel(&running->moments, out, in->data, in->rows, gains);
    return ax_status_of(stage);
}

void ax_running_key(const void *settings, unsigned port, const ax_layout *in, ax_state_key *key)
{
    const ax_running_settings *set = settings;
    ax_key_on_parts(settings, port, in, key);
    key->rule.extra |= set->passthrough && set->reset_on_resume ? 2U : 0U;
}

ax_status ax_running_configure(ax_stage *stage, const void *settings, void *instance, const ax_layout *in,
                               ax_moments_output output)
{
    const ax_running_settings *set = settings;
    AX_TRY(ax_running_start(stage, instance, set, in, output));
    if (set->passthrough)
        return ax_pass_through(stage);
    AX_TRY(ax_require_chunk_dim(stage, in, set->axis));
    if (output == AX_MOMENTS_MEAN && set->accumulate)
        ax_set_delay(stage, ax_layout_gain(in) / expm1(ax_layout_gain(in) / set->time_constant));
    return ax_set_output_dtype(stage, in, in->dtype);
}

ax_status ax_running_run(ax_stage *stage, const void *instance, unsigned port, const ax_chunk *in)
{
    (void)port;
    void *out = ax_emit_like(stage, in);
    return out ? ax_running_apply(stage, instance, out, in) : ax_status_of(stage);
}
