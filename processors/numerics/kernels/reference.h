/* Subtracts the mean or the median of a group of channels from each of its members. */
#ifndef AX_NUMERICS_KERNELS_REFERENCE_H
#define AX_NUMERICS_KERNELS_REFERENCE_H

#include "array/simd.h"

/* Adjacent channels of a group. */
typedef struct {
    size_t first, count;
    bool contributes; /* to the reference; the others are only re-referenced */
} ax_channel_run;

typedef struct {
    const ax_channel_run *runs;
    size_t run_count;
    size_t contributors;
} ax_channel_group;

/* Both write only the group's members, in `rows` rows of `width`. A row's reference comes from its finite
 * contributors, n of them. With `exclude_self`, contributors are then scaled by n / (n - 1), or copied if
 * n is 1. */
typedef struct {
    void (*subtract_mean)(const ax_channel_group *group, bool exclude_self, void *out, const void *in,
                          size_t rows, size_t width);

    /* `scratch` holds three times `contributors` samples, and AX_MEDIAN_SLACK more. */
    void (*subtract_median)(const ax_channel_group *group, bool exclude_self, void *out, const void *in,
                            size_t rows, size_t width, void *scratch);

    /* Each row's median alone, or NaN if no contributor is finite. `scratch` is as above. */
    void (*find_medians)(const ax_channel_group *group, double *medians, const void *in, size_t rows,
                         size_t width, void *scratch);
} ax_rereference_kernels;

enum {
    AX_MEDIAN_SLACK = 64
};

AX_DECLARE_KERNELS(rereference);

#endif
