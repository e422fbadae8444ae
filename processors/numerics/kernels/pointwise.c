/* Functions of one sample at a time. Those that would lose digits in float32 work in doubles. */
#include "numerics/kernels/pointwise.h"
#include "numerics/kernels/elementary.h"

/* Defines `name`_kernel, which applies `name` to every vector, and to what is left over. */
#define DEFINE_KERNEL(name, lanes, load, store)                                                              \
    static void name##_kernel(void *out, const void *in, size_t count, double a, double b)                   \
    {                                                                                                        \
        const ax_real *from = in;                                                                            \
        ax_real *to = out;                                                                                   \
        size_t at = 0;                                                                                       \
        for (; at + (lanes) <= count; at += (lanes))                                                         \
            store(to + at, name(load(from + at, lanes), (constants){a, b}), lanes);                          \
        if (at < count)                                                                                      \
            store(to + at, name(load(from + at, count - at), (constants){a, b}), count - at);                \
    }
#define IN_SAMPLES(name) DEFINE_KERNEL(name, AX_LANES, ax_load, ax_store)
#define IN_DOUBLES(name) DEFINE_KERNEL(name, AX_WIDE_LANES, ax_widen, ax_narrow)
#define UNUSED __attribute__((unused))

typedef struct {
    double a, b;
} constants;

AX_INLINE ax_wide wide_absolute(ax_wide x)
{
    return (ax_wide)((ax_wide_bits)x & (UINT64_MAX >> 1));
}

/* These two leave NaN as it is. */
AX_INLINE ax_wide at_least(ax_wide x, double least)
{
    return ax_wide_select(x < least, ax_wide_splat(least), x);
}

AX_INLINE ax_wide at_most(ax_wide x, double most)
{
    return ax_wide_select(x > most, ax_wide_splat(most), x);
}

AX_INLINE ax_vec absolute(ax_vec x, UNUSED constants c)
{
    return (ax_vec)((ax_mask)x & ~(ax_mask)ax_splat((ax_real)-0.0));
}
IN_SAMPLES(absolute)

AX_INLINE ax_vec square(ax_vec x, UNUSED constants c)
{
    return x * x;
}
IN_SAMPLES(square)

AX_INLINE ax_vec square_root(ax_vec x, UNUSED constants c)
{
    return ax_sqrt(x);
}
IN_SAMPLES(square_root)

AX_INLINE ax_vec reciprocal(ax_vec x, UNUSED constants c)
{
    return 1 / x;
}
IN_SAMPLES(reciprocal)

AX_INLINE ax_wide whole_power(ax_wide x, constants c)
{
    ax_wide result = ax_wide_splat(1);
    if (c.a < 0)
        x = 1 / x;
    for (unsigned bits = (unsigned)fabs(c.a); bits; bits >>= 1, x *= x) {
        if (bits & 1)
            result *= x;
    }
    return result;
}
IN_DOUBLES(whole_power)

AX_INLINE ax_wide power(ax_wide x, constants c)
{
    ax_wide result = ax_wide_exp(c.a * ax_wide_log(wide_absolute(x)));
    /* Minus infinity to a fractional power is not NaN, as any other negative number is. */
    double lowest = isnan(c.b) ? -DBL_MAX : -INFINITY;
    return ax_wide_select((x < 0) & (x >= lowest), result * c.b, result);
}
IN_DOUBLES(power)

#if AX_REAL_BITS == 32
/* With x = 2^k m, x^a = 2^(a k + a log2 m). The large term is kept exact by taking only the leading bits of
 * a into it, and the other is small enough for float32 while a is. */
AX_INLINE ax_vec modest_power(ax_vec x, constants c)
{
    const double leading = (c.a + 0x1.8p40) - 0x1.8p40;
    ax_vec k;
    ax_vec fraction = ax_log_of_fraction(x, &k);
    ax_vec large = ax_within((float)leading * k, 200);
    ax_vec small = ax_fma(fraction, ax_splat((float)(c.a * M_LOG2E)), (float)(c.a - leading) * k);
    ax_vec whole = (large + small + AX_ROUNDER) - AX_ROUNDER;
    ax_vec result = ax_scaled_exp(whole, (large - whole + small) * (float)M_LN2);
    if (!ax_any(ax_has_no_logarithm(x)))
        return result;
    ax_vec special = ax_select(absolute(x, c) > FLT_MAX, ax_splat(c.a > 0 ? INFINITY : 0), ax_splat(NAN));
    special = ax_select(absolute(x, c) < FLT_MIN, ax_splat(c.a > 0 ? 0 : INFINITY), special);
    return ax_select(ax_has_no_logarithm(x), special, result);
}
IN_SAMPLES(modest_power)
#endif

AX_INLINE ax_vec logarithm(ax_vec x, constants c)
{
#if AX_REAL_BITS == 32
    /* The floor is never above a normal number, so most vectors need no comparison with it. */
    if (!ax_any(ax_has_no_logarithm(x)))
        return (ax_real)c.a * ax_log(x);
#endif
    return (ax_real)c.a * ax_log(ax_select(x < (ax_real)c.b, ax_splat((ax_real)c.b), x));
}
IN_SAMPLES(logarithm)

AX_INLINE ax_wide linear(ax_wide x, constants c)
{
    return ax_wide_fma(x, ax_wide_splat(c.a), ax_wide_splat(c.b));
}
IN_DOUBLES(linear)

AX_INLINE ax_vec clip(ax_vec x, constants c)
{
    x = ax_select(x < (ax_real)c.a, ax_splat((ax_real)c.a), x);
    return ax_select(x > (ax_real)c.b, ax_splat((ax_real)c.b), x);
}
IN_SAMPLES(clip)

AX_INLINE ax_vec anscombe(ax_vec x, UNUSED constants c)
{
    return 2 * ax_sqrt(x + (ax_real)0.375);
}
IN_SAMPLES(anscombe)

AX_INLINE ax_wide quarter_square(ax_wide x, constants c)
{
    return x * x * 0.25 - c.a;
}
IN_DOUBLES(quarter_square)

/* The closed form of Makitalo and Foi: x^2/4 + sqrt(3/2)/(4x) - 11/(8x^2) + 5 sqrt(3/2)/(8x^3) - 1/8.
 * It is 0 at sqrt(3/2), the transform of no counts, and no less than that is taken. */
AX_INLINE ax_wide unbiased_inverse_anscombe(ax_wide x, UNUSED constants c)
{
    const double root = sqrt(1.5);
    ax_wide r = 1 / x;
    ax_wide correction = ((0.625 * root * r - 1.375) * r + 0.25 * root) * r;
    return ax_wide_select(x <= root, ax_wide_splat(0), x * x * 0.25 - 0.125 + correction);
}
IN_DOUBLES(unbiased_inverse_anscombe)

AX_INLINE ax_vec expit(ax_vec x, UNUSED constants c)
{
    return 1 / (1 + ax_exp(-x));
}
IN_SAMPLES(expit)

/* What rounding took from a small u in sum = 1 + u, and so from its logarithm. u is from -1/2 to 1. */
AX_INLINE ax_wide lost_from_log(ax_wide u, ax_wide sum)
{
    return (u - (sum - 1)) * (2 - sum);
}

/* The logarithm of the odds. Near evens, those are formed as 1 + u. */
AX_INLINE ax_wide logit(ax_wide x, UNUSED constants c)
{
    ax_wide_mask near_evens = wide_absolute(x - 0.5) < 1.0 / 6;
    ax_wide u = ax_wide_select(near_evens, 2 * x - 1, x) / (1 - x);
    ax_wide odds = ax_wide_select(near_evens, 1 + u, u);
    return ax_wide_log(odds) + ax_wide_select(near_evens, lost_from_log(u, odds), ax_wide_splat(0));
}
IN_DOUBLES(logit)

/* min(x, 0) - ln(1 + e^-|x|) */
AX_INLINE ax_wide log_expit(ax_wide x, UNUSED constants c)
{
    ax_wide u = ax_wide_exp(-wide_absolute(x));
    return at_most(x, 0) - (ax_wide_log(1 + u) + lost_from_log(u, 1 + u));
}
IN_DOUBLES(log_expit)

AX_INLINE void magnitude(ax_real *to, const ax_real *from, size_t lanes)
{
    ax_wide real = {0};
    ax_wide imaginary = {0};
#pragma GCC unroll 8
    for (size_t lane = 0; lane < lanes; lane++) {
        real[lane] = from[2 * lane];
        imaginary[lane] = from[2 * lane + 1];
    }
    ax_wide squares = real * real + imaginary * imaginary;
    ax_narrow(to, ax_wide_sqrt(squares), lanes);
    ax_wide_mask exact = ((squares > 1e-290) & (squares <= DBL_MAX)) | ((real == 0) & (imaginary == 0));
    if (!ax_wide_any(~exact))
        return;
    for (size_t lane = 0; lane < lanes; lane++) {
        if (!exact[lane])
            to[lane] = (ax_real)hypot(from[2 * lane], from[2 * lane + 1]);
    }
}

static void magnitude_kernel(void *out, const void *in, size_t count, UNUSED double a, UNUSED double b)
{
    size_t at = 0;
    for (; at + AX_WIDE_LANES <= count; at += AX_WIDE_LANES)
        magnitude((ax_real *)out + at, (const ax_real *)in + 2 * at, AX_WIDE_LANES);
    for (; at < count; at++)
        magnitude((ax_real *)out + at, (const ax_real *)in + 2 * at, 1);
}

static void difference(void *out, const void *in, const void *before, size_t count, double factor)
{
    const ax_real *now = in;
    const ax_real *then = before;
    for (size_t at = 0; at < count; at += AX_LANES) {
        ax_vec step = ax_load(now + at, count - at) - ax_load(then + at, count - at);
        ax_store((ax_real *)out + at, step * (ax_real)factor, count - at);
    }
}

typedef int32_t integers __attribute__((vector_size(AX_WIDE_LANES * sizeof(int32_t))));

/* Stores the low `size` bytes of up to `count` lanes. */
AX_INLINE void store_integers(char *to, integers lanes, size_t size, size_t count)
{
    typedef uint16_t shorts __attribute__((vector_size(AX_WIDE_LANES * sizeof(uint16_t))));
    typedef uint8_t bytes __attribute__((vector_size(AX_WIDE_LANES)));
    shorts as_shorts = __builtin_convertvector(lanes, shorts);
    bytes as_bytes = __builtin_convertvector(as_shorts, bytes);
    integers last;
    void *whole = count < AX_WIDE_LANES ? (void *)&last : to;
    if (size == sizeof(int32_t))
        memcpy(whole, &lanes, sizeof lanes);
    else if (size == sizeof(uint16_t))
        memcpy(whole, &as_shorts, sizeof as_shorts);
    else
        memcpy(whole, &as_bytes, sizeof as_bytes);
    if (count < AX_WIDE_LANES)
        memcpy(to, &last, count * size);
}

/* The body of a kernel that turns `count` samples from `in` into integers of `size` bytes at `out`. */
#define EACH_WIDE_VECTOR(function, ...)                                                                      \
    do {                                                                                                     \
        size_t at = 0;                                                                                       \
        for (; at + AX_WIDE_LANES <= count; at += AX_WIDE_LANES)                                             \
            function((char *)out + at * size, size, (const ax_real *)in + at, AX_WIDE_LANES, __VA_ARGS__);   \
        if (at < count)                                                                                      \
            function((char *)out + at * size, size, (const ax_real *)in + at, count - at, __VA_ARGS__);      \
    } while (0)

AX_INLINE void encode_vector(char *to, size_t size, const ax_real *from, size_t lanes, ax_code_range range)
{
    ax_wide x = at_most(at_least(ax_widen(from, lanes), range.low), range.high);
    ax_wide code = (x - range.low) / (range.high - range.low) * range.steps + range.first;
    code = ax_wide_select(code >= range.first, code, ax_wide_splat(0));
    if (size == sizeof(double))
        ax_wide_store((double *)to, code, lanes);
    else /* The addition rounds, and leaves the whole number in the low bits. */
        store_integers(to, __builtin_convertvector((ax_wide_bits)(code + 0x1.8p52), integers), size, lanes);
}

static void encode(void *out, size_t size, const void *in, size_t count, ax_code_range range)
{
    EACH_WIDE_VECTOR(encode_vector, range);
}

AX_INLINE void saturate_vector(char *to, size_t size, const ax_real *from, size_t lanes, double low,
                               double high)
{
    ax_wide x = at_most(at_least(ax_widen(from, lanes), low), high);
    x = ax_wide_select(x >= low, x, ax_wide_splat(0));
    store_integers(to, __builtin_convertvector(x, integers), size, lanes);
}

static void saturate(void *out, size_t size, const void *in, size_t count, int32_t low, int32_t high)
{
    typedef int32_t whole __attribute__((vector_size(AX_LANES * sizeof(int32_t))));
    typedef uint16_t shorts __attribute__((vector_size(AX_LANES * sizeof(uint16_t))));
    /* Sixteen bits, the usual case, need no doubles. */
    for (; size == sizeof(uint16_t) && count >= AX_LANES; count -= AX_LANES) {
        ax_vec x = ax_load(in, AX_LANES);
        x = ax_select(x <= INFINITY, clip(x, (constants){low, high}), ax_splat(0));
        shorts codes = __builtin_convertvector(__builtin_convertvector(x, whole), shorts);
        memcpy(out, &codes, sizeof codes);
        in = (const ax_real *)in + AX_LANES;
        out = (char *)out + sizeof codes;
    }
    EACH_WIDE_VECTOR(saturate_vector, low, high);
}

static void widen(double *out, const void *in, size_t count)
{
    size_t at = 0;
    for (; at + AX_WIDE_LANES <= count; at += AX_WIDE_LANES)
        ax_wide_store(out + at, ax_widen((const ax_real *)in + at, AX_WIDE_LANES), AX_WIDE_LANES);
    for (; at < count; at++)
        out[at] = ((const ax_real *)in)[at];
}

static void rectify(void *out, const void *in, size_t rows, size_t width, const double *gains,
                    const double *offsets)
{
    size_t count = rows * width;
    size_t advance = width ? AX_WIDE_LANES % width : 0;
    for (size_t at = 0, column = 0; at < count; at += AX_WIDE_LANES) {
        ax_wide y = ax_wide_fma(ax_widen((const ax_real *)in + at, count - at),
                                ax_wide_load(gains + column, AX_WIDE_LANES),
                                ax_wide_load(offsets + column, AX_WIDE_LANES));
        ax_narrow((ax_real *)out + at, at_least(y, 0), count - at);
        column += advance;
        column -= column >= width ? width : 0;
    }
}

static void mix(void *out, const void *in, size_t rows, size_t width, const double *amounts,
                const double *shares)
{
    const ax_real *from = in;
    ax_real *to = out;
    for (size_t row = 0; row < rows; row++, from += width, to += width) {
        ax_wide amount = ax_wide_splat(amounts[row]);
        for (size_t at = 0; at < width; at += AX_WIDE_LANES) {
            size_t left = width - at;
            ax_narrow(to + at,
                      ax_wide_fma(amount, ax_wide_load(shares + at, left), ax_widen(from + at, left)), left);
        }
    }
}

AX_KERNELS(pointwise) = {
    .functions =
        {
            [AX_ABSOLUTE] = absolute_kernel,
            [AX_MAGNITUDE] = magnitude_kernel,
            [AX_SQUARE] = square_kernel,
            [AX_SQUARE_ROOT] = square_root_kernel,
            [AX_RECIPROCAL] = reciprocal_kernel,
            [AX_WHOLE_POWER] = whole_power_kernel,
            [AX_MODEST_POWER] = AX_BY_TYPE(modest_power_kernel, power_kernel),
            [AX_POWER] = power_kernel,
            [AX_LOGARITHM] = logarithm_kernel,
            [AX_LINEAR] = linear_kernel,
            [AX_CLIP] = clip_kernel,
            [AX_ANSCOMBE] = anscombe_kernel,
            [AX_QUARTER_SQUARE] = quarter_square_kernel,
            [AX_UNBIASED_INVERSE_ANSCOMBE] = unbiased_inverse_anscombe_kernel,
            [AX_EXPIT] = expit_kernel,
            [AX_LOGIT] = logit_kernel,
            [AX_LOG_EXPIT] = log_expit_kernel,
        },
    .difference = difference,
    .encode = encode,
    .saturate = saturate,
    .widen = widen,
    .rectify = rectify,
    .mix = mix,
};
