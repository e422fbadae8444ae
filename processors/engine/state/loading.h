/* Puts state from outside into an instance, by its channels' labels where it has them. */
#ifndef AX_ENGINE_STATE_LOADING_H
#define AX_ENGINE_STATE_LOADING_H

#include "engine/state/instance.h"

/* The hash of the first input without its key, since state may move between streams. A model has that of its
 * frame. */
uint64_t ax_portable_hash(const ax_instance *instance);

/* The hash of a row of the first input, without its channels: of what each channel is made of, such as bands,
 * and where that lies. Calibration carries this one, since it holds for any channels and at any rate. */
uint64_t ax_frame_hash(const ax_instance *instance);
/* Whether the state's values for a channel are known, or else promised, to mean what the instance's do. */
AX_MUST_CHECK ax_status ax_state_has_frame(ax_context *context, const ax_instance *instance,
                                           const ax_stage_state *state, bool *has_frame);

/* Brings state of an older state_version up to the processor's. A version of 0 is taken to be that. */
AX_MUST_CHECK ax_status ax_state_migrate(ax_context *context, const ax_node *node, ax_stage_state *state);

/* Refuses state that does not fit. Otherwise `*matching` leads from its channels to the instance's, or is
 * NULL if its values go by position. It changes nothing. */
AX_MUST_CHECK ax_status ax_state_place(ax_context *context, const ax_instance *instance,
                                       const ax_stage_state *state, const ax_matching **matching);

/* Fills the blocks that the state names, as ax_state_place has found. */
AX_MUST_CHECK ax_status ax_state_fill(ax_context *context, const ax_node *node, ax_instance *instance,
                                      const ax_stage_state *state, const ax_matching *matching);

#endif
