/* A cascade of second-order sections as a stage: all that an IIR processor needs beside its design. */
#ifndef AX_STAGES_FILTER_CASCADE_H
#define AX_STAGES_FILTER_CASCADE_H

#include "stages/filter/common.h"

typedef struct {
    const ax_iir_kernels *kernels;
    const ax_section *sections;
    size_t count;
    size_t width;       /* in real numbers */
    size_t sample_size; /* of one of them */
    double *memory;
    int64_t *started;
} ax_cascade;

/* Copies stable sections, and declares their state, the output and the fact `sos`. The stage then accepts
 * int16, so it must filter its chunks with ax_cascade_take. */
AX_MUST_CHECK ax_status ax_cascade_configure(ax_stage *stage, ax_cascade *cascade, const ax_layout *in,
                                             const ax_section *sections, size_t count);

/* The same for a design, whose delay is stated too. Refuses one that rounding has spoilt. */
AX_MUST_CHECK ax_status ax_cascade_design(ax_stage *stage, ax_cascade *cascade, const ax_layout *in,
                                          const ax_iir_spec *spec);

/* The same for a Butterworth filter. Either corner, but not both, may be NaN. */
AX_MUST_CHECK ax_status ax_cascade_butterworth(ax_stage *stage, ax_cascade *cascade, const ax_layout *in,
                                               size_t order, double cuton, double cutoff, bool in_hertz);

/* Filters rows that follow on from the last. The very first starts the filter in its steady state. */
AX_MUST_CHECK ax_status ax_cascade_apply(ax_stage *stage, const ax_cascade *cascade, void *out,
                                         const void *in, size_t rows);

/* The same for a chunk, which may be of int16. */
AX_MUST_CHECK ax_status ax_cascade_take(ax_stage *stage, const ax_cascade *cascade, void *out,
                                        const ax_chunk *in);

/* The cost of one pass over so many rows. */
static inline double ax_cascade_operations(const ax_cascade *cascade, size_t rows)
{
    return 5 * (double)cascade->count * (double)rows * (double)cascade->width;
}

/* Filters rows with any `memory`. If the filter `starts`, that is first filled with the steady state for the
 * first row. An `out_step` of 0 means that the output is not wanted. */
AX_MUST_CHECK ax_status ax_cascade_filter(ax_stage *stage, const ax_cascade *cascade, double *memory,
                                          bool starts, ax_iir_rows rows);

/* The `run` of a processor whose instance is a cascade. */
ax_status ax_cascade_run(ax_stage *stage, const void *instance, unsigned port, const ax_chunk *in);

#endif
