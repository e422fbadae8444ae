/* State that waits for a stream or for channels.
 *
 * A load with a key waits for that stream's first chunk. One without a key stays, for every stream to come.
 * The calibration of channels that a stream has lost waits here too, under its key, for their return. */
#ifndef AX_ENGINE_RUN_LOADS_H
#define AX_ENGINE_RUN_LOADS_H

#include "engine/state/rebuild.h"

typedef struct ax_load {
    struct ax_load *next;
    ax_arena arena; /* holds this struct too */
    const char *node;
    const char *key; /* NULL for any */
    ax_stage_state state;
    bool was_taken; /* it has served a stream, so one that it does not fit is told, but not refused */
} ax_load;

/* Takes an ax_load. */
void ax_load_free(void *load);

/* Adds a copy of `load`'s node, key, state and was_taken. */
AX_MUST_CHECK ax_status ax_loads_add(ax_context *context, ax_load **loads, ax_load load);

/* Drops what waits for a stage or node, and a key. NULL means any. */
AX_MUST_CHECK ax_status ax_loads_drop(ax_context *context, ax_load **loads, const char *stage,
                                      const char *key);

/* An instance's calibration in the stream in hand, with that of the channels which are absent for now. */
AX_MUST_CHECK ax_status ax_loads_read_calibration(ax_context *context, ax_load *loads, const ax_node *node,
                                                  const ax_instance *instance, ax_stage_state *state);

/* Whether state can be put into an instance, which may be NULL. */
bool ax_takes_state(const ax_instance *instance);

/* Puts state into the stream in hand now. A model takes a rebuild, so `*slot` may change. */
AX_MUST_CHECK ax_status ax_loads_apply(ax_context *context, ax_load **loads, const ax_node *node,
                                       const ax_stage_state *state, ax_instance **slot);

/* After a rebuild: gives a new stream, or new channels, what waits for them, and sets aside the calibration
 * of channels that have gone. `donor` may be NULL. */
AX_MUST_CHECK ax_status ax_loads_deliver(ax_context *context, ax_load **loads, const ax_node *node,
                                         const ax_instance *donor, const ax_outcome *outcome,
                                         ax_instance **slot);

#endif
