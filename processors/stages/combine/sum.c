/* Adds or subtracts the paired rows of two inputs. */
#include "stages/combine/sum.h"

#include <string.h>

#include "numerics/kernels/combine.h"

const ax_setting ax_sum_table[] = {
    AX_BUFFER_DUR_SETTING(ax_sum_settings),
    AX_TOLERANCE_SETTING(ax_sum_settings),
    AX_OVERFLOW_SETTING(ax_sum_settings),
    {0},
};

static const size_t *plan_broadcast(ax_stage *stage, const ax_layout *a, const ax_layout *b)
{
    size_t *sources = ax_spend(stage, 64.0 * (double)a->width) == AX_OK
                          ? ax_derived(stage, a->width, sizeof *sources)
                          : NULL;
    for (int dim = 0; sources && dim < a->rank; dim++) {
        if (dim == a->chunk_dim || b->dims[dim].length == 1)
            continue;
        ax_split to = ax_layout_split(a, dim), from = ax_layout_split(b, dim);
        for (size_t i = 0; i < a->width; i++)
            sources[i] += i / to.inner % to.length * from.inner;
    }
    return sources;
}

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
        if (in[1]->dims[dim].length != in[0]->dims[dim].length && in[1]->dims[dim].length != 1)
            return ax_fail_as(stage, AX_INVALID_ARGUMENT, "bad_layout",
                              "its inputs are %s and %s; each length of the second must be the first's, or 1",
                              ax_layout_summarise(in[0]).text, ax_layout_summarise(in[1]).text);
    }
    if (in[0]->width != in[1]->width)
        self->sources = plan_broadcast(stage, in[0], in[1]);
    ax_layout draft = *in[0];
    draft.dtype = ax_dtype_common(in[0]->dtype, in[1]->dtype);
    ax_set_output(stage, 0, &draft);
    return ax_status_of(stage);
}

static const char *as_dtype(ax_stage *stage, const ax_rows *rows, size_t count, ax_dtype dtype)
{
    const ax_layout *layout = rows->backlog->layout;
    if (layout->dtype == dtype)
        return rows->data;
    char *converted = ax_scratch(stage, count * layout->width, ax_dtype_size(dtype));
    if (converted)
        ax_dtype_convert(dtype, converted, layout->dtype, rows->data, count * layout->width);
    return converted;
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
    size_t width = out->chunk.layout->width, size = ax_dtype_size(dtype);
    const char *a = as_dtype(stage, &rows[0], count, dtype), *b = as_dtype(stage, &rows[1], count, dtype);
    if (!a || !b)
        return ax_status_of(stage);
    if (self->sources) {
        char *next = out->data;
        for (size_t row = 0; row < count; row++, b += rows[1].backlog->layout->width * size) {
            for (size_t i = 0; i < width; i++, next += size)
                memcpy(next, b + self->sources[i] * size, size);
        }
        b = out->data;
    }
    ax_combine_kernels_for(ax_simd_of(stage), dtype)
        ->add(out->data, a, b, self->sign, count * width * (ax_dtype_is_complex(dtype) ? 2 : 1));
    return AX_OK;
}

ax_status ax_sum_run(ax_stage *stage, const void *instance, unsigned port, const ax_chunk *in)
{
    const ax_sum *self = instance;
    return ax_pairing_run(stage, &self->pairing, port, in, add_rows, self);
}
