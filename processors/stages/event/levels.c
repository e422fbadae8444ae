/* Restates every comparison with a level as sign * sample >= bound. */
#include "stages/event/levels.h"

#include <float.h>

#include "array/matching.h"
#include "numerics/kernels/pointwise.h"
#include "support/positions.h"

/* The lowest sample that reaches `level`, or if `strict` passes it. Denormals count as zero. */
static double lowest_sample(ax_dtype dtype, double level, bool strict)
{
    bool single = dtype == AX_F32;
    double nearest = single ? (float)level : level;
    if (strict ? nearest > level : nearest >= level)
        return nearest;
    if (nearest == 0)
        return single ? FLT_MIN : DBL_MIN;
    return single ? nextafterf((float)nearest, INFINITY) : nextafter(nearest, INFINITY);
}

ax_status ax_levels_configure(ax_stage *stage, ax_levels *levels, const ax_layout *in, const char *setting,
                              ax_numbers values, ax_names channels, ax_side side)
{
    size_t count = ax_size_add(in->width, AX_ROW_OVERLAP);
    if (channels.count)
        values = ax_numbers_along(values, in, ax_layout_channel_dim(in));
    double *bounds = ax_spread_over_row(stage, in, setting, &values);
    double *signs = ax_scratch(stage, count, sizeof *signs);
    levels->signs = ax_derived(stage, count, ax_dtype_size(in->dtype));
    levels->levels = ax_derived(stage, count, ax_dtype_size(in->dtype));
    AX_TRY(ax_status_of(stage));
    for (size_t i = 0; i < count; i++) {
        bool downward = side == AX_AT_OR_BEYOND ? bounds[i] < 0 : side == AX_BELOW || side == AX_AT_OR_BELOW;
        signs[i] = downward ? -1 : 1;
        bounds[i] = lowest_sample(in->dtype, signs[i] * bounds[i], side == AX_ABOVE || side == AX_BELOW);
    }
    ax_dtype_convert(in->dtype, levels->signs, AX_F64, signs, count);
    ax_dtype_convert(in->dtype, levels->levels, AX_F64, bounds, count);
    levels->kernels = ax_level_kernels_for(ax_simd_of(stage), in->dtype);
    levels->width = in->width;
    return AX_OK;
}

const uint64_t *ax_levels_mark(ax_stage *stage, const ax_levels *levels, const void *samples, size_t rows)
{
    size_t count = rows * levels->width;
    uint64_t *words = ax_scratch(stage, count / AX_WORD_BITS + 1, sizeof *words);
    if (words)
        levels->kernels->mark(words, samples, count, levels->width, levels->signs, levels->levels);
    return words;
}
