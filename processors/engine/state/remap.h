/* Finds how the channels of two layouts correspond, and moves state from the one to the other. */
#ifndef AX_ENGINE_STATE_REMAP_H
#define AX_ENGINE_STATE_REMAP_H

#include "engine/state/instance.h"

/* It leaves the key and the rate to the caller. */
typedef struct {
    const char *obstacle;        /* why channels cannot be followed, to complete "as ..."; or NULL */
    bool spares_calibration;     /* which can be followed in spite of the obstacle */
    const ax_matching *matching; /* NULL if each channel stays where it was */
    int dim;                     /* along which they move */
} ax_remap;

AX_MUST_CHECK ax_status ax_remap_find(ax_context *context, const ax_layout *before, const ax_layout *after,
                                      ax_remap *remap);

/* Fills a block of a fresh instance from its twin, whose channels go where the remap says. */
AX_MUST_CHECK ax_status ax_remap_block(ax_context *context, const ax_remap *remap, const ax_block *from,
                                       const ax_instance *heir, ax_block *to);

/* Notes which elements of the heir's first input join with its next chunk. */
AX_MUST_CHECK ax_status ax_remap_newcomers(ax_context *context, const ax_remap *remap,
                                           const ax_instance *donor, ax_instance *heir);

#endif
