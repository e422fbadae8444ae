/* The files that a run makes of its pipeline's outputs, and its plot. */
#ifndef AX_CLI_RUN_OUTPUTS_H
#define AX_CLI_RUN_OUTPUTS_H

#include "cli/run/run_state.h"

/* Whether any output goes to a format that holds the recording's events. */
bool ax_outputs_want_markers(const ax_arguments *arguments);

AX_MUST_CHECK ax_status ax_outputs_open(ax_run *run);
AX_MUST_CHECK ax_status ax_outputs_take(ax_run *run, const axdsp_reply *reply);
AX_MUST_CHECK ax_status ax_outputs_take_one(ax_run *run, size_t index, const axdsp_output *output);
AX_MUST_CHECK ax_status ax_outputs_add_marker(ax_run *run, const axdsp_trigger *trigger);

/* Passes on what streams have gathered. */
AX_MUST_CHECK ax_status ax_outputs_flush(ax_run *run);

/* Leaves the files ready to be published. */
AX_MUST_CHECK ax_status ax_outputs_finish(ax_run *run);
void ax_outputs_close(ax_run *run);

#endif
