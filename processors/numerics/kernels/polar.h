/* Converts interleaved pairs between Cartesian and polar coordinates, to a few units in the last place. */
#ifndef AX_NUMERICS_KERNELS_POLAR_H
#define AX_NUMERICS_KERNELS_POLAR_H

#include "array/simd.h"

typedef struct {
    void (*from_cartesian)(void *out, const void *in, size_t pairs);
    void (*to_cartesian)(void *out, const void *in, size_t pairs);
} ax_polar_kernels;

AX_DECLARE_KERNELS(polar);

#endif
