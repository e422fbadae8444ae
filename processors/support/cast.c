/* Finds a kernel for the common conversions, and leaves the rest to plain code. */
#include "support/cast.h"

#include "numerics/kernels/entry.h"
#include "numerics/kernels/fold.h"
#include "numerics/kernels/pointwise.h"

void ax_convert(const ax_stage *stage, ax_dtype to, void *out, ax_dtype from, const void *in, size_t count)
{
    static const struct {
        int32_t low, high;
    } ranges[AX_BOOL + 1] = {
        [AX_I8] = {INT8_MIN, INT8_MAX}, [AX_I16] = {INT16_MIN, INT16_MAX}, [AX_I32] = {INT32_MIN, INT32_MAX},
        [AX_U8] = {0, UINT8_MAX},       [AX_U16] = {0, UINT16_MAX},
    };
    ax_simd simd = ax_simd_of(stage);
    if (from == AX_I16 && ax_dtype_is_real(to))
        ax_entry_kernels_for(simd, to)->from_int16(out, in, count);
    else if (from == AX_F32 && to == AX_F64)
        ax_pointwise_kernels_for(simd, from)->widen(out, in, count);
    else if (from == AX_F64 && to == AX_F32)
        ax_fold_kernels_for(simd, to)->narrow(out, in, count);
    else if (ax_dtype_is_real(from) && ranges[to].high > 0)
        ax_pointwise_kernels_for(simd, from)
            ->saturate(out, ax_dtype_size(to), in, count, ranges[to].low, ranges[to].high);
    else
        ax_dtype_convert(to, out, from, in, count);
}

const double *ax_widen_chunk(ax_stage *stage, const ax_chunk *in)
{
    if (in->layout->dtype == AX_F64)
        return in->data;
    double *values = ax_scratch(stage, ax_chunk_elements(in), sizeof *values);
    if (values)
        ax_convert(stage, AX_F64, values, in->layout->dtype, in->data, ax_chunk_elements(in));
    return values;
}
