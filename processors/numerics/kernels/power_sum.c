/* The passes before and after the transform of each vector of channels. */
#include "numerics/kernels/power_sum.h"
#include "numerics/kernels/fft_lanes.h"

AX_INLINE ax_vec load_sample(const ax_power_job *job, size_t at, size_t lanes)
{
#if AX_REAL_BITS == 64
    if (job->is_narrow)
        return ax_widen_floats((const float *)job->in + at, lanes);
#endif
    return ax_load((const ax_real *)job->in + at, lanes);
}

/* Several vectors are read at once, because rows lie too far apart for the cache to keep the rest of a line.
 */
AX_INLINE void fill_points(const ax_power_job *job, size_t first, size_t vectors, size_t lanes, char *scratch,
                           ax_vec totals[])
{
    const ax_fft_plan plan = *job->plan;
    size_t per_point = plan.unpacking ? 2 : 1, width = job->width;
    for (size_t i = 0; i < plan.points; i++) {
#pragma GCC unroll 4
        for (size_t v = 0; v < vectors; v++) {
            size_t at = i * per_point * width + first + v * AX_LANES;
            ax_point point = {load_sample(job, at, lanes),
                              plan.unpacking ? load_sample(job, at + width, lanes) : ax_splat(0)};
            ((ax_point *)(scratch + v * ax_power_scratch_part(&plan)))[i] = point;
            totals[v] += point.real + point.imaginary;
        }
    }
}

static void centre_and_taper(const ax_power_job *job, ax_point *points, const ax_vec *total)
{
    const ax_fft_plan *plan = job->plan;
    const ax_real *taper = job->taper;
    size_t count = plan->points;
    ax_vec mean = *total / (ax_real)plan->length;
    if (plan->unpacking) {
        for (size_t i = 0; i < count; i++)
            points[i] = (ax_point){(points[i].real - mean) * taper[2 * i],
                                   (points[i].imaginary - mean) * taper[2 * i + 1]};
    } else {
        for (size_t i = 0; i < count; i++)
            points[i].real = (points[i].real - mean) * taper[i];
    }
}

AX_INLINE void add_bin(ax_real *sum, ax_point bin, size_t lanes)
{
    ax_store(sum, ax_fma(bin.real, bin.real, ax_fma(bin.imaginary, bin.imaginary, ax_load(sum, lanes))),
             lanes);
}

AX_INLINE void add_vectors(const ax_power_job *job, size_t first, size_t vectors, size_t lanes, char *scratch)
{
    const ax_fft_plan plan = *job->plan;
    size_t part = ax_power_scratch_part(&plan);
    ax_vec totals[AX_POWER_VECTORS] = {{0}};
    fill_points(job, first, vectors, lanes, scratch, totals);
    for (size_t v = 0; v < vectors; v++) {
        centre_and_taper(job, (ax_point *)(scratch + v * part), &totals[v]);
        AX_VARIANT(fft, AX_LEVEL, AX_REAL_BITS).in_place(job->plan, scratch + v * part);
    }
    for (size_t k = 0; 2 * k <= plan.points; k++) {
#pragma GCC unroll 4
        for (size_t v = 0; v < vectors; v++) {
            const ax_point *points = (const ax_point *)(scratch + v * part);
            ax_real *sums = (ax_real *)job->sums + first + v * AX_LANES;
            ax_point low = points[plan.order[k]], high = low;
            if (plan.unpacking)
                ax_fft_unpack(&plan, points, k, &low, &high);
            add_bin(sums + k * job->width, low, lanes);
            if (plan.unpacking && 2 * k < plan.points)
                add_bin(sums + (plan.points - k) * job->width, high, lanes);
        }
    }
}

static void add(const ax_power_job *shared, size_t first, size_t end, void *scratch)
{
    const ax_power_job job = *shared;
    for (; first + AX_POWER_VECTORS * AX_LANES <= end; first += AX_POWER_VECTORS * AX_LANES)
        add_vectors(&job, first, AX_POWER_VECTORS, AX_LANES, scratch);
    for (; first < end; first += AX_LANES)
        add_vectors(&job, first, 1, end - first, scratch);
}

AX_KERNELS(power_sum) = {.add = add};
