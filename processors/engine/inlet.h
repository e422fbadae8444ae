/* A chunk's way into a chain, under the session's options. */
#ifndef AX_ENGINE_INLET_H
#define AX_ENGINE_INLET_H

#include "engine/chain.h"

/* Accepts a chunk's layout and offset for an inlet, or refuses them. Replaces the chunk's layout with the
 * inlet's, and sets `cause` if there was a gap. */
AX_MUST_CHECK ax_status ax_inlet_admit(ax_job *job, const ax_session_options *options, ax_inlet *inlet,
                                       ax_chunk *chunk, ax_cause *cause);

/* Puts an admitted chunk's data in order by rows, and applies the policy for non-finite values. Data that
 * no stage reads may be left unaligned. */
AX_MUST_CHECK ax_status ax_inlet_scan(ax_job *job, ax_non_finite_policy policy, ax_inlet *inlet, bool is_read,
                                      ax_chunk *chunk);

/* How many values an inlet holds for a layout under the policy "hold". */
size_t ax_held_count(const ax_layout *layout);

#endif
