/* Copies, scans and converts incoming samples. */
#include "numerics/kernels/entry.h"
#include "numerics/kernels/vector.h"

AX_INLINE bool scan_samples(void *out, const void *in, size_t count, bool copies)
{
    enum {
        BLOCK = 4
    };
    const char *from = in;
    ax_real *to = out;
    /* Zero times a sample is NaN exactly when the sample is not finite, and a NaN stays in a sum. */
    ax_vec probes[BLOCK] = {0};
    size_t at = 0;
    for (; at + BLOCK * AX_LANES <= count; at += BLOCK * AX_LANES) {
#pragma GCC unroll 4
        for (size_t i = 0; i < BLOCK; i++) {
            ax_vec samples;
            memcpy(&samples, from + (at + i * AX_LANES) * sizeof(ax_real), sizeof samples);
            if (copies)
                ax_store(to + at + i * AX_LANES, samples, AX_LANES);
            probes[i] = ax_fma(samples, ax_splat(0), probes[i]);
        }
    }
    ax_vec probe = probes[0] + probes[1] + probes[2] + probes[3];
    ax_real rest[BLOCK * AX_LANES];
    memcpy(rest, from + at * sizeof(ax_real), (count - at) * sizeof(ax_real));
    if (copies)
        memcpy(to + at, rest, (count - at) * sizeof(ax_real));
    for (size_t i = 0; at + i < count; i += AX_LANES)
        probe += ax_load(rest + i, count - at - i) * 0;
    return !ax_any(~ax_finite(probe));
}

static bool copy_and_scan(void *out, const void *in, size_t count)
{
    return scan_samples(out, in, count, true);
}

static bool scan(const void *in, size_t count)
{
    return scan_samples(NULL, in, count, false);
}

static void probe_columns(void *probes, const void *in, size_t rows, size_t width)
{
    const ax_real *from = in;
    for (size_t column = 0; column < width; column += AX_LANES) {
        ax_vec probe = {0};
        for (size_t row = 0; row < rows; row++)
            probe = ax_fma(ax_load(from + row * width + column, width - column), ax_splat(0), probe);
        ax_store((ax_real *)probes + column, probe, width - column);
    }
}

static void from_int16(void *out, const void *in, size_t count)
{
    typedef int16_t shorts __attribute__((vector_size(AX_LANES * sizeof(int16_t))));
    typedef int32_t ints __attribute__((vector_size(AX_LANES * sizeof(int32_t))));
    const char *from = in;
    ax_real *to = out;
    size_t at = 0;
    for (; at + AX_LANES <= count; at += AX_LANES) {
        shorts samples;
        memcpy(&samples, from + at * sizeof(int16_t), sizeof samples);
        ax_store(to + at, __builtin_convertvector(__builtin_convertvector(samples, ints), ax_vec), AX_LANES);
    }
    for (; at < count; at++) {
        int16_t sample;
        memcpy(&sample, from + at * sizeof sample, sizeof sample);
        to[at] = sample;
    }
}

AX_KERNELS(entry) = {
    .copy_and_scan = copy_and_scan, .scan = scan, .probe_columns = probe_columns, .from_int16 = from_int16};
