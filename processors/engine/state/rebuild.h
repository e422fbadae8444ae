/* The one operation behind a change of layout, an update and a reset. */
#ifndef AX_ENGINE_STATE_REBUILD_H
#define AX_ENGINE_STATE_REBUILD_H

#include "engine/state/remap.h"

/* A reason to lose state that neither the layouts nor the settings show. */
typedef struct {
    ax_reset_reason reason; /* AX_RESET_NONE for no cause */
    const char *detail;
    bool clears_calibration;
} ax_cause;

typedef struct {
    /* A gap or a reset, by which the state that depends on `ports` is lost. With no ports, it is the reason
     * to give if the node is new. */
    ax_cause cause;
    unsigned ports;

    ax_cause lineage[AX_MAX_PORTS]; /* for each input: the channels that it is made of have changed */
} ax_causes;

/* What a rebuild found. */
typedef struct {
    ax_cause lineage[AX_MAX_PORTS]; /* for each output */
    bool keeps_calibration;
    ax_remap remap; /* of that calibration */
} ax_outcome;

/* Configures a fresh instance, fills it with what may survive of the one in `*slot`, reports what may
 * not, and puts it in that one's place. A model among the inputs stands in for the old one's, and is left
 * for the caller to fill in. */
AX_MUST_CHECK ax_status ax_rebuild(ax_context *context, const ax_node *node, ax_inputs inputs,
                                   const ax_causes *causes, ax_instance **slot, ax_outcome *outcome);

#endif
