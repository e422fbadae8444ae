/* Maps a range of samples onto whole numbers. */
#include "stages/scale/codes.h"

ax_status ax_codes_check(ax_stage *stage, double min_val, double max_val)
{
    if (max_val - min_val >= DBL_MIN && isfinite(max_val - min_val))
        return AX_OK;
    return ax_fail(stage, "max_val is %g, but must be above min_val, which is %g, by a finite amount",
                   max_val, min_val);
}

ax_status ax_codes_configure(ax_stage *stage, ax_codes *codes, const ax_layout *in, ax_code_range range,
                             ax_dtype dtype)
{
    *codes = (ax_codes){ax_pointwise_kernels_for(ax_simd_of(stage), in->dtype), range, dtype};
    return ax_set_output_dtype(stage, in, dtype);
}

ax_status ax_codes_emit(ax_stage *stage, const ax_codes *codes, const ax_chunk *in, ax_map attrs)
{
    ax_chunk described = *in;
    described.attrs = attrs;
    size_t count = ax_chunk_elements(in);
    size_t size = ax_dtype_size(codes->dtype);
    void *out = ax_emit_like(stage, &described);
    double *wide = size == sizeof *wide ? ax_scratch(stage, count, size) : NULL;
    AX_TRY(ax_status_of(stage));
    codes->kernels->encode(wide ? wide : out, size, in->data, count, codes->range);
    if (wide) {
        for (size_t i = 0; i < count; i++)
            wide[i] = rint(wide[i]);
        ax_dtype_convert(codes->dtype, out, AX_F64, wide, count);
    }
    return AX_OK;
}
