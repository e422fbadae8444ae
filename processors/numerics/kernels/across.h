/* Operations across the lanes of a vector. */
#ifndef AX_NUMERICS_KERNELS_ACROSS_H
#define AX_NUMERICS_KERNELS_ACROSS_H

#include "numerics/kernels/vector.h"

/* A long sum adds its element i to partial sum i % AX_PARTIAL_SUMS. */
enum {
    AX_PARTIAL_SUMS = 32,
    AX_SUM_VECTORS = AX_PARTIAL_SUMS / AX_WIDE_LANES,
};

/* Both add the upper half to the lower until one number is left. */
AX_INLINE double ax_lanes_total(ax_wide sum)
{
#if AX_VECTOR_BYTES == 64
    __m256d four = _mm512_castpd512_pd256(sum) + _mm512_extractf64x4_pd(sum, 1);
#elif AX_VECTOR_BYTES == 32
    __m256d four = sum;
#endif
#if AX_VECTOR_BYTES > 16
    __m128d two = _mm256_castpd256_pd128(four) + _mm256_extractf128_pd(four, 1);
    return two[0] + two[1];
#else
    return sum[0] + sum[1];
#endif
}

AX_INLINE double ax_sums_total(ax_wide sums[AX_SUM_VECTORS])
{
#pragma GCC unroll 4
    for (size_t half = AX_SUM_VECTORS / 2; half > 0; half /= 2) {
#pragma GCC unroll 8
        for (size_t i = 0; i < half; i++)
            sums[i] += sums[i + half];
    }
    return ax_lanes_total(sums[0]);
}

/* AX_SHUFFLE picks each lane i from the lanes of `a` and then `b`, by the constant `place(i)`. */
#if AX_VECTOR_BYTES * 8 / AX_REAL_BITS == 2
#define AX_EACH_LANE(place) place(0), place(1)
#elif AX_VECTOR_BYTES * 8 / AX_REAL_BITS == 4
#define AX_EACH_LANE(place) AX_FOUR_LANES(place, 0)
#elif AX_VECTOR_BYTES * 8 / AX_REAL_BITS == 8
#define AX_EACH_LANE(place) AX_FOUR_LANES(place, 0), AX_FOUR_LANES(place, 4)
#else
#define AX_EACH_LANE(place)                                                                                  \
    AX_FOUR_LANES(place, 0), AX_FOUR_LANES(place, 4), AX_FOUR_LANES(place, 8), AX_FOUR_LANES(place, 12)
#endif
#define AX_FOUR_LANES(place, i) place(i), place((i) + 1), place((i) + 2), place((i) + 3)
#if defined(__clang__)
#define AX_SHUFFLE(a, b, place) __builtin_shufflevector(a, b, AX_EACH_LANE(place))
#else
typedef AX_BY_TYPE(int32_t, int64_t) ax_places __attribute__((vector_size(AX_VECTOR_BYTES)));
#define AX_SHUFFLE(a, b, place) __builtin_shuffle(a, b, (ax_places){AX_EACH_LANE(place)})
#endif

/* Places that split two vectors of interleaved pairs into their parts, and that join them again. */
#define AX_EVEN_LANES(i) (2 * (i))
#define AX_ODD_LANES(i) (2 * (i) + 1)
#define AX_LOW_PAIRS(i) ((i) / 2 + (i) % 2 * AX_LANES)
#define AX_HIGH_PAIRS(i) (AX_LOW_PAIRS(i) + AX_LANES / 2)

/* Set in the first `count` lanes. */
AX_INLINE ax_mask ax_first_lanes(size_t count)
{
    static const ax_real numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return ax_load(numbers, AX_LANES) < (ax_real)(int)(count < AX_LANES ? count : AX_LANES);
}

/* Of the first `count` lanes, stores side by side those strictly between two bounds, and returns how many
 * they are. It may write a whole vector. */
AX_INLINE size_t ax_store_between(ax_real *to, ax_vec values, size_t count, ax_real low, ax_real high)
{
    count = count < AX_LANES ? count : AX_LANES;
#if defined(__AVX512F__)
    unsigned kept = AX_BY_TYPE(_mm512_mask_cmp_ps_mask, _mm512_mask_cmp_pd_mask)((1U << count) - 1, values,
                                                                                 ax_splat(low), _CMP_GT_OQ);
    kept = AX_BY_TYPE(_mm512_mask_cmp_ps_mask, _mm512_mask_cmp_pd_mask)(kept, values, ax_splat(high),
                                                                        _CMP_LT_OQ);
    ax_store(to, AX_BY_TYPE(_mm512_maskz_compress_ps, _mm512_maskz_compress_pd)(kept, values), AX_LANES);
    return (size_t)__builtin_popcount(kept);
#elif defined(__AVX2__)
    /* For each choice among four 32-bit words, their positions, a byte each. */
    static const uint32_t positions[] = {0x0, 0x0,   0x1,   0x100,   0x2,   0x200,   0x201,   0x20100,
                                         0x3, 0x300, 0x301, 0x30100, 0x302, 0x30200, 0x30201, 0x3020100};
    unsigned kept = (unsigned)_mm256_movemask_ps((__m256)((values > low) & (values < high)));
    kept &= (1U << count * sizeof(ax_real) / 4) - 1;
    uint64_t upper = positions[kept >> 4] + 0x04040404;
    uint64_t order = positions[kept & 15] | upper << 8 * __builtin_popcount(kept & 15);
    __m256i places = _mm256_cvtepu8_epi32(_mm_cvtsi64_si128((long long)order));
    ax_store(to, (ax_vec)_mm256_permutevar8x32_ps((__m256)values, places), AX_LANES);
    return (size_t)__builtin_popcount(kept) * 4 / sizeof(ax_real);
#else
    ax_mask kept = (values > low) & (values < high);
    size_t stored = 0;
    for (size_t lane = 0; lane < count; lane++) {
        to[stored] = values[lane];
        stored -= (size_t)kept[lane];
    }
    return stored;
#endif
}

#endif
