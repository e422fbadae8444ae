/* Cuts a stream into bins of time and reduces each: the body of binned_aggregate and of the event counters.
 */
#ifndef AX_SUPPORT_BINS_H
#define AX_SUPPORT_BINS_H

#include "support/reduction.h"

enum {
    AX_MAX_BIN_OPERATIONS = 16
};

#define AX_BIN_DURATION_SETTING(settings, seconds)                                                           \
    {                                                                                                        \
        AX_FIELD(settings, bin_duration), .preset = (seconds), .min = 1e-9, .max = 1e9, .unit = "s",         \
                                          .help = "The length of a bin."                                     \
    }
#define AX_FRACTIONAL_SETTING(settings)                                                                      \
    {                                                                                                        \
        AX_FIELD(settings, fractional),                                                                      \
            .preset = "true",                                                                                \
            .help = "Vary the samples in a bin to keep the exact duration; false rounds their number down."  \
    }

/* What a stage asks for. The results of several operations lie side by side, as a last dimension. */
typedef struct {
    double duration;
    bool fractional;
    size_t operation_count;
    ax_operation operations[AX_MAX_BIN_OPERATIONS];
    ax_dtype dtype; /* of the output */
} ax_bin_plan;

/* The instance of a stage that takes any dtype, and whose `run` is ax_bins_run. */
typedef struct {
    ax_bin_plan plan;
    double divisor; /* of every result of an operation that streams; the stage may change it from 1 */
    double rows_per_bin, row_gain, bin_gain;
    ax_dtype sample_dtype; /* what the input is read as */
    size_t width;          /* in real numbers */
    const ax_fold_kernels *kernels, *out_kernels;

    /* The schedule: how many bins have closed, and how many rows the open one has had. */
    int64_t *closed, *open_rows;

    /* The open bin, as the rows themselves or, if every operation streams, as folds. */
    ax_history *rows;
    double *values, *counts;
    int64_t *folded_rows;
    int64_t *incomplete; /* it has lost rows, and will give no output */
} ax_bins;

/* Declares the state, and makes `draft` the output's layout but for any dimension of operations. */
AX_MUST_CHECK ax_status ax_bins_configure(ax_stage *stage, ax_bins *bins, const ax_bin_plan *plan,
                                          const ax_layout *in, ax_layout *draft);

ax_status ax_bins_run(ax_stage *stage, const void *instance, unsigned port, const ax_chunk *in);
ax_status ax_bins_finish(ax_stage *stage, const void *instance);

#endif
