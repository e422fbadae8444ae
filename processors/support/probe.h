/* Where the channels of a probe lie, from the columns x, y and shank of its channel map. */
#ifndef AX_SUPPORT_PROBE_H
#define AX_SUPPORT_PROBE_H

#include "api/processor.h"
#include "numerics/kernels/montage.h"

/* The upper bound of a setting that is a distance on a probe, in micrometres. */
#define AX_MOST_MICROMETRES 1e9

/* Its arrays last as long as the instance. A map without `shank` has one shank. */
typedef struct {
    size_t channels, shank_count;
    const double *x, *y;    /* across and along the shank, in micrometres */
    const size_t *shank_of; /* for each channel, below `shank_count` */
    const size_t *by_depth; /* the channels in the order of their shank, then y, then x */
    const size_t *shanks;   /* where each shank begins in `by_depth`, and where the last ends */
} ax_probe;

/* For `configure`: the dimension of channels, in a stream that has just that and the chunk dimension. Fails,
 * returning NULL, for any other. */
const ax_dim *ax_require_channel_dim(ax_stage *stage, const ax_layout *layout);

/* For `configure`: a column of the channel map as finite numbers, which last as long as the instance. Fails,
 * returning NULL, with `remedy` as the advice if the column is missing. */
const double *ax_map_numbers(ax_stage *stage, const ax_dim *dim, const char *name, const char *remedy);

/* For `configure`: a number for each channel, from a setting that has that many or just one. They last as
 * long as the instance. */
AX_MUST_CHECK double *ax_channel_numbers(ax_stage *stage, const char *setting, const ax_numbers *numbers,
                                         const ax_layout *layout);

/* For `configure`. Without positions, the error says how to give them. */
AX_MUST_CHECK ax_status ax_read_probe(ax_stage *stage, const ax_dim *dim, ax_probe *probe);

/* In micrometres; infinite between shanks. */
double ax_probe_distance(const ax_probe *probe, size_t first, size_t second);

/* Which channels count as the neighbours of one. */
typedef struct {
    double inner, outer; /* those further than `inner`, and no further than `outer` */
    size_t least;        /* if they are fewer than this, the nearest beyond `outer` too */
    const bool *barred;  /* channels that are nobody's neighbour, or NULL */
} ax_ring;

/* For `configure`: lists each channel's neighbours, the nearest first. */
AX_MUST_CHECK ax_status ax_find_neighbours(ax_stage *stage, const ax_probe *probe, ax_ring ring,
                                           ax_neighbours *neighbours);

#endif
