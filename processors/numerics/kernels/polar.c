/* The few lanes that the series do not suit go to the maths library. */
#include "numerics/kernels/polar.h"
#include "numerics/kernels/across.h"
#include "numerics/kernels/trigonometry.h"

typedef struct {
    ax_vec first, second;
} pair;

AX_INLINE pair polar_of(pair given)
{
    ax_points point = {given.first, given.second};
    ax_vec x = point.x, y = point.y, angle = ax_quadrant_angle(point);
    angle = ax_select(x < 0, (ax_real)M_PI - angle, angle);
    pair result = {ax_sqrt(ax_fma(x, x, y * y)), ax_select(y < 0, -angle, angle)};

    ax_mask unusual = ax_is_extreme(point);
    for (size_t lane = 0; ax_any(unusual) && lane < AX_LANES; lane++) {
        if (unusual[lane]) {
            result.first[lane] = (ax_real)hypot(x[lane], y[lane]);
            result.second[lane] = (ax_real)atan2(y[lane] + 0.0, x[lane] + 0.0);
        }
    }
    return result;
}

AX_INLINE pair cartesian_of(pair given)
{
    ax_vec radius = given.first, angle = given.second;
    ax_points unit = ax_unit_circle(angle);
    pair result = {radius * unit.x, radius * unit.y};

    ax_mask unusual = ax_magnitude(angle) > AX_LARGEST_ANGLE;
    for (size_t lane = 0; ax_any(unusual) && lane < AX_LANES; lane++) {
        if (unusual[lane]) {
            double turned = angle[lane];
            result.first[lane] = (ax_real)(radius[lane] * cos(turned));
            result.second[lane] = (ax_real)(radius[lane] * sin(turned));
        }
    }
    return result;
}

AX_INLINE void convert(bool to_polar, ax_real *out, const ax_real *in, size_t count)
{
    for (size_t at = 0; at < count; at += 2 * AX_LANES) {
        size_t left = count - at;
        ax_vec low = ax_load(in + at, left);
        ax_vec high = left > AX_LANES ? ax_load(in + at + AX_LANES, left - AX_LANES) : ax_splat(0);
        pair given = {AX_SHUFFLE(low, high, AX_EVEN_LANES), AX_SHUFFLE(low, high, AX_ODD_LANES)};
        pair result = to_polar ? polar_of(given) : cartesian_of(given);
        ax_store(out + at, AX_SHUFFLE(result.first, result.second, AX_LOW_PAIRS), left);
        if (left > AX_LANES)
            ax_store(out + at + AX_LANES, AX_SHUFFLE(result.first, result.second, AX_HIGH_PAIRS),
                     left - AX_LANES);
    }
}

static void from_cartesian(void *out, const void *in, size_t pairs)
{
    convert(true, out, in, 2 * pairs);
}

static void to_cartesian(void *out, const void *in, size_t pairs)
{
    convert(false, out, in, 2 * pairs);
}

AX_KERNELS(polar) = {.from_cartesian = from_cartesian, .to_cartesian = to_cartesian};
