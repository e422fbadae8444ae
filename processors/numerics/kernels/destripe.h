/* The two halves of destriping: each channel's running gain, and a zero-phase filter along a shank. */
#ifndef AX_NUMERICS_KERNELS_DESTRIPE_H
#define AX_NUMERICS_KERNELS_DESTRIPE_H

#include "numerics/kernels/iir.h"

enum {
    AX_GAIN_SUMS = 6,
    AX_DESTRIPE_TILE_ROWS = 32,
};

/* A gain is the mean of a channel's sizes under a Hann window of `period` + 1 rows, which is centred
 * period / 2 rows before the newest. Samples that are not finite count as 0. */
typedef struct {
    void *gains;
    const void *in; /* `period` earlier rows, and then `rows` more */
    size_t rows, width;
    size_t period, phase; /* the first new row's number in the stream, modulo the period */
    const double *circle; /* cos and sin of 2 pi i / period, for each i below the period */
    double *sums;         /* AX_GAIN_SUMS x width, and all zeros before the stream */
} ax_gain_job;

/* Rows are independent, so any range of them may be a job of its own. */
typedef struct {
    void *out;
    const void *in;
    const void *gains; /* the filter sees each sample divided by its gain; NULL for none */
    size_t rows, width;
    const size_t *channels; /* those of the shank, in order; no other is written */
    size_t count;
    size_t mirrored; /* channels that are reflected at each end, at most `count` */
    size_t extended; /* further ones that continue those as sosfiltfilt does; fewer than count + 2 mirrored */
    const ax_section *sections;
    size_t section_count;
} ax_shank_job;

/* The bytes of scratch that `filter_shank` needs. */
static inline size_t ax_shank_scratch(const ax_shank_job *job)
{
    size_t length = job->count + 2 * (job->mirrored + job->extended);
    return 2 * (length + job->section_count) * AX_DESTRIPE_TILE_ROWS * sizeof(double);
}

typedef struct {
    /* For the channels from `first` to before `end`. */
    void (*follow_gains)(const ax_gain_job *job, size_t first, size_t end);

    /* A sample that is not finite counts as 0, and comes out as NaN. */
    void (*filter_shank)(const ax_shank_job *job, void *scratch);
} ax_destripe_kernels;

AX_DECLARE_KERNELS(destripe);

#endif
