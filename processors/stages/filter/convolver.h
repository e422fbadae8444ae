/* Convolution with past rows as a stage: all that an FIR processor needs beside its taps. */
#ifndef AX_STAGES_FILTER_CONVOLVER_H
#define AX_STAGES_FILTER_CONVOLVER_H

#include "numerics/kernels/fir.h"
#include "stages/filter/common.h"

enum {
    AX_MAX_TAPS = 1 << 20
};

typedef struct {
    const ax_fir_kernels *kernels;
    const ax_taps *filters;
    size_t filter_count;
    size_t longest, total_taps;
    size_t width; /* in real numbers */
    size_t row_bytes;
    bool starts_at_zero; /* or else as if the first row had always been */
    ax_history *past;
} ax_convolver;

/* Declares the state. The filters must last as long as the instance. */
AX_MUST_CHECK ax_status ax_convolver_declare(ax_stage *stage, ax_convolver *convolver, const ax_layout *in,
                                             const ax_taps *filters, size_t filter_count);

/* The same for one filter, with its delay and the fact `taps`. Refuses taps that are not finite. */
AX_MUST_CHECK ax_status ax_convolver_declare_one(ax_stage *stage, ax_convolver *convolver,
                                                 const ax_layout *in, ax_taps taps);

/* That, and an output like the input. */
AX_MUST_CHECK ax_status ax_convolver_configure(ax_stage *stage, ax_convolver *convolver, const ax_layout *in,
                                               ax_taps taps);

/* Writes rows x width x filter_count results. Returns what was convolved, which is longest - 1 earlier
 * rows and then the chunk's, or NULL on failure. */
AX_MUST_CHECK const void *ax_convolver_apply(ax_stage *stage, const ax_convolver *convolver, void *out,
                                             const ax_chunk *in);

/* The `run` of a processor whose instance is a convolver of one filter. */
ax_status ax_convolver_run(ax_stage *stage, const void *instance, unsigned port, const ax_chunk *in);

/* Like ax_convolver_apply, for samples and taps that may be complex. Complex taps are pairs of filters: the
 * real part, and then the imaginary. `out` may be NULL after a failure. */
AX_MUST_CHECK ax_status ax_convolver_apply_parts(ax_stage *stage, const ax_convolver *convolver,
                                                 bool complex_taps, void *out, const ax_chunk *in);

#endif
