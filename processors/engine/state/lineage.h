/* Finds the changes of a stage's input that its output's layout does not show. A sum over channels looks the
 * same whichever they are, but a filter behind it must reset when they are swapped. */
#ifndef AX_ENGINE_STATE_LINEAGE_H
#define AX_ENGINE_STATE_LINEAGE_H

#include "engine/state/instance.h"

/* How the channels that an output is made of differ between two instances of a node, where its layout does
 * not show them. The reason is AX_RESET_NONE if they do not. */
AX_MUST_CHECK ax_status ax_lineage_change(ax_context *context, const ax_instance *before,
                                          const ax_instance *after, unsigned output,
                                          ax_layout_change *change);

/* The first bound channel that has gone missing or come back, which the seen layout does not show either.
 * Under "remap" there is none, since the others go on undisturbed. */
ax_layout_change ax_presence_change(const ax_context *context, const ax_port *before, const ax_port *after);

#endif
