/* Learns what a run's pipeline is like before any file is made. */
#ifndef AX_CLI_RUN_SURVEY_H
#define AX_CLI_RUN_SURVEY_H

#include "cli/run/run_state.h"

/* Checks the pipeline against the first file of each feed, which refuses impossible settings. */
AX_MUST_CHECK ax_status ax_run_survey(ax_run *run, const axdsp_pipeline *pipeline);

#endif
