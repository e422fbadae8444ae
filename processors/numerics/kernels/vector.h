/* The vector types of one kernel variant, and the few operations that C's operators do not give.
 *
 * Meson defines AX_LEVEL and AX_REAL_BITS. This is the only file that knows the instruction sets. A lane
 * must see the same operations in the same order at any width: send the last, partial vector through the
 * same code as the full ones, and give a sum across lanes a fixed number of partial sums. */
#ifndef AX_NUMERICS_KERNELS_VECTOR_H
#define AX_NUMERICS_KERNELS_VECTOR_H

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#if defined(__AVX512F__)
#include <immintrin.h>
#define AX_VECTOR_BYTES 64
#define AX_VECTOR_REGISTERS 32
#define AX_X86(operation) _mm512_##operation
#elif defined(__AVX2__)
#include <immintrin.h>
#define AX_VECTOR_BYTES 32
#define AX_VECTOR_REGISTERS 16
#define AX_X86(operation) _mm256_##operation
#elif defined(__x86_64__)
#include <emmintrin.h>
#define AX_VECTOR_BYTES 16
#define AX_VECTOR_REGISTERS 16
#define AX_X86(operation) _mm_##operation
#else
#include <arm_neon.h>
#define AX_VECTOR_BYTES 16
#define AX_VECTOR_REGISTERS 32
#endif

/* The type of a sample. AX_BY_TYPE picks the first of two things for float32, the second for float64. */
#if AX_REAL_BITS == 32
typedef float ax_real;
#define AX_BY_TYPE(single, twice) single
#else
typedef double ax_real;
#define AX_BY_TYPE(single, twice) twice
#endif

#define AX_JOIN_VARIANT(family, level, bits) ax_##family##_##level##_f##bits
#define AX_VARIANT(family, level, bits) AX_JOIN_VARIANT(family, level, bits)
#define AX_KERNELS(family) const ax_##family##_kernels AX_VARIANT(family, AX_LEVEL, AX_REAL_BITS)

#define AX_INLINE static inline __attribute__((always_inline))

/* ax_vec holds samples. ax_wide holds doubles, for recursive state and long sums. Comparing vectors gives
 * a mask, with all bits of a lane set where the comparison holds. */
typedef ax_real ax_vec __attribute__((vector_size(AX_VECTOR_BYTES)));
typedef double ax_wide __attribute__((vector_size(AX_VECTOR_BYTES)));
typedef __typeof__((ax_vec){0} < (ax_vec){0}) ax_mask;
typedef __typeof__((ax_wide){0} < (ax_wide){0}) ax_wide_mask;
#define AX_LANES (AX_VECTOR_BYTES / sizeof(ax_real))
#define AX_WIDE_LANES (AX_VECTOR_BYTES / sizeof(double))

/* Loads and stores take `count` lanes, from 1 to all, and need no alignment. Lanes past `count` load as
 * zero. Where `count` is a constant, the branch on it costs nothing. */
#if defined(__AVX512F__)
#define AX_LOAD_PART(type, suffix, from, count) ((type)_mm512_maskz_loadu_##suffix((1U << (count)) - 1, from))
#define AX_STORE_PART(suffix, to, value, count) _mm512_mask_storeu_##suffix(to, (1U << (count)) - 1, value)
#elif defined(__AVX2__)
AX_INLINE __m256i ax_first_bytes(size_t bytes)
{
    return _mm256_cmpgt_epi32(_mm256_set1_epi32((int)bytes), _mm256_setr_epi32(0, 4, 8, 12, 16, 20, 24, 28));
}
#define AX_LOAD_PART(type, suffix, from, count)                                                              \
    ((type)_mm256_maskload_##suffix(from, ax_first_bytes((count) * sizeof *(from))))
#define AX_STORE_PART(suffix, to, value, count)                                                              \
    _mm256_maskstore_##suffix(to, ax_first_bytes((count) * sizeof *(to)), value)
#else
#define AX_LOAD_PART(type, suffix, from, count)                                                              \
    __extension__({                                                                                          \
        type part = {0};                                                                                     \
        for (size_t lane = 0; lane < sizeof part / sizeof *(from); lane++)                                   \
            part[lane] = lane < (count) ? (from)[lane] : 0;                                                  \
        part;                                                                                                \
    })
#define AX_STORE_PART(suffix, to, value, count)                                                              \
    for (size_t lane = 0; lane < sizeof(value) / sizeof *(to) && lane < (count); lane++)                     \
    (to)[lane] = (value)[lane]
#endif

AX_INLINE ax_vec ax_load(const ax_real *from, size_t count)
{
    if (count < AX_LANES)
        return AX_BY_TYPE(AX_LOAD_PART(ax_vec, ps, from, count), AX_LOAD_PART(ax_vec, pd, from, count));
    ax_vec value;
    memcpy(&value, from, sizeof value);
    return value;
}

AX_INLINE void ax_store(ax_real *to, ax_vec value, size_t count)
{
    if (count < AX_LANES)
        AX_BY_TYPE(AX_STORE_PART(ps, to, value, count), AX_STORE_PART(pd, to, value, count));
    else
        memcpy(to, &value, sizeof value);
}

AX_INLINE ax_wide ax_wide_load(const double *from, size_t count)
{
    if (count < AX_WIDE_LANES)
        return AX_LOAD_PART(ax_wide, pd, from, count);
    ax_wide value;
    memcpy(&value, from, sizeof value);
    return value;
}

AX_INLINE void ax_wide_store(double *to, ax_wide value, size_t count)
{
    if (count < AX_WIDE_LANES)
        AX_STORE_PART(pd, to, value, count);
    else
        memcpy(to, &value, sizeof value);
}

/* Loads up to AX_WIDE_LANES floats as doubles, in a variant of either type. */
AX_INLINE ax_wide ax_widen_floats(const float *from, size_t count)
{
#if defined(__AVX512F__)
    return _mm512_cvtps_pd(count < AX_WIDE_LANES ? _mm256_maskz_loadu_ps((1U << count) - 1, from)
                                                 : _mm256_loadu_ps(from));
#elif defined(__AVX2__)
    return _mm256_cvtps_pd(count < AX_WIDE_LANES
                               ? _mm256_castps256_ps128(AX_LOAD_PART(__m256, ps, from, count))
                               : _mm_loadu_ps(from));
#else
    return (ax_wide){from[0], count > 1 ? from[1] : 0};
#endif
}

/* Stores up to AX_WIDE_LANES doubles as floats. */
AX_INLINE void ax_narrow_to_floats(float *to, ax_wide value, size_t count)
{
#if defined(__AVX512F__)
    if (count < AX_WIDE_LANES)
        _mm256_mask_storeu_ps(to, (1U << count) - 1, _mm512_cvtpd_ps(value));
    else
        _mm256_storeu_ps(to, _mm512_cvtpd_ps(value));
#elif defined(__AVX2__)
    if (count < AX_WIDE_LANES)
        AX_STORE_PART(ps, to, _mm256_castps128_ps256(_mm256_cvtpd_ps(value)), count);
    else
        _mm_storeu_ps(to, _mm256_cvtpd_ps(value));
#else
    to[0] = (float)value[0];
    if (count > 1)
        to[1] = (float)value[1];
#endif
}

/* The same for samples. */
AX_INLINE ax_wide ax_widen(const ax_real *from, size_t count)
{
    return AX_BY_TYPE(ax_widen_floats, ax_wide_load)(from, count);
}

AX_INLINE void ax_narrow(ax_real *to, ax_wide value, size_t count)
{
    AX_BY_TYPE(ax_narrow_to_floats, ax_wide_store)(to, value, count);
}

/* Subtracting zero, unlike adding it, keeps the sign of -0, so the compiler drops it. */
AX_INLINE ax_vec ax_splat(ax_real value)
{
    return value - (ax_vec){0};
}

AX_INLINE ax_wide ax_wide_splat(double value)
{
    return value - (ax_wide){0};
}

/* a * b + c, rounded once wherever ax_simd_fuses says so. */
AX_INLINE ax_vec ax_fma(ax_vec a, ax_vec b, ax_vec c)
{
#if defined(__FMA__)
    return AX_BY_TYPE(AX_X86(fmadd_ps), AX_X86(fmadd_pd))(a, b, c);
#elif defined(__aarch64__)
    return AX_BY_TYPE(vfmaq_f32, vfmaq_f64)(c, a, b);
#else
    return a * b + c;
#endif
}

AX_INLINE ax_wide ax_wide_fma(ax_wide a, ax_wide b, ax_wide c)
{
#if defined(__FMA__)
    return AX_X86(fmadd_pd)(a, b, c);
#elif defined(__aarch64__)
    return vfmaq_f64(c, a, b);
#else
    return a * b + c;
#endif
}

/* One lane of ax_wide_fma. */
AX_INLINE double ax_scalar_fma(double a, double b, double c)
{
#if defined(__FMA__) || defined(__aarch64__)
    return __builtin_fma(a, b, c);
#else
    return a * b + c;
#endif
}

AX_INLINE ax_vec ax_sqrt(ax_vec value)
{
#if defined(__aarch64__)
    return AX_BY_TYPE(vsqrtq_f32, vsqrtq_f64)(value);
#else
    return AX_BY_TYPE(AX_X86(sqrt_ps), AX_X86(sqrt_pd))(value);
#endif
}

AX_INLINE ax_wide ax_wide_sqrt(ax_wide value)
{
#if defined(__aarch64__)
    return vsqrtq_f64(value);
#else
    return AX_X86(sqrt_pd)(value);
#endif
}

/* In each lane, `yes` where the mask is set and `no` elsewhere. */
AX_INLINE ax_vec ax_select(ax_mask mask, ax_vec yes, ax_vec no)
{
    return (ax_vec)((mask & (ax_mask)yes) | (~mask & (ax_mask)no));
}

AX_INLINE ax_wide ax_wide_select(ax_wide_mask mask, ax_wide yes, ax_wide no)
{
#if defined(__x86_64__) && !defined(__AVX2__)
    /* Given the plain form below, GCC 12 goes lane by lane on SSE2, or crashes. */
    return _mm_or_pd(_mm_and_pd((ax_wide)mask, yes), _mm_andnot_pd((ax_wide)mask, no));
#else
    return (ax_wide)((mask & (ax_wide_mask)yes) | (~mask & (ax_wide_mask)no));
#endif
}

/* Whether any lane of the mask is set. */
AX_INLINE bool ax_any(ax_mask mask)
{
#if defined(__AVX512F__)
    return _mm512_test_epi32_mask((__m512i)mask, (__m512i)mask) != 0;
#elif defined(__AVX2__)
    return _mm256_movemask_epi8((__m256i)mask) != 0;
#elif defined(__x86_64__)
    return _mm_movemask_epi8((__m128i)mask) != 0;
#else
    return vmaxvq_u32((uint32x4_t)mask) != 0;
#endif
}

AX_INLINE bool ax_wide_any(ax_wide_mask mask)
{
    return ax_any((ax_mask)mask);
}

/* Bit i is set where lane i of `a` is at least that of `b`. */
AX_INLINE unsigned ax_bits_at_least(ax_vec a, ax_vec b)
{
#if defined(__AVX512F__)
    return AX_BY_TYPE(_mm512_cmp_ps_mask, _mm512_cmp_pd_mask)(a, b, _CMP_GE_OQ);
#elif defined(__x86_64__)
    return (unsigned)AX_BY_TYPE(AX_X86(movemask_ps), AX_X86(movemask_pd))((ax_vec)(a >= b));
#elif AX_REAL_BITS == 32
    return vaddvq_u32((uint32x4_t)(a >= b) & (uint32x4_t){1, 2, 4, 8});
#else
    return (unsigned)vaddvq_u64((uint64x2_t)(a >= b) & (uint64x2_t){1, 2});
#endif
}

/* Set in the lanes that are neither NaN nor infinite. */
AX_INLINE ax_mask ax_finite(ax_vec value)
{
    return value * 0 == 0;
}

AX_INLINE ax_wide_mask ax_wide_finite(ax_wide value)
{
    return value * 0 == 0;
}

#endif
