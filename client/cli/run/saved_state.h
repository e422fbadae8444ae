/* Goes on from a saved session: its stages' state, its pipeline and its place in time. */
#ifndef AX_CLI_RUN_SAVED_STATE_H
#define AX_CLI_RUN_SAVED_STATE_H

#include "cli/run/run_state.h"

/* Opens the session from --load-state, whose bytes last as long as the run. */
AX_MUST_CHECK ax_status ax_run_restore(ax_run *run, axdsp_bytes *state);

/* A saved state brings its own pipeline, so one that is given as well must be the same. */
AX_MUST_CHECK ax_status ax_run_compare_pipeline(ax_run *run, axdsp_bytes state,
                                                const axdsp_pipeline *pipeline);

/* Starts a feed where the saved session expects it. A session that rejects gaps does not tell. */
AX_MUST_CHECK ax_status ax_run_continue_time(ax_run *run, axdsp_bytes state, ax_feed *feed);

#endif
