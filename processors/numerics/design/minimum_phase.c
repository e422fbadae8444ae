/* Both methods choose a gain at each frequency, and get the phase by folding its cepstrum. */
#include "numerics/design/minimum_phase.h"

#include <math.h>
#include <string.h>

#include "numerics/kernels/fft.h"

typedef struct {
    const ax_fft_kernels *fft;
    const ax_fft_plan *plan;
    size_t length, bins;
    double *samples, *real, *imaginary;
    void *scratch;
} workspace;

/* Zeros on the unit circle make the cepstrum decay slowly, so the transform is far longer than the taps. */
static size_t transform_length(size_t count)
{
    size_t length = 2;
    while (length < 200 * (count - 1))
        length *= 2;
    return length;
}

double ax_minimum_phase_operations(size_t count)
{
    return 800.0 * (double)transform_length(count);
}

/* The logarithm of the square root of the gain, raised a little so that it is nowhere zero. */
static void homomorphic_levels(const workspace *work)
{
    double least = INFINITY;
    for (size_t i = 0; i < work->bins; i++) {
        work->real[i] = hypot(work->real[i], work->imaginary[i]);
        if (work->real[i] > 0 && work->real[i] < least)
            least = work->real[i];
    }
    for (size_t i = 0; i < work->bins; i++)
        work->real[i] = log(work->real[i] + 1e-7 * least) / 2;
}

/* The same for the signed amplitude, raised by its stop-band ripple and scaled to ripple about 1 again. */
static void hilbert_levels(const workspace *work, size_t middle)
{
    double lowest = INFINITY, highest = -INFINITY;
    for (size_t i = 0; i < work->bins; i++) {
        double angle = 2 * M_PI * (double)(i * middle % work->length) / (double)work->length;
        work->real[i] = work->real[i] * cos(angle) - work->imaginary[i] * sin(angle);
        lowest = fmin(lowest, work->real[i]);
        highest = fmax(highest, work->real[i]);
    }
    double scale = 2 / (sqrt(highest - lowest) + sqrt(2 - highest - lowest));
    for (size_t i = 0; i < work->bins; i++)
        work->real[i] = log(scale * sqrt(work->real[i] - lowest) + 1e-10);
}

static void convert(const workspace *work, ax_phase_method method, size_t count)
{
    double *samples = work->samples, *real = work->real, *imaginary = work->imaginary;
    work->fft->forward_real(work->plan, real, imaginary, samples, 1, work->scratch);
    if (method == AX_PHASE_HILBERT)
        hilbert_levels(work, count / 2);
    else
        homomorphic_levels(work);
    memset(imaginary, 0, work->bins * sizeof *imaginary);
    work->fft->inverse_real(work->plan, samples, real, imaginary, 1, work->scratch);

    size_t half = work->length / 2;
    for (size_t i = 0; i < work->length; i++) {
        bool single = i == 0 || (i == half && method == AX_PHASE_HILBERT);
        samples[i] *= (single ? 1 : i < half ? 2 : 0) / (double)work->length;
    }
    work->fft->forward_real(work->plan, real, imaginary, samples, 1, work->scratch);
    for (size_t i = 0; i < work->bins; i++) {
        double gain = exp(real[i]) / (double)work->length, phase = imaginary[i];
        real[i] = gain * cos(phase);
        imaginary[i] = gain * sin(phase);
    }
    work->fft->inverse_real(work->plan, samples, real, imaginary, 1, work->scratch);
}

ax_status ax_design_minimum_phase(ax_phase_method method, const double *taps, size_t count, double *result,
                                  ax_budget *budget, ax_error *error)
{
    ax_arena arena = {.budget = budget};
    /* One channel gains nothing from wide vectors, and this way every level designs the same taps. */
    workspace work = {.fft = ax_fft_kernels_for(AX_SIMD_BASELINE, AX_F64), .length = transform_length(count)};
    work.bins = work.length / 2 + 1;
    work.plan = ax_fft_plan_new(&arena, work.length, AX_F64, error);
    if (work.plan)
        work.scratch = ax_arena_alloc(&arena, 1, work.plan->scratch_bytes, error);
    if (work.scratch)
        work.samples = ax_arena_zeroed(&arena, work.length + 2 * work.bins, sizeof(double), error);
    if (work.samples) {
        work.real = work.samples + work.length;
        work.imaginary = work.real + work.bins;
        memcpy(work.samples, taps, count * sizeof *taps);
        convert(&work, method, count);
        memcpy(result, work.samples, (count + 1) / 2 * sizeof *result);
    }
    ax_arena_free(&arena);
    return work.samples ? AX_OK : error->code;
}
