/* Factors a transform's length and computes its tables, always in double precision. */
#include <math.h>

#include "numerics/kernels/fft.h"

enum {
    WIDEST_POINT_BYTES = 128
};

typedef struct {
    ax_arena *arena;
    ax_dtype part; /* float32 or float64 */
    ax_error *error;
} planner;

static size_t next_smooth(size_t length)
{
    size_t best = SIZE_MAX;
    for (size_t fives = 1; fives < best; fives *= 5) {
        for (size_t odd = fives; odd < best; odd *= 3) {
            size_t candidate = odd;
            while (candidate < length)
                candidate *= 2;
            best = ax_size_min(best, candidate);
        }
    }
    return best;
}

size_t ax_fft_next_fast(size_t length)
{
    return length > AX_FFT_MAX_LENGTH ? length : next_smooth(length);
}

static void *new_table(const planner *maker, size_t count)
{
    return ax_arena_alloc(maker->arena, count, 2 * ax_dtype_size(maker->part), maker->error);
}

static void set_entry(const planner *maker, void *table, size_t index, const double value[2])
{
    for (size_t i = 0; i < 2; i++) {
        if (maker->part == AX_F32)
            ((float *)table)[2 * index + i] = (float)value[i];
        else
            ((double *)table)[2 * index + i] = value[i];
    }
}

/* exp(-2 pi i step / period). Whole quarter turns are taken out first, so that they are exact. */
static void unit_root(uint64_t step, uint64_t period, double root[2])
{
    uint64_t quarters = 4 * (step % period);
    double angle = M_PI_2 * (double)(quarters % period) / (double)period;
    double cosine = cos(angle), sine = sin(angle);
    const double turns[] = {cosine, -sine, -cosine, sine, cosine};
    root[0] = turns[quarters / period];
    root[1] = turns[quarters / period + 1];
}

static void set_root(const planner *maker, void *table, size_t index, uint64_t step, uint64_t period)
{
    double root[2];
    unit_root(step, period, root);
    set_entry(maker, table, index, root);
}

/* The last pass has no twiddles, so the largest radices go last. Two fours beat an eight and a two. */
static size_t next_radix(size_t count)
{
    int twos = __builtin_ctzll(count);
    if (twos % 3 != 0)
        return twos == 1 ? 2 : 4;
    if (count % 3 == 0)
        return 3;
    return count % 5 == 0 ? 5 : 8;
}

static bool plan_passes(const planner *maker, ax_fft_plan *plan, uint32_t *order)
{
    size_t blocks = 1;
    order[0] = 0;
    for (size_t count = plan->points; count > 1;) {
        size_t radix = next_radix(count), span = count / radix;
        void *twiddles = new_table(maker, span * (radix - 1));
        if (!twiddles)
            return false;
        for (size_t digit = 1; digit < radix; digit++) {
            for (size_t i = 0; i < span; i++)
                set_root(maker, twiddles, i * (radix - 1) + digit - 1, i * digit, count);
            for (size_t bin = 0; bin < blocks; bin++)
                order[digit * blocks + bin] = order[bin] + (uint32_t)(digit * span);
        }
        plan->passes[plan->pass_count++] = (ax_fft_pass){radix, span, twiddles};
        blocks *= radix;
        count = span;
    }
    plan->scratch_bytes = plan->points * WIDEST_POINT_BYTES;
    plan->operations = (double)plan->points * (8 + 4 * log2((double)plan->points));
    return true;
}

static ax_fft_plan *plan_points(const planner *maker, size_t points);

/* The spectrum of the conjugate chirp, wrapped round `padded` points and divided by that number. */
static bool fill_chirp_spectrum(const planner *maker, void *spectrum, size_t points, size_t padded)
{
    ax_arena temporary = {.budget = maker->arena->budget};
    const ax_fft_plan *plan = plan_points(&(planner){&temporary, AX_F64, maker->error}, padded);
    /* The baseline gives the same table on every CPU. Its points are two vectors of two doubles. */
    void *scratch = plan ? ax_arena_alloc(&temporary, padded, 4 * sizeof(double), maker->error) : NULL;
    double *real = scratch ? ax_arena_zeroed(&temporary, 2 * padded, sizeof(double), maker->error) : NULL;
    if (real) {
        double *imaginary = real + padded;
        for (size_t i = 0; i < points; i++) {
            double root[2];
            unit_root(i * i, 2 * points, root);
            real[i] = real[(padded - i) % padded] = root[0] / (double)padded;
            imaginary[i] = imaginary[(padded - i) % padded] = -root[1] / (double)padded;
        }
        ax_fft_kernels_for(AX_SIMD_BASELINE, AX_F64)
            ->forward(plan, real, imaginary, real, imaginary, 1, scratch);
        for (size_t i = 0; i < padded; i++)
            set_entry(maker, spectrum, i, (double[]){real[i], imaginary[i]});
    }
    ax_arena_free(&temporary);
    return real != NULL;
}

static bool plan_convolution(const planner *maker, ax_fft_plan *plan, uint32_t *order)
{
    size_t points = plan->points, padded = next_smooth(2 * points - 1);
    plan->convolution = plan_points(maker, padded);
    void *chirp = plan->convolution ? new_table(maker, points) : NULL;
    void *spectrum = chirp ? new_table(maker, padded) : NULL;
    if (!spectrum || !fill_chirp_spectrum(maker, spectrum, points, padded))
        return false;
    for (size_t i = 0; i < points; i++) {
        set_root(maker, chirp, i, i * i, 2 * points);
        order[i] = (uint32_t)i;
    }
    plan->chirp = chirp;
    plan->chirp_spectrum = spectrum;
    plan->scratch_bytes = 2 * plan->convolution->scratch_bytes;
    plan->operations = 2.5 * plan->convolution->operations;
    return true;
}

static ax_fft_plan *plan_points(const planner *maker, size_t points)
{
    ax_fft_plan *plan = ax_arena_zeroed(maker->arena, 1, sizeof *plan, maker->error);
    uint32_t *order = plan ? ax_arena_alloc(maker->arena, points, sizeof *order, maker->error) : NULL;
    if (!order)
        return NULL;
    *plan = (ax_fft_plan){.length = points, .points = points, .order = order};
    bool is_smooth = next_smooth(points) == points;
    return (is_smooth ? plan_passes : plan_convolution)(maker, plan, order) ? plan : NULL;
}

const ax_fft_plan *ax_fft_plan_new(ax_arena *arena, size_t length, ax_dtype dtype, ax_error *error)
{
    if (length < 1 || length > AX_FFT_MAX_LENGTH) {
        ax_error_set(error, AX_INVALID_ARGUMENT, "bad_setting",
                     "a Fourier transform takes from 1 to %d samples, not %zu", AX_FFT_MAX_LENGTH, length);
        return NULL;
    }
    const planner maker = {arena, ax_dtype_of_part(dtype), error};
    bool packs = !ax_dtype_is_complex(dtype) && length % 2 == 0;
    ax_fft_plan *plan = plan_points(&maker, packs ? length / 2 : length);
    if (!plan || !packs)
        return plan;
    void *unpacking = new_table(&maker, length / 4 + 1);
    if (!unpacking)
        return NULL;
    for (size_t k = 0; k <= length / 4; k++)
        set_root(&maker, unpacking, k, k, length);
    plan->length = length;
    plan->unpacking = unpacking;
    return plan;
}
