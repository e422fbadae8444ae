/* Scales and shifts samples by tables that repeat. */
#include "numerics/kernels/linear.h"
#include "numerics/kernels/vector.h"

AX_INLINE void map_vector(ax_real *to, const ax_real *from, const double *scales, const double *offsets,
                          size_t lanes)
{
    ax_narrow(to, ax_widen(from, lanes) * ax_wide_load(scales, lanes) + ax_wide_load(offsets, lanes), lanes);
}

static void scale_and_shift(void *out, const void *in, size_t count, const double *scales,
                            const double *offsets, size_t period)
{
    for (size_t start = 0; start < count; start += period) {
        ax_real *to = (ax_real *)out + start;
        const ax_real *from = (const ax_real *)in + start;
        size_t end = count - start < period ? count - start : period, at = 0;
        for (; at + AX_WIDE_LANES <= end; at += AX_WIDE_LANES)
            map_vector(to + at, from + at, scales + at, offsets + at, AX_WIDE_LANES);
        if (at < end)
            map_vector(to + at, from + at, scales + at, offsets + at, end - at);
    }
}

AX_KERNELS(linear) = {.scale_and_shift = scale_and_shift};
