/* Adds or subtracts the paired rows of two inputs. */
#include "stages/combine/sum.h"

#include "numerics/kernels/combine.h"
#include "support/binding.h"

const ax_setting ax_sum_table[] = {
    AX_BUFFER_DUR_SETTING(ax_sum_settings),
    AX_TOLERANCE_SETTING(ax_sum_settings),
    AX_OVERFLOW_SETTING(ax_sum_settings),
    {0},
};

ax_status ax_sum_configure(ax_stage *stage, const ax_sum_settings *given, double sign, ax_sum *self,
                           const ax_layout *const in[])
{
    self->sign = sign;
    AX_TRY(ax_pairing_configure(
        stage, &self->pairing,
        (ax_pairing_rules){given->buffer_dur, given->tolerance, 1e-6, given->on_overflow}, in));
    if (!in[0] || !in[1])
        return AX_OK;
    AX_TRY(ax_require_same_dims(stage, in));
    for (int dim = 0; dim < in[0]->rank; dim++) {
        size_t length = in[1]->dims[ax_layout_find(in[1], in[0]->dims[dim].name)].length;
        if (length != in[0]->dims[dim].length && length != 1)
            return ax_fail_as(stage, AX_INVALID_ARGUMENT, "bad_layout",
                              "its inputs are %s and %s; each length of the second must be the first's, or 1",
                              ax_layout_summarise(in[0]).text, ax_layout_summarise(in[1]).text);
    }
    AX_TRY(ax_notice_other_order(stage, in, AX_NO_DIM));
    ax_layout draft;
    AX_TRY(ax_broadcast_configure(stage, in, &self->broadcast, &draft));
    draft.dtype = ax_dtype_common(in[0]->dtype, in[1]->dtype);
    ax_set_output(stage, 0, &draft);
    return ax_status_of(stage);
}

/* One input's rows, in the shape and the dtype of the output. */
static const void *operand(ax_stage *stage, const ax_sum *self, const ax_rows *rows, const ax_chunk *out)
{
    const void *data = ax_broadcast_rows(stage, &self->broadcast, rows, out->rows);
    ax_dtype from = rows->backlog->layout->dtype, to = out->layout->dtype;
    void *converted = from == to ? NULL : ax_scratch(stage, ax_chunk_bytes(out), 1);
    if (converted)
        ax_dtype_convert(to, converted, from, data, ax_chunk_elements(out));
    return converted ? converted : data;
}

static ax_status add_rows(ax_stage *stage, const void *instance, const ax_rows rows[], size_t count)
{
    const ax_sum *self = instance;
    ax_map attrs;
    AX_TRY(ax_rows_attrs(stage, &rows[0], &attrs));
    ax_emission *out = ax_emit_at(stage, 0, &rows[0], count, attrs);
    if (!out)
        return ax_status_of(stage);
    ax_dtype dtype = out->chunk.layout->dtype;
    const void *a = operand(stage, self, &rows[0], &out->chunk),
               *b = operand(stage, self, &rows[1], &out->chunk);
    AX_TRY(ax_status_of(stage));
    ax_combine_kernels_for(ax_simd_of(stage), dtype)
        ->add(out->data, a, b, self->sign,
              ax_chunk_elements(&out->chunk) * (ax_dtype_is_complex(dtype) ? 2 : 1));
    return AX_OK;
}

ax_status ax_sum_run(ax_stage *stage, const void *instance, unsigned port, const ax_chunk *in)
{
    const ax_sum *self = instance;
    return ax_pairing_run(stage, &self->pairing, port, in, add_rows, self);
}

ax_status ax_sum_finish(ax_stage *stage, const void *instance)
{
    return ax_pairing_finish(stage, &((const ax_sum *)instance)->pairing);
}
