/* A level for each channel, and which samples reach it. */
#ifndef AX_STAGES_EVENT_LEVELS_H
#define AX_STAGES_EVENT_LEVELS_H

#include "numerics/kernels/level.h"
#include "support/binding.h"

enum {
    AX_WORD_BITS = 64
};

typedef enum {
    AX_ABOVE,
    AX_AT_OR_ABOVE,
    AX_BELOW,
    AX_AT_OR_BELOW,
    AX_AT_OR_BEYOND, /* away from zero, and upward for a level of zero */
} ax_side;

typedef struct {
    const ax_level_kernels *kernels;
    size_t width;
    void *signs, *levels; /* in the dtype of the samples */
} ax_levels;

/* `values` is the setting of that name: one number, or an array that fits a row, or a vector for the bound
 * `channels`. Comparisons are exact, even for a level that the samples' dtype cannot hold. */
AX_MUST_CHECK ax_status ax_levels_configure(ax_stage *stage, ax_levels *levels, const ax_layout *in,
                                            const char *setting, ax_numbers values, ax_names channels,
                                            ax_side side);

/* Scratch in which bit i % 64 of word i / 64 says whether sample i lies on that side. NULL on failure. */
AX_MUST_CHECK const uint64_t *ax_levels_mark(ax_stage *stage, const ax_levels *levels, const void *samples,
                                             size_t rows);

#endif
