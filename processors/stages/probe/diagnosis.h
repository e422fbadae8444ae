/* Judges the channels of a probe on one block of rows, by the International Brain Laboratory's method. */
#ifndef AX_STAGES_PROBE_DIAGNOSIS_H
#define AX_STAGES_PROBE_DIAGNOSIS_H

#include "numerics/kernels/reference.h"
#include "support/periodograms.h"
#include "support/probe.h"

/* These numbers are part of the snapshot format. */
typedef enum {
    AX_CHANNEL_UNKNOWN,
    AX_CHANNEL_GOOD,
    AX_CHANNEL_DEAD,
    AX_CHANNEL_NOISY,
    AX_CHANNEL_OUTSIDE,
    AX_CHANNEL_VERDICT_COUNT,
} ax_channel_verdict;

/* A channel's coherence is its slope on the median of its shank, and the trend is the median of that over the
 * channels near it in depth. */
typedef struct {
    double dead, noisy; /* bounds on the coherence less the trend */
    double outside;     /* a bound on the trend less 1, for an unbroken run of channels at the top */
    double power;       /* a bound on the mean density above 80% of the Nyquist frequency */
} ax_channel_limits;

typedef struct {
    const ax_layout *layout;
    const ax_probe *probe;
    ax_channel_limits limits; /* the caller sets these three, and the first two outlast this */
    size_t rows;              /* of a block */
    ax_periodograms periodograms;
} ax_diagnosis;

/* For `configure`. */
AX_MUST_CHECK ax_status ax_diagnosis_open(ax_stage *stage, ax_diagnosis *self);

/* About what ax_diagnose spends. */
double ax_diagnosis_operations(const ax_diagnosis *self);

/* A verdict on each channel. It is unknown on a shank whose median is flat. */
AX_MUST_CHECK ax_status ax_diagnose(ax_stage *stage, const ax_diagnosis *self, const void *block,
                                    ax_channel_verdict *verdicts);

#endif
