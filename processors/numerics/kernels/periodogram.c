/* The passes before and after the transform of each vector of channels. */
#include "numerics/kernels/periodogram.h"
#include "numerics/kernels/across.h"
#include "numerics/kernels/elementary.h"
#include "numerics/kernels/fft_lanes.h"

enum {
    LEVEL_SAMPLES = 32
};

/* One vector of channels, in arrays whose rows are `channels` long. */
typedef struct {
    const void *in;
    void *out;
    size_t channels, first, lanes;
    bool is_narrow;
    ax_bin_form form;
    const ax_real *level_bins;
    ax_vec level;
} column;

AX_INLINE ax_vec load_values(const column *place, size_t at, size_t count)
{
#if AX_REAL_BITS == 64
    if (place->is_narrow)
        return ax_widen_floats((const float *)place->in + at, count);
#endif
    return ax_load((const ax_real *)place->in + at, count);
}

AX_INLINE void store_values(const column *place, size_t at, ax_vec values, size_t count)
{
#if AX_REAL_BITS == 64
    if (place->is_narrow) {
        ax_narrow_to_floats((float *)place->out + at, values, count);
        return;
    }
#endif
    ax_store((ax_real *)place->out + at, values, count);
}

AX_INLINE ax_vec load_sample(const column *place, size_t row)
{
    return load_values(place, row * place->channels + place->first, place->lanes) - place->level;
}

/* The mean of some evenly spaced samples, which is near enough. */
AX_INLINE ax_vec estimate_level(const column *place, size_t samples)
{
    size_t count = samples < LEVEL_SAMPLES ? samples : LEVEL_SAMPLES, step = samples / count;
    ax_vec sum = ax_splat(0);
    for (size_t i = 0; i < count; i++)
        sum = ax_fma(load_sample(place, i * step), ax_splat(1 / (ax_real)count), sum);
    return sum;
}

AX_INLINE size_t fill_from_complex(const ax_spectrum_job *job, const column *place, ax_point *points)
{
    const ax_real *window = job->window;
    for (size_t i = 0; i < job->samples; i++) {
        size_t at = 2 * (i * place->channels + place->first), count = 2 * place->lanes;
        ax_vec low = load_values(place, at, count);
        ax_vec high = count > AX_LANES ? load_values(place, at + AX_LANES, count - AX_LANES) : ax_splat(0);
        points[i] = (ax_point){AX_SHUFFLE(low, high, AX_EVEN_LANES) * window[i],
                               AX_SHUFFLE(low, high, AX_ODD_LANES) * window[i]};
    }
    return job->samples;
}

/* Returns how many points it filled. */
AX_INLINE size_t fill_from_real(const ax_spectrum_job *job, const column *place, ax_point *points)
{
    const ax_real *window = job->window;
    size_t samples = job->samples, row = 0, filled = 0;
    for (size_t end = job->plan->unpacking ? samples : 0; row + 2 <= end; row += 2)
        points[filled++] =
            (ax_point){load_sample(place, row) * window[row], load_sample(place, row + 1) * window[row + 1]};
    for (; row < samples; row++)
        points[filled++] = (ax_point){load_sample(place, row) * window[row], ax_splat(0)};
    return filled;
}

/* 10 log10 of a power. For a float32 result, a polynomial will do, and is twice as fast. With a power of
 * 2^k (1 + f), its terms interpolate 10 log10(1 + f) / f at nine Chebyshev nodes, to a relative 4e-8. */
AX_INLINE ax_vec decibels(ax_vec power, bool is_narrow)
{
#if AX_REAL_BITS == 64
    static const double terms[] = {4.34294470669,  -2.17147225239,  1.44768562029,
                                   -1.08579492943, 0.866675173866,  -0.719973083623,
                                   0.650460273049, -0.619706009848, 0.370597077882};
    if (is_narrow) {
        ax_wide k, f = ax_wide_split(power, &k), square = f * f, series = ax_splat(terms[8]);
#pragma GCC unroll 4
        for (int i = 6; i >= 0; i -= 2)
            series = ax_fma(series, square, ax_fma(f, ax_splat(terms[i + 1]), ax_splat(terms[i])));
        ax_wide result = ax_fma(series, f, k * (10 * M_LN2 / M_LN10));
        return ax_select(power < DBL_MIN, ax_splat(-INFINITY), ax_select(power <= DBL_MAX, result, power));
    }
#endif
    (void)is_narrow;
    return ax_log(power) * (ax_real)(10 / M_LN10);
}

AX_INLINE void store_bin(const column *place, size_t bin, ax_point value)
{
    size_t at = bin * place->channels + place->first;
    if (AX_BY_TYPE(place->level_bins, NULL)) {
        value.real = ax_fma(place->level, ax_splat(place->level_bins[2 * bin]), value.real);
        value.imaginary = ax_fma(place->level, ax_splat(place->level_bins[2 * bin + 1]), value.imaginary);
    }
    if (place->form == AX_BIN_COMPLEX) {
        size_t count = 2 * place->lanes;
        store_values(place, 2 * at, AX_SHUFFLE(value.real, value.imaginary, AX_LOW_PAIRS), count);
        if (count > AX_LANES)
            store_values(place, 2 * at + AX_LANES, AX_SHUFFLE(value.real, value.imaginary, AX_HIGH_PAIRS),
                         count - AX_LANES);
        return;
    }
    ax_vec result = place->form == AX_BIN_REAL ? value.real : value.imaginary;
    if (place->form >= AX_BIN_POWER)
        result = ax_fma(value.real, value.real, value.imaginary * value.imaginary);
    if (place->form == AX_BIN_DECIBELS)
        result = decibels(result, place->is_narrow);
    store_values(place, at, result, place->lanes);
}

AX_INLINE void run_column(const ax_spectrum_job *job, column place, ax_point *points)
{
    const ax_fft_plan *plan = job->plan;
    if (AX_BY_TYPE(place.level_bins, NULL))
        place.level = estimate_level(&place, job->samples);
    size_t filled =
        job->is_complex ? fill_from_complex(job, &place, points) : fill_from_real(job, &place, points);
    memset(points + filled, 0, (plan->points - filled) * sizeof *points);
    AX_VARIANT(fft, AX_LEVEL, AX_REAL_BITS).in_place(plan, points);
    if (!plan->unpacking) {
        for (size_t k = 0; k < (job->is_complex ? plan->length : plan->length / 2 + 1); k++)
            store_bin(&place, k, points[plan->order[k]]);
        return;
    }
    for (size_t k = 0; 2 * k <= plan->points; k++) {
        ax_point low, high;
        ax_fft_unpack(plan, points, k, &low, &high);
        store_bin(&place, plan->points - k, high);
        store_bin(&place, k, low);
    }
}

static void run(const ax_spectrum_job *job, void *out, const void *in, size_t channels, void *scratch)
{
    column place = {in, out, channels, 0, AX_LANES, job->is_narrow, job->form, job->level_bins, ax_splat(0)};
    for (; place.first + AX_LANES <= channels; place.first += AX_LANES)
        run_column(job, place, scratch);
    place.lanes = channels % AX_LANES;
    if (place.lanes)
        run_column(job, place, scratch);
}

AX_KERNELS(spectrum) = {.run = run};
