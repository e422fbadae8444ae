/* Follows each threshold crossing to its end, to judge its width and find its peak. Rows are held back for
 * as long as a crossing that began in them is undecided. */
#ifndef AX_STAGES_EVENT_PEAKS_H
#define AX_STAGES_EVENT_PEAKS_H

#include "stages/event/levels.h"
#include "stages/event/spacing.h"

typedef struct {
    int64_t min_samples, max_samples; /* a crossing counts if it lasts from the first to below the second */
    bool align, give_value;
    ax_dtype sample_dtype;
    const ax_levels *levels;

    /* State for each channel's open crossing: where it began, and its peak so far. */
    int64_t *onsets, *peak_samples;
    double *heights, *values;
    ax_history *held; /* rows of output */
} ax_peaks;

/* One chunk on its way through. */
typedef struct {
    const void *judged, *raw; /* the samples that meet the threshold, and those that give the values */
    int64_t first;            /* the number of its first sample */
    size_t rows, held_rows;
    ax_emission *emission; /* the held rows, and then its own */
} ax_peak_chunk;

/* Declares the state of `peaks`, whose other members are set. */
void ax_peaks_declare(ax_stage *stage, ax_peaks *peaks);

/* Fills in the last two members of `chunk`. */
AX_MUST_CHECK ax_status ax_peaks_begin(ax_stage *stage, const ax_peaks *peaks, const ax_chunk *in,
                                       ax_peak_chunk *chunk);

/* Ends a channel's crossing, if one is open, at the first sample that is back inside the threshold. */
void ax_peaks_close(const ax_peaks *peaks, const ax_peak_chunk *chunk, size_t channel, int64_t sample);

/* Holds back the rows that are still undecided, and leaves the rest in the emission. */
AX_MUST_CHECK ax_status ax_peaks_end(ax_stage *stage, const ax_peaks *peaks, const ax_peak_chunk *chunk);

/* Emits the rows that are held back, without the crossings that are still undecided. */
AX_MUST_CHECK ax_status ax_peaks_finish(ax_stage *stage, const ax_peaks *peaks);

#endif
