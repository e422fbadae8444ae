/* The one operation behind a change of layout, an update and a reset. */
#ifndef AX_ENGINE_REBUILD_H
#define AX_ENGINE_REBUILD_H

#include "engine/instance.h"

/* A reason to lose state that neither the layouts nor the settings show. */
typedef struct {
    ax_reset_reason reason;
    const char *detail;
    unsigned
        ports; /* bit i: state that depends on port i is lost; with none, the reason is that of a new node */
} ax_cause;

/* Configures a fresh instance, fills it with what may survive of the one in `*slot`, reports what may
 * not, and puts it in that one's place. */
AX_MUST_CHECK ax_status ax_rebuild(ax_job *job, const ax_node *node, const ax_inputs *inputs, ax_cause cause,
                                   ax_instance **slot);

#endif
