/* Compares samples with a level for each column, giving one bit a sample. */
#ifndef AX_NUMERICS_KERNELS_LEVEL_H
#define AX_NUMERICS_KERNELS_LEVEL_H

#include <stdint.h>

#include "array/simd.h"

typedef struct {
    /* Sets bit i % 64 of word i / 64 where sample i times its column's sign is at least its level. Signs and
     * levels are samples, and overlap by AX_ROW_OVERLAP. Bits past the last sample are clear. */
    void (*mark)(uint64_t *words, const void *in, size_t count, size_t width, const void *signs,
                 const void *levels);
} ax_level_kernels;

AX_DECLARE_KERNELS(level);

#endif
