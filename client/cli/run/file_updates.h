/* Reads --update RECORDING:STAGE.SETTING=FILE. */
#ifndef AX_CLI_RUN_FILE_UPDATES_H
#define AX_CLI_RUN_FILE_UPDATES_H

#include "cli/run/run_state.h"

/* Fills the run's `updates`, and protects their files. The feeds are open. */
AX_MUST_CHECK ax_status ax_run_load_updates(ax_run *run);

#endif
