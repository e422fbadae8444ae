/* Baselines, spans and running means, in float64. */
#include "numerics/kernels/evoked.h"
#include "numerics/kernels/vector.h"

static void subtract_baseline(void *out, const void *in, size_t rows, size_t width, size_t first,
                              size_t count)
{
    enum {
        BLOCK = 256 /* channels whose means are kept at a time */
    };
    if (count == 0) {
        memcpy(out, in, rows * width * sizeof(ax_real));
        return;
    }
    for (size_t start = 0; start < width; start += BLOCK) {
        size_t channels = width - start < BLOCK ? width - start : BLOCK;
        ax_wide means[BLOCK / AX_WIDE_LANES] = {0};
        for (size_t row = first; row < first + count; row++) {
            const ax_real *from = (const ax_real *)in + row * width + start;
            for (size_t at = 0; at < channels; at += AX_WIDE_LANES)
                means[at / AX_WIDE_LANES] += ax_widen(from + at, channels - at);
        }
        for (size_t at = 0; at < channels; at += AX_WIDE_LANES)
            means[at / AX_WIDE_LANES] /= (double)count;
        for (size_t row = 0; row < rows; row++) {
            const ax_real *from = (const ax_real *)in + row * width + start;
            ax_real *to = (ax_real *)out + row * width + start;
            for (size_t at = 0; at < channels; at += AX_WIDE_LANES)
                ax_narrow(to + at, ax_widen(from + at, channels - at) - means[at / AX_WIDE_LANES],
                          channels - at);
        }
    }
}

static void peak_to_peak(double *spans, const void *in, size_t rows, size_t width)
{
    for (size_t at = 0; at < width; at += AX_LANES) {
        size_t lanes = width - at < AX_LANES ? width - at : AX_LANES;
        ax_vec lowest = ax_splat(INFINITY), highest = -lowest;
        ax_mask finite = lowest > 0;
        for (size_t row = 0; row < rows; row++) {
            ax_vec samples = ax_load((const ax_real *)in + row * width + at, lanes);
            lowest = ax_select(samples < lowest, samples, lowest);
            highest = ax_select(samples > highest, samples, highest);
            finite &= ax_finite(samples);
        }
        for (size_t lane = 0; lane < lanes; lane++)
            spans[at + lane] = finite[lane] ? (double)highest[lane] - lowest[lane] : NAN;
    }
}

static void add(double *means, double *squares, const void *in, size_t count, double number)
{
    ax_wide weight = ax_wide_splat(1 / number);
    for (size_t at = 0; at < count; at += AX_WIDE_LANES) {
        size_t lanes = count - at;
        ax_wide values = ax_widen((const ax_real *)in + at, lanes), mean = ax_wide_load(means + at, lanes);
        ax_wide deviation = values - mean;
        mean = ax_wide_fma(deviation, weight, mean);
        ax_wide_store(means + at, mean, lanes);
        ax_wide_store(squares + at, ax_wide_fma(deviation, values - mean, ax_wide_load(squares + at, lanes)),
                      lanes);
    }
}

AX_KERNELS(evoked) = {.subtract_baseline = subtract_baseline, .peak_to_peak = peak_to_peak, .add = add};
