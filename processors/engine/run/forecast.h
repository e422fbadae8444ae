/* What a stream's later chunks will need, which its first chunk does not show: a window that is filling gives
 * nothing, and the stages behind it do not run. */
#ifndef AX_ENGINE_RUN_FORECAST_H
#define AX_ENGINE_RUN_FORECAST_H

#include "engine/run/sweep.h"

static inline bool ax_resets_at_gaps(const ax_session_options *options)
{
    return options->has_gap_tolerance && !options->reject_gap;
}

/* Renews the chain's forecast after a chunk's sweep, for chunks as long as each inlet's `foreseen_rows`.
 * Unless the stream has been admitted, refuses it if it would later pass a limit of the host, and jam. */
AX_MUST_CHECK ax_status ax_forecast_chain(ax_context *context, const ax_plan *plan,
                                          const ax_session_options *options, ax_chain *chain,
                                          const ax_sweep *sweep);

#endif
