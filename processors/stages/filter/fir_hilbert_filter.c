/* An FIR Hilbert transformer. */
#include "stages/filter/equiripple.h"

static ax_status configure(ax_stage *stage, const void *options, void *instance, const ax_layout *const in[])
{
    const ax_hilbert_settings *given = options;
    if (given->order == 0)
        return ax_pass_through(stage);
    AX_TRY(ax_hilbert_declare(stage, given, instance, in[0]));
    return ax_filter_output(stage, in[0]);
}

AX_PROCESSOR(
    fir_hilbert_filter, .summary = "Shifts the phase of a band by a quarter of a cycle.",
    .details =
        "It is an equiripple design that delays by order / 2 samples and advances the phase by 90 degrees, "
        "so a sine becomes a cosine. Narrow transitions need a high order: `axdsp check` shows the "
        "weighted error as `ripple`. It starts and recovers as `fir_filter` does.",
    .examples = AX_LIST("fir_hilbert_filter(order=60, f_lo=20, trans_lo=30, f_hi=200, trans_hi=30)",
                        "fir_hilbert_filter(order=30, norm_band=[100, 300])"),
    .settings = ax_hilbert_table, .settings_size = sizeof(ax_hilbert_settings),
    .instance_size = sizeof(ax_convolver), .takes = {AX_TAKES_COMPLEX}, .state_version = 1,
    .check = ax_hilbert_check, .key = ax_filter_key, .configure = configure, .run = ax_convolver_run);
