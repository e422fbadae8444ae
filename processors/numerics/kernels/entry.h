/* The pass that every chunk takes on its way into the engine. */
#ifndef AX_NUMERICS_KERNELS_ENTRY_H
#define AX_NUMERICS_KERNELS_ENTRY_H

#include "array/simd.h"

typedef struct {
    /* Copies `count` samples from any address, and returns whether all are finite. */
    bool (*copy_and_scan)(void *out, const void *in, size_t count);

    /* The same without the copy. */
    bool (*scan)(const void *in, size_t count);

    /* Gives a sample for each column, which is finite exactly when all of that column is. */
    void (*probe_columns)(void *probes, const void *in, size_t rows, size_t width);

    /* Converts `count` int16 values from any address. */
    void (*from_int16)(void *out, const void *in, size_t count);
} ax_entry_kernels;

AX_DECLARE_KERNELS(entry);

#endif
