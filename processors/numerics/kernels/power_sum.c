/* The passes before and after the transform of each vector of channels. */
#include "numerics/kernels/power_sum.h"
#include "numerics/kernels/fft_lanes.h"

enum {
    ROWS_AHEAD = 24 /* that are fetched early, since the CPU does not foresee such long strides */
};

AX_INLINE ax_vec load_sample(const ax_power_job *job, size_t at, size_t lanes)
{
#if AX_REAL_BITS == 64
    if (job->is_narrow)
        return ax_widen_floats((const float *)job->in + at, lanes);
#endif
    return ax_load((const ax_real *)job->in + at, lanes);
}

/* Several vectors are read at once, because rows lie too far apart for the cache to keep the rest of a line.
 * Their means are not known until the end, so each loses its first sample instead, and `levels` gets the
 * rest. */
AX_INLINE void fill_points(const ax_power_job *job, size_t first, size_t vectors, size_t lanes, char *scratch,
                           ax_vec levels[])
{
    const ax_fft_plan plan = *job->plan;
    const ax_real *taper = job->taper;
    size_t per_point = plan.unpacking ? 2 : 1, width = job->width;
    size_t sample_bytes = job->is_narrow ? sizeof(float) : sizeof(ax_real);
    ax_vec starts[AX_POWER_VECTORS], totals[AX_POWER_VECTORS] = {{0}};
#pragma GCC unroll 4
    for (size_t v = 0; v < vectors; v++)
        starts[v] = load_sample(job, first + v * AX_LANES, lanes);
    for (size_t i = 0; i < plan.points; i++) {
        ax_real even = taper[i * per_point], odd = plan.unpacking ? taper[2 * i + 1] : 0;
        for (size_t row = i * per_point + ROWS_AHEAD;
             row < (i + 1) * per_point + ROWS_AHEAD && row < plan.length; row++) {
            const char *ahead = (const char *)job->in + (row * width + first) * sample_bytes;
            __builtin_prefetch(ahead);
            __builtin_prefetch(ahead + vectors * lanes * sample_bytes - 1);
        }
#pragma GCC unroll 4
        for (size_t v = 0; v < vectors; v++) {
            size_t at = i * per_point * width + first + v * AX_LANES;
            ax_point point = {load_sample(job, at, lanes) - starts[v],
                              plan.unpacking ? load_sample(job, at + width, lanes) - starts[v] : ax_splat(0)};
            totals[v] += point.real + point.imaginary;
            ((ax_point *)(scratch + v * ax_power_scratch_part(&plan)))[i] =
                (ax_point){point.real * even, point.imaginary * odd};
        }
    }
#pragma GCC unroll 4
    for (size_t v = 0; v < vectors; v++)
        levels[v] = totals[v] / (ax_real)plan.length;
}

AX_INLINE void add_bin(const ax_power_job *job, size_t bin, ax_point value, ax_vec level, size_t first,
                       size_t lanes)
{
    const ax_real *level_bins = job->level_bins;
    ax_real *sum = (ax_real *)job->sums + bin * job->width + first;
    ax_vec real = ax_fma(-level, ax_splat(level_bins[bin]), value.real);
    ax_vec imaginary = ax_fma(-level, ax_splat(level_bins[job->plan->length + bin]), value.imaginary);
    ax_store(sum, ax_fma(real, real, ax_fma(imaginary, imaginary, ax_load(sum, lanes))), lanes);
}

AX_INLINE void add_vectors(const ax_power_job *shared, size_t first, size_t vectors, size_t lanes,
                           char *scratch)
{
    const ax_fft_plan plan = *shared->plan;
    ax_power_job job = *shared;
    job.plan = &plan;
    size_t part = ax_power_scratch_part(&plan);
    ax_vec levels[AX_POWER_VECTORS];
    fill_points(&job, first, vectors, lanes, scratch, levels);
    for (size_t v = 0; v < vectors; v++)
        AX_VARIANT(fft, AX_LEVEL, AX_REAL_BITS).in_place(shared->plan, scratch + v * part);
    for (size_t k = 0; 2 * k <= plan.points; k++) {
#pragma GCC unroll 4
        for (size_t v = 0; v < vectors; v++) {
            const ax_point *points = (const ax_point *)(scratch + v * part);
            ax_point low = points[plan.order[k]], high = low;
            if (plan.unpacking)
                ax_fft_unpack(&plan, points, k, &low, &high);
            add_bin(&job, k, low, levels[v], first + v * AX_LANES, lanes);
            if (plan.unpacking && 2 * k < plan.points)
                add_bin(&job, plan.points - k, high, levels[v], first + v * AX_LANES, lanes);
        }
    }
}

static void add(const ax_power_job *job, size_t first, size_t end, void *scratch)
{
    for (; first + AX_POWER_VECTORS * AX_LANES <= end; first += AX_POWER_VECTORS * AX_LANES)
        add_vectors(job, first, AX_POWER_VECTORS, AX_LANES, scratch);
    for (; first < end; first += AX_LANES)
        add_vectors(job, first, 1, end - first, scratch);
}

AX_KERNELS(power_sum) = {.add = add};
