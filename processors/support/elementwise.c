/* Runs a function of one sample over a chunk. */
#include "support/elementwise.h"

ax_status ax_set_output_dtype(ax_stage *stage, const ax_layout *in, ax_dtype dtype)
{
    ax_layout draft = *in;
    draft.dtype = dtype;
    ax_set_output(stage, 0, &draft);
    return ax_status_of(stage);
}

void ax_key_on_parts(const void *settings, unsigned port, const ax_layout *in, ax_state_key *key)
{
    (void)settings;
    (void)port;
    key->rule.extra = ax_dtype_is_complex(in->dtype);
}

ax_status ax_elementwise_configure(ax_stage *stage, void *instance, const ax_layout *in, ax_elementwise plan)
{
    plan.kernel = ax_pointwise_kernels_for(ax_simd_of(stage), in->dtype)->functions[plan.function];
    *(ax_elementwise *)instance = plan;
    if (plan.of_complex && ax_dtype_is_complex(in->dtype))
        ax_spend_per_row(stage, 100 * (double)in->width);
    bool turns_real = plan.function == AX_MAGNITUDE;
    return ax_set_output_dtype(stage, in, turns_real ? ax_dtype_of_part(in->dtype) : in->dtype);
}

static double complex linear(double complex x, double a, double b)
{
    return a * x + b;
}

ax_status ax_elementwise_linear(ax_stage *stage, void *instance, const ax_layout *in, double a, double b)
{
    return ax_elementwise_configure(stage, instance, in, (ax_elementwise){AX_LINEAR, a, b, linear});
}

static void run_complex(const ax_elementwise *self, void *out, const ax_chunk *in)
{
    size_t count = ax_chunk_elements(in);
    const float complex *singles = in->data;
    const double complex *doubles = in->data;
    for (size_t i = 0; i < count; i++) {
        if (in->layout->dtype == AX_C64)
            ((float complex *)out)[i] = (float complex)self->of_complex(singles[i], self->a, self->b);
        else
            ((double complex *)out)[i] = self->of_complex(doubles[i], self->a, self->b);
    }
}

ax_status ax_elementwise_run(ax_stage *stage, const void *instance, unsigned port, const ax_chunk *in)
{
    (void)port;
    const ax_elementwise *self = instance;
    void *out = ax_emit_like(stage, in);
    if (!out)
        return ax_status_of(stage);
    if (self->of_complex && ax_dtype_is_complex(in->layout->dtype))
        run_complex(self, out, in);
    else
        self->kernel(out, in->data, ax_chunk_elements(in), self->a, self->b);
    return AX_OK;
}
