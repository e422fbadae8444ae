/* Mixed-radix decimation in frequency, in place. With a channel in each lane nothing is shuffled, and
 * putting the bins back in order is only a table look-up as they are read. */
#include "numerics/kernels/fft.h"
#include "base/budget.h"
#include "numerics/kernels/fft_lanes.h"

enum {
    MAX_RADIX = 8,
    CACHED_BYTES = 16384, /* a block of this size takes all its passes without leaving the first cache */
};

/* a - ib and a + ib. */
AX_INLINE void cross(ax_point a, ax_point b, ax_point *minus, ax_point *plus)
{
    *minus = (ax_point){a.real + b.imaginary, a.imaginary - b.real};
    *plus = (ax_point){a.real - b.imaginary, a.imaginary + b.real};
}

/* factor * a + b. */
AX_INLINE ax_point scale_add(double factor, ax_point a, ax_point b)
{
    ax_vec scale = ax_splat((ax_real)factor);
    return (ax_point){ax_fma(scale, a.real, b.real), ax_fma(scale, a.imaginary, b.imaginary)};
}

/* a - i factor b and a + i factor b. */
AX_INLINE void scale_cross(ax_point a, double factor, ax_point b, ax_point *minus, ax_point *plus)
{
    ax_point turned = {b.imaginary, -b.real};
    *minus = scale_add(factor, turned, a);
    *plus = scale_add(-factor, turned, a);
}

AX_INLINE void butterfly_2(ax_point x[2])
{
    ax_point sum = ax_point_add(x[0], x[1]);
    x[1] = ax_point_subtract(x[0], x[1]);
    x[0] = sum;
}

AX_INLINE void butterfly_3(ax_point x[3])
{
    const double sin_60 = 0.86602540378443864676;
    ax_point sum = ax_point_add(x[1], x[2]);
    scale_cross(scale_add(-0.5, sum, x[0]), sin_60, ax_point_subtract(x[1], x[2]), &x[1], &x[2]);
    x[0] = ax_point_add(x[0], sum);
}

AX_INLINE void butterfly_4(ax_point x[4])
{
    ax_point even = ax_point_add(x[0], x[2]), odd = ax_point_add(x[1], x[3]);
    cross(ax_point_subtract(x[0], x[2]), ax_point_subtract(x[1], x[3]), &x[1], &x[3]);
    x[0] = ax_point_add(even, odd);
    x[2] = ax_point_subtract(even, odd);
}

AX_INLINE void butterfly_5(ax_point x[5])
{
    const double root_5_over_4 = 0.55901699437494742410, sin_72 = 0.95105651629515357212;
    const double sin_36_over_sin_72 = 0.61803398874989484820;
    ax_point outer = ax_point_add(x[1], x[4]), inner = ax_point_add(x[2], x[3]);
    ax_point outer_odd = ax_point_subtract(x[1], x[4]), inner_odd = ax_point_subtract(x[2], x[3]);
    ax_point sum = ax_point_add(outer, inner), difference = ax_point_subtract(outer, inner);
    ax_point centre = scale_add(-0.25, sum, x[0]);
    scale_cross(scale_add(root_5_over_4, difference, centre), sin_72,
                scale_add(sin_36_over_sin_72, inner_odd, outer_odd), &x[1], &x[4]);
    scale_cross(scale_add(-root_5_over_4, difference, centre), sin_72,
                scale_add(-sin_36_over_sin_72, outer_odd, inner_odd), &x[3], &x[2]);
    x[0] = ax_point_add(x[0], sum);
}

AX_INLINE void butterfly_8(ax_point x[8])
{
    ax_point even[4] = {x[0], x[2], x[4], x[6]}, odd[4] = {x[1], x[3], x[5], x[7]};
    butterfly_4(even);
    butterfly_4(odd);
    ax_point first = {odd[1].real + odd[1].imaginary, odd[1].imaginary - odd[1].real};
    ax_point third = {odd[3].real + odd[3].imaginary, odd[3].imaginary - odd[3].real};
    x[0] = ax_point_add(even[0], odd[0]);
    x[4] = ax_point_subtract(even[0], odd[0]);
    x[1] = scale_add(M_SQRT1_2, first, even[1]);
    x[5] = scale_add(-M_SQRT1_2, first, even[1]);
    cross(even[2], odd[2], &x[2], &x[6]);
    scale_cross(even[3], M_SQRT1_2, third, &x[3], &x[7]);
}

/* Transforms `radix` points that lie `span` apart, and then rotates them unless `twiddles` is NULL. */
AX_INLINE void butterfly(size_t radix, ax_point *points, size_t span, const ax_real *twiddles)
{
    ax_point x[MAX_RADIX];
#pragma GCC unroll 8
    for (size_t i = 0; i < radix; i++)
        x[i] = points[i * span];
    if (radix == 2)
        butterfly_2(x);
    else if (radix == 3)
        butterfly_3(x);
    else if (radix == 4)
        butterfly_4(x);
    else if (radix == 5)
        butterfly_5(x);
    else
        butterfly_8(x);
#pragma GCC unroll 8
    for (size_t i = 0; i < radix; i++)
        points[i * span] = i && twiddles ? ax_point_rotate(x[i], twiddles + 2 * (i - 1)) : x[i];
}

AX_INLINE void split_blocks(size_t radix, const ax_fft_pass *pass, ax_point *points, size_t count)
{
    size_t span = pass->span;
    const ax_real *twiddles = pass->twiddles;
    for (ax_point *block = points; block < points + count; block += radix * span) {
        butterfly(radix, block, span, NULL);
        for (size_t i = 1; twiddles && i < span; i++)
            butterfly(radix, block + i, span, twiddles + 2 * (radix - 1) * i);
    }
}

static void run_pass(const ax_fft_pass *pass, ax_point *points, size_t count)
{
    switch (pass->radix) {
    case 2:
        split_blocks(2, pass, points, count);
        break;
    case 3:
        split_blocks(3, pass, points, count);
        break;
    case 4:
        split_blocks(4, pass, points, count);
        break;
    case 5:
        split_blocks(5, pass, points, count);
        break;
    default:
        split_blocks(8, pass, points, count);
    }
}

/* Finishes one block before it starts the next, so that each level of cache is filled once. */
static void run_passes(const ax_fft_pass *pass, const ax_fft_pass *end, ax_point *points, size_t count)
{
    for (; pass < end; pass++) {
        run_pass(pass, points, count);
        if (count * sizeof *points > CACHED_BYTES) {
            for (size_t i = 0; i < pass->radix; i++)
                run_passes(pass + 1, end, points + i * pass->span, pass->span);
            return;
        }
    }
}

static void in_place(const ax_fft_plan *plan, void *scratch)
{
    ax_point *points = scratch;
    const ax_fft_plan *padded = plan->convolution;
    if (!padded) {
        run_passes(plan->passes, plan->passes + plan->pass_count, points, plan->points);
        return;
    }
    const ax_real *chirp = plan->chirp, *spectrum = plan->chirp_spectrum;
    ax_point *product = points + padded->points;
    for (size_t i = 0; i < plan->points; i++)
        points[i] = ax_point_rotate(points[i], chirp + 2 * i);
    memset(points + plan->points, 0, (padded->points - plan->points) * sizeof *points);
    in_place(padded, points);
    /* A forward transform between two conjugations is the inverse. */
    for (size_t i = 0; i < padded->points; i++)
        product[i] = ax_point_conjugate(ax_point_rotate(points[padded->order[i]], spectrum + 2 * i));
    in_place(padded, product);
    for (size_t i = 0; i < plan->points; i++)
        points[i] = ax_point_rotate(ax_point_conjugate(product[padded->order[i]]), chirp + 2 * i);
}

AX_INLINE ax_point load_point(const ax_real *real, const ax_real *imaginary, size_t at, size_t lanes)
{
    return (ax_point){ax_load(real + at, lanes), imaginary ? ax_load(imaginary + at, lanes) : ax_splat(0)};
}

AX_INLINE void store_point(ax_real *real, ax_real *imaginary, size_t at, ax_point point, size_t lanes)
{
    ax_store(real + at, point.real, lanes);
    ax_store(imaginary + at, point.imaginary, lanes);
}

/* Gives the first `bins` bins. `imaginary` is NULL for zeros. */
static void transform(const ax_fft_plan *plan, size_t bins, void *out_real, void *out_imaginary,
                      const void *real, const void *imaginary, size_t channels, ax_point *points)
{
    for (size_t first = 0; first < channels; first += AX_LANES) {
        size_t lanes = ax_size_min(channels - first, AX_LANES);
        for (size_t i = 0; i < plan->points; i++)
            points[i] = load_point(real, imaginary, i * channels + first, lanes);
        in_place(plan, points);
        for (size_t k = 0; k < bins; k++)
            store_point(out_real, out_imaginary, k * channels + first, points[plan->order[k]], lanes);
    }
}

static void forward(const ax_fft_plan *plan, void *out_real, void *out_imaginary, const void *real,
                    const void *imaginary, size_t channels, void *scratch)
{
    transform(plan, plan->length, out_real, out_imaginary, real, imaginary, channels, scratch);
}

/* Exchanging the two parts, before and after, reverses the direction. */
static void inverse(const ax_fft_plan *plan, void *out_real, void *out_imaginary, const void *real,
                    const void *imaginary, size_t channels, void *scratch)
{
    transform(plan, plan->length, out_imaginary, out_real, imaginary, real, channels, scratch);
}

static void forward_real(const ax_fft_plan *plan, void *out_real, void *out_imaginary, const void *samples,
                         size_t channels, void *scratch)
{
    if (!plan->unpacking) {
        transform(plan, plan->length / 2 + 1, out_real, out_imaginary, samples, NULL, channels, scratch);
        return;
    }
    const ax_real *even = samples, *odd = even + channels;
    ax_point *points = scratch;
    for (size_t first = 0; first < channels; first += AX_LANES) {
        size_t lanes = ax_size_min(channels - first, AX_LANES);
        for (size_t i = 0; i < plan->points; i++) {
            ax_point pair = load_point(even, odd, 2 * i * channels + first, lanes);
            points[i] = (ax_point){pair.real / 2, pair.imaginary / 2};
        }
        in_place(plan, points);
        for (size_t k = 0; 2 * k <= plan->points; k++) {
            ax_point low, high;
            ax_fft_unpack(plan, points, k, &low, &high);
            store_point(out_real, out_imaginary, (plan->points - k) * channels + first, high, lanes);
            store_point(out_real, out_imaginary, k * channels + first, low, lanes);
        }
    }
}

/* Fills the points with the conjugate of the spectrum whose inverse is the real samples, packed or not. */
static void load_half_spectrum(const ax_fft_plan *plan, ax_point *points, const ax_real *real,
                               const ax_real *imaginary, size_t channels, size_t lanes)
{
    size_t count = plan->points;
    const ax_real *unpacking = plan->unpacking;
    ax_vec mean = ax_load(real, lanes);
    ax_vec nyquist = unpacking ? ax_load(real + count * channels, lanes) : ax_splat(0);
    points[0] = (ax_point){mean + nyquist, unpacking ? nyquist - mean : nyquist};
    for (size_t k = 1; 2 * k <= count; k++) {
        ax_point high = load_point(real, imaginary, k * channels, lanes), low = ax_point_conjugate(high);
        if (unpacking) {
            ax_point mirror = load_point(real, imaginary, (count - k) * channels, lanes);
            ax_point odd = ax_point_rotate(ax_point_subtract(low, mirror), unpacking + 2 * k);
            cross(ax_point_add(low, mirror), odd, &low, &high);
            high = ax_point_conjugate(high);
        }
        points[count - k] = high;
        points[k] = low;
    }
}

static void inverse_real(const ax_fft_plan *plan, void *samples, const void *real, const void *imaginary,
                         size_t channels, void *scratch)
{
    ax_point *points = scratch;
    for (size_t first = 0; first < channels; first += AX_LANES) {
        size_t lanes = ax_size_min(channels - first, AX_LANES);
        ax_real *out = (ax_real *)samples + first;
        load_half_spectrum(plan, points, (const ax_real *)real + first, (const ax_real *)imaginary + first,
                           channels, lanes);
        in_place(plan, points);
        for (size_t i = 0; i < plan->points; i++) {
            ax_point point = ax_point_conjugate(points[plan->order[i]]);
            if (plan->unpacking)
                store_point(out, out + channels, 2 * i * channels, point, lanes);
            else
                ax_store(out + i * channels, point.real, lanes);
        }
    }
}

AX_KERNELS(fft) = {
    .forward = forward,
    .inverse = inverse,
    .forward_real = forward_real,
    .inverse_real = inverse_real,
    .in_place = in_place,
};
