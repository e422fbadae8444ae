/* Copies, scans and converts incoming samples. */
#include "kernels/entry.h"
#include "kernels/vector.h"

static bool copy_and_scan(void *out, const void *in, size_t count)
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
            ax_store(to + at + i * AX_LANES, samples, AX_LANES);
            probes[i] = ax_fma(samples, ax_splat(0), probes[i]);
        }
    }
    ax_vec probe = probes[0] + probes[1] + probes[2] + probes[3];
    if (at < count)
        memcpy(to + at, from + at * sizeof(ax_real), (count - at) * sizeof(ax_real));
    for (; at < count; at += AX_LANES)
        probe += ax_load(to + at, count - at) * 0;
    return !ax_any(~ax_finite(probe));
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

AX_KERNELS(entry) = {.copy_and_scan = copy_and_scan, .from_int16 = from_int16};
