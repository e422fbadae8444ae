/* The instruction sets that kernels are built for, and how a stage finds the variant to call. */
#ifndef AX_ARRAY_SIMD_H
#define AX_ARRAY_SIMD_H

#include <stdbool.h>

#include "array/dtype.h"
#include "base/status.h"

/* On AArch64 the baseline is NEON, and the only level. */
typedef enum {
    AX_SIMD_BASELINE,
#if defined(__x86_64__)
    AX_SIMD_AVX2,
    AX_SIMD_AVX512,
#endif
    AX_SIMD_COUNT,
} ax_simd;

/* The highest level that this CPU runs. It runs all lower ones too. */
ax_simd ax_simd_best(void);

/* "baseline", "avx2", "avx512" or "neon". */
const char *ax_simd_name(ax_simd level);

/* Reads "auto", "baseline" or the name of a level that this CPU runs. */
AX_MUST_CHECK ax_status ax_simd_parse(const char *text, ax_simd *level, ax_error *error);

/* Whether multiply-adds are fused. Levels that agree in this give the same bits. */
bool ax_simd_fuses(ax_simd level);

/* The narrowest level that gives the same bits as `level` and has vectors of at least `bytes`. */
ax_simd ax_simd_fitting(ax_simd level, size_t bytes);

/* Makes this thread flush denormals to zero, and returns the mode to put back. */
unsigned long ax_flush_denormals(void);
void ax_restore_denormals(unsigned long mode);

/* A family of kernels is a struct of function pointers, `ax_<family>_kernels`, with `void *` for samples.
 * Its header ends with AX_DECLARE_KERNELS(family), which defines
 *
 *     const ax_<family>_kernels *ax_<family>_kernels_for(ax_simd level, ax_dtype dtype);
 *
 * Complex dtypes get the kernels of their parts. Its source includes vector.h, is compiled once for each
 * level and real type, and ends with AX_KERNELS(family) = {...}. */
#if defined(__x86_64__)
#define AX_EACH_LEVEL(apply, family) apply(family, baseline), apply(family, avx2), apply(family, avx512)
#else
#define AX_EACH_LEVEL(apply, family) apply(family, baseline)
#endif
#define AX_VARIANT_NAMES(family, level) ax_##family##_##level##_f32, ax_##family##_##level##_f64
#define AX_VARIANT_ADDRESSES(family, level) &ax_##family##_##level##_f32, &ax_##family##_##level##_f64

#define AX_DECLARE_KERNELS(family)                                                                           \
    extern const ax_##family##_kernels AX_EACH_LEVEL(AX_VARIANT_NAMES, family);                              \
    static inline const ax_##family##_kernels *ax_##family##_kernels_for(ax_simd level, ax_dtype dtype)      \
    {                                                                                                        \
        static const ax_##family##_kernels *const variants[] = {                                             \
            AX_EACH_LEVEL(AX_VARIANT_ADDRESSES, family)};                                                    \
        return variants[2 * level + (ax_dtype_of_part(dtype) == AX_F64)];                                    \
    }                                                                                                        \
    extern const ax_##family##_kernels ax_##family##_baseline_f32

#endif
