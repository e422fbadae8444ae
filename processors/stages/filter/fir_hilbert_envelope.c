/* The size of the analytic signal, from an FIR Hilbert transformer. */
#include "stages/filter/equiripple.h"

typedef struct {
    ax_convolver convolver;
    size_t delay;  /* in rows */
    int64_t *seen; /* rows, up to the delay; the real part is zero until then */
} instance;

static ax_status check(ax_stage *stage, const void *options)
{
    const ax_hilbert_settings *given = options;
    if (given->order == 0)
        return ax_fail(stage, "order=0 gives no envelope; it must be at least 1");
    return ax_hilbert_check(stage, options);
}

static ax_status configure(ax_stage *stage, const void *options, void *memory, const ax_layout *const in[])
{
    instance *self = memory;
    AX_TRY(ax_hilbert_declare(stage, options, &self->convolver, in[0]));
    self->delay = self->convolver.longest / 2;
    self->seen = ax_counter(stage, "seen", 1, 0, (int64_t)self->delay);
    ax_layout out = *in[0];
    out.dtype = AX_F32;
    return ax_filter_output(stage, &out);
}

static ax_status run(ax_stage *stage, const void *memory, unsigned port, const ax_chunk *in)
{
    (void)port;
    const instance *self = memory;
    size_t width = self->convolver.width, row_bytes = self->convolver.row_bytes;
    float *out = ax_emit_like(stage, in);
    char *imaginary = ax_scratch(stage, in->rows, row_bytes);
    const char *samples = imaginary ? ax_convolver_apply(stage, &self->convolver, imaginary, in) : NULL;
    if (!samples)
        return ax_status_of(stage);
    size_t early = self->delay - (size_t)*self->seen;
    early = early < in->rows ? early : in->rows;
    *self->seen += (int64_t)early;
    const ax_fir_kernels *kernels = self->convolver.kernels;
    kernels->magnitude(out, NULL, imaginary, early * width);
    kernels->magnitude(out + early * width, samples + (self->delay + early) * row_bytes,
                       imaginary + early * row_bytes, (in->rows - early) * width);
    return AX_OK;
}

AX_PROCESSOR(
    fir_hilbert_envelope, .summary = "Gives the envelope of a signal, as the size of its analytic signal.",
    .details =
        "The imaginary part is `fir_hilbert_filter`'s output, and the real part is the input delayed by "
        "order / 2 samples, with zeros before its start. The real part is not filtered, so the input "
        "should already lie in the pass band. The output is always float32.",
    .keywords = AX_LIST("envelope", "hilbert", "analytic"),
    .examples = AX_LIST("fir_hilbert_envelope(order=60, f_lo=20, trans_lo=30, f_hi=200, trans_hi=30)"),
    .settings = ax_hilbert_table, .settings_size = sizeof(ax_hilbert_settings),
    .instance_size = sizeof(instance), .state_version = 1, .check = check, .configure = configure,
    .run = run);
