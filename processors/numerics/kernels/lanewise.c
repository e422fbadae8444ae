/* One loop for each operation of a formula. The few lanes that a series does not suit go to the maths
 * library. */
#include "numerics/kernels/lanewise.h"
#include "numerics/kernels/elementary.h"
#include "numerics/kernels/trigonometry.h"

#define IGNORED __attribute__((unused))

/* Defines the kernel `name`, whose result is `expression` of the operands A, B, C and D. */
#define DEFINE_OPERATION(name, unroll, expression)                                                           \
    static void name(void *out, const void *a, IGNORED const void *b, IGNORED const void *c,                 \
                     IGNORED const void *d, size_t count)                                                    \
    {                                                                                                        \
        _Pragma(unroll) for (size_t at = 0; at < count; at += AX_LANES)                                      \
            ax_store((ax_real *)out + at, expression, AX_LANES);                                             \
    }
#define LIGHT(name, expression) DEFINE_OPERATION(name, "GCC unroll 4", expression)
#define HEAVY(name, expression) DEFINE_OPERATION(name, "GCC unroll 1", expression)
#define OPERAND(array) ax_load((const ax_real *)(array) + at, AX_LANES)
#define A OPERAND(a)
#define B OPERAND(b)
#define C OPERAND(c)
#define D OPERAND(d)

AX_INLINE ax_vec truth(ax_mask mask)
{
    return (ax_vec)(mask & (ax_mask)ax_splat(1));
}

AX_INLINE ax_vec with_sign(ax_vec value, ax_vec sign)
{
    return ax_select((ax_mask)ax_splat(-0.0F), sign, value);
}

AX_INLINE ax_mask is_nan(ax_vec value)
{
    return ~(value <= INFINITY);
}

/* From this size on, every number is whole; so adding it rounds a smaller one. */
#define ALL_WHOLE AX_BY_TYPE(0x1p23F, 0x1p52)

AX_INLINE ax_vec nearest_whole(ax_vec value)
{
    ax_vec size = ax_magnitude(value);
    return ax_select(size < ALL_WHOLE, with_sign((size + ALL_WHOLE) - ALL_WHOLE, value), value);
}

/* Replaces the lanes of `result` that are set in `chosen` with what the maths library gives. */
AX_INLINE ax_vec from_library(ax_vec result, ax_mask chosen, double function(double, double), ax_vec first,
                              ax_vec second)
{
    for (size_t lane = 0; ax_any(chosen) && lane < AX_LANES; lane++) {
        if (chosen[lane])
            result[lane] = (ax_real)function(first[lane], second[lane]);
    }
    return result;
}

static double library_sine(double angle, IGNORED double unused)
{
    return sin(angle);
}

static double library_cosine(double angle, IGNORED double unused)
{
    return cos(angle);
}

AX_INLINE ax_vec distance(ax_vec x, ax_vec y)
{
    return from_library(ax_sqrt(ax_fma(x, x, y * y)), ax_is_extreme((ax_points){x, y}), hypot, x, y);
}

AX_INLINE ax_vec angle_of(ax_vec y, ax_vec x)
{
    ax_vec angle = ax_quadrant_angle((ax_points){x, y});
    angle = ax_select(with_sign(ax_splat(1), x) < 0, (ax_real)M_PI - angle, angle);
    return from_library(with_sign(angle, y), ax_is_extreme((ax_points){x, y}), atan2, y, x);
}

/* Near zero, the series of the exponential without its leading 1. */
AX_INLINE ax_vec exp_less_one(ax_vec x)
{
    ax_vec series = ax_splat(0);
#pragma GCC unroll 12
    for (int n = AX_BY_TYPE(5, 11); n >= 0; n--)
        series = ax_fma(series, x, ax_splat((ax_real)ax_exp_terms[n]));
    return ax_select(ax_magnitude(x) < (ax_real)(M_LN2 / 2), ax_fma(series, x * x, x), ax_exp(x) - 1);
}

/* In doubles, as the exponent magnifies the logarithm's error. */
AX_INLINE ax_vec power_of_magnitude(ax_vec base, ax_vec exponent)
{
    ax_real bases[AX_LANES], exponents[AX_LANES];
    ax_store(bases, ax_magnitude(base), AX_LANES);
    ax_store(exponents, exponent, AX_LANES);
    for (size_t at = 0; at < AX_LANES; at += AX_WIDE_LANES) {
        ax_wide logarithm = ax_wide_log(ax_widen(bases + at, AX_WIDE_LANES));
        ax_narrow(bases + at, ax_wide_exp(ax_widen(exponents + at, AX_WIDE_LANES) * logarithm),
                  AX_WIDE_LANES);
    }
    return ax_select((exponent == 0) | (ax_magnitude(base) == 1), ax_splat(1), ax_load(bases, AX_LANES));
}

AX_INLINE ax_vec power_of(ax_vec base, ax_vec exponent)
{
    ax_vec result = power_of_magnitude(base, exponent);
    ax_mask is_whole = nearest_whole(exponent) == exponent;
    ax_mask is_odd = is_whole & (2 * nearest_whole(exponent / 2) != exponent);
    return ax_select((base < 0) & ax_finite(base) & ~is_whole, ax_splat(NAN),
                     ax_select(is_odd, with_sign(result, base), result));
}

LIGHT(negative, -A)
LIGHT(add, A + B)
LIGHT(subtract, A - B)
LIGHT(multiply, (A) * (B))
LIGHT(divide, A / B)
LIGHT(product_plus, (A) * (B) + C)
LIGHT(product_minus, (A) * (B)-C)
LIGHT(minus_product, C - A * B)
LIGHT(product_plus_product, (A) * (B) + C * D)
LIGHT(product_minus_product, (A) * (B)-C * D)
LIGHT(absolute, ax_magnitude(A))
LIGHT(copy_sign, with_sign(A, B))
LIGHT(minimum, ax_select((A < B) | is_nan(A), A, B))
LIGHT(maximum, ax_select((A > B) | is_nan(A), A, B))
LIGHT(less, truth(A < B))
LIGHT(less_equal, truth(A <= B))
LIGHT(equal, truth(A == B))
LIGHT(not_equal, truth(A != B))
LIGHT(where, ax_select(A != 0, B, C))
LIGHT(finite_or, ax_select(ax_finite(A), A, B))
HEAVY(round_to_whole, nearest_whole(A))
HEAVY(truncated_remainder, from_library(A, ~(ax_magnitude(A) < ax_magnitude(B)), fmod, A, B))
HEAVY(square_root, ax_sqrt(A))
HEAVY(hypotenuse, distance(A, B))
HEAVY(exponential, ax_exp(A))
HEAVY(exponential_less_one, exp_less_one(A))
HEAVY(logarithm, ax_log(A))
HEAVY(power, power_of(A, B))
HEAVY(sine, from_library(ax_unit_circle(A).y, ax_magnitude(A) > AX_LARGEST_ANGLE, library_sine, A, A))
HEAVY(cosine, from_library(ax_unit_circle(A).x, ax_magnitude(A) > AX_LARGEST_ANGLE, library_cosine, A, A))
HEAVY(arctangent, angle_of(A, B))

/* Runs `statement` for each i below `count`, in loops of a fixed length that the compiler makes vectors of.
 */
#define EACH_ELEMENT(statement)                                                                              \
    do {                                                                                                     \
        size_t whole = count - count % (2 * AX_LANES);                                                       \
        for (size_t at = 0; at < whole; at += 2 * AX_LANES) {                                                \
            _Pragma("GCC unroll 32") for (size_t lane = 0; lane < 2 * AX_LANES; lane++)                      \
            {                                                                                                \
                size_t i = at + lane;                                                                        \
                statement;                                                                                   \
            }                                                                                                \
        }                                                                                                    \
        for (size_t i = whole; i < count; i++) {                                                             \
            statement;                                                                                       \
        }                                                                                                    \
    } while (0)

static void load(void *restrict out, const void *restrict in, ax_dtype dtype, unsigned part, size_t count)
{
    ax_real *to = out;
    const float *singles = (const float *)in + part;
    const double *doubles = (const double *)in + part;
    if (count % AX_LANES)
        ax_store(to + (count - count % AX_LANES), ax_splat(0), AX_LANES);
    if (dtype == AX_F32)
        EACH_ELEMENT(to[i] = singles[i]);
    else if (dtype == AX_F64)
        EACH_ELEMENT(to[i] = (ax_real)doubles[i]);
    else if (dtype == AX_C64)
        EACH_ELEMENT(to[i] = singles[2 * i]);
    else
        EACH_ELEMENT(to[i] = (ax_real)doubles[2 * i]);
}

static void store(void *restrict out, ax_dtype dtype, const void *restrict real,
                  const void *restrict imaginary, size_t count)
{
    const ax_real *x = real, *y = imaginary;
    float *singles = out;
    double *doubles = out;
    if (dtype == AX_F32)
        EACH_ELEMENT(singles[i] = (float)x[i]);
    else if (dtype == AX_F64)
        EACH_ELEMENT(doubles[i] = x[i]);
    else if (dtype == AX_C64)
        EACH_ELEMENT(singles[2 * i] = (float)x[i]; singles[2 * i + 1] = (float)y[i]);
    else
        EACH_ELEMENT(doubles[2 * i] = x[i]; doubles[2 * i + 1] = y[i]);
}

static void fill(void *out, double value, size_t count)
{
#pragma GCC unroll 4
    for (size_t at = 0; at < count; at += AX_LANES)
        ax_store((ax_real *)out + at, ax_splat((ax_real)value), AX_LANES);
}

AX_KERNELS(lanewise) = {
    .lanes = AX_LANES,
    .operations =
        {
            [AX_LANE_NEGATIVE] = negative,
            [AX_LANE_ADD] = add,
            [AX_LANE_SUBTRACT] = subtract,
            [AX_LANE_MULTIPLY] = multiply,
            [AX_LANE_DIVIDE] = divide,
            [AX_LANE_PRODUCT_PLUS] = product_plus,
            [AX_LANE_PRODUCT_MINUS] = product_minus,
            [AX_LANE_MINUS_PRODUCT] = minus_product,
            [AX_LANE_PRODUCT_PLUS_PRODUCT] = product_plus_product,
            [AX_LANE_PRODUCT_MINUS_PRODUCT] = product_minus_product,
            [AX_LANE_ABSOLUTE] = absolute,
            [AX_LANE_COPYSIGN] = copy_sign,
            [AX_LANE_MINIMUM] = minimum,
            [AX_LANE_MAXIMUM] = maximum,
            [AX_LANE_LESS] = less,
            [AX_LANE_LESS_EQUAL] = less_equal,
            [AX_LANE_EQUAL] = equal,
            [AX_LANE_NOT_EQUAL] = not_equal,
            [AX_LANE_WHERE] = where,
            [AX_LANE_FINITE_OR] = finite_or,
            [AX_LANE_RINT] = round_to_whole,
            [AX_LANE_FMOD] = truncated_remainder,
            [AX_LANE_SQRT] = square_root,
            [AX_LANE_HYPOT] = hypotenuse,
            [AX_LANE_EXP] = exponential,
            [AX_LANE_EXPM1] = exponential_less_one,
            [AX_LANE_LOG] = logarithm,
            [AX_LANE_POWER] = power,
            [AX_LANE_SIN] = sine,
            [AX_LANE_COS] = cosine,
            [AX_LANE_ARCTAN2] = arctangent,
        },
    .load = load,
    .store = store,
    .fill = fill,
};
