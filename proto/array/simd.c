/* Asks the CPU what it can run, and controls its treatment of denormals. */
#include "array/simd.h"

#include <string.h>

#include "base/text.h"

ax_status ax_simd_parse(const char *text, ax_simd *level, ax_error *error)
{
    char allowed[64] = "auto";
    *level = ax_simd_best();
    if (strcmp(text, "auto") == 0)
        return AX_OK;
    for (int each = (int)*level; each >= 0; each--) {
        *level = (ax_simd)each;
        if (strcmp(text, ax_simd_name(*level)) == 0 ||
            (*level == AX_SIMD_BASELINE && strcmp(text, "baseline") == 0))
            return AX_OK;
        ax_text_append(allowed, sizeof allowed, ", %s", ax_simd_name(*level));
    }
    return ax_error_set(error, AX_INVALID_ARGUMENT, "usage", "\"%s\" is not a level that this CPU runs: %s",
                        text, allowed);
}

#if defined(__x86_64__)
#include <xmmintrin.h>

ax_simd ax_simd_best(void)
{
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma"))
        return AX_SIMD_BASELINE;
    bool has_avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
                      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw");
    return has_avx512 ? AX_SIMD_AVX512 : AX_SIMD_AVX2;
}

const char *ax_simd_name(ax_simd level)
{
    static const char *const names[AX_SIMD_COUNT] = {"baseline", "avx2", "avx512"};
    return names[level];
}

bool ax_simd_fuses(ax_simd level)
{
    return level != AX_SIMD_BASELINE;
}

ax_simd ax_simd_fitting(ax_simd level, size_t bytes)
{
    const size_t avx2_bytes = 32;
    return level == AX_SIMD_AVX512 && bytes <= avx2_bytes ? AX_SIMD_AVX2 : level;
}

unsigned long ax_flush_denormals(void)
{
    enum {
        FLUSH_RESULTS = 0x8000,
        FLUSH_OPERANDS = 0x40
    };
    unsigned mode = _mm_getcsr();
    _mm_setcsr(mode | FLUSH_RESULTS | FLUSH_OPERANDS);
    return mode;
}

void ax_restore_denormals(unsigned long mode)
{
    _mm_setcsr((unsigned)mode);
}

#elif defined(__aarch64__)

ax_simd ax_simd_best(void)
{
    return AX_SIMD_BASELINE;
}

const char *ax_simd_name(ax_simd level)
{
    (void)level;
    return "neon";
}

bool ax_simd_fuses(ax_simd level)
{
    (void)level;
    return true;
}

ax_simd ax_simd_fitting(ax_simd level, size_t bytes)
{
    (void)bytes;
    return level;
}

unsigned long ax_flush_denormals(void)
{
    const unsigned long flush_to_zero = 1UL << 24;
    unsigned long mode;
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
    ax_restore_denormals(mode | flush_to_zero);
    return mode;
}

void ax_restore_denormals(unsigned long mode)
{
    __asm__ volatile("msr fpcr, %0" : : "r"(mode) : "memory");
}

#else
#error "axdsp runs on x86-64 and AArch64"
#endif
