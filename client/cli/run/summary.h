/* The summary at the end of a run, in words or as JSON. */
#ifndef AX_CLI_RUN_SUMMARY_H
#define AX_CLI_RUN_SUMMARY_H

#include "cli/run/run_state.h"

/* Prints the words to standard error unless the run is quiet, and under --json the JSON to standard output.
 */
AX_MUST_CHECK ax_status ax_run_summarise(const ax_run *run, bool interrupted);

#endif
