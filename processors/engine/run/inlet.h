/* A chunk's way into a chain, under the session's options. */
#ifndef AX_ENGINE_RUN_INLET_H
#define AX_ENGINE_RUN_INLET_H

#include "engine/state/rebuild.h"

typedef struct {
    const ax_layout *layout; /* NULL before its first chunk */
    double *held;            /* under the policy "hold": the last finite value of each real part of a row */
    struct {
        bool has_next_offset;
        bool awaits_rows; /* its layout came with an empty chunk, and no rows have come since */
        double next_offset, last_offset;
        uint64_t reset_run, stall_run;
        size_t foreseen_rows; /* of the chunks that the chain's forecast is for */
    } clock;
} ax_inlet;

/* Accepts a chunk's layout and offset for an inlet, or refuses them. Replaces the chunk's layout with the
 * inlet's, and sets `cause` if there was a gap. */
AX_MUST_CHECK ax_status ax_inlet_admit(ax_context *context, const ax_session_options *options,
                                       ax_inlet *inlet, ax_chunk *chunk, ax_cause *cause);

/* Forgets its clock and its held values, but not its layout. */
AX_MUST_CHECK ax_status ax_inlet_restart(ax_context *context, ax_inlet *inlet);

/* Puts an admitted chunk's data in order by rows, and applies the policy for non-finite values. Data that
 * no stage reads may be left unaligned. */
AX_MUST_CHECK ax_status ax_inlet_scan(ax_context *context, ax_non_finite_policy policy, ax_inlet *inlet,
                                      bool is_read, ax_chunk *chunk);

/* How many values an inlet holds for a layout under the policy "hold". */
size_t ax_held_count(const ax_layout *layout);

#endif
