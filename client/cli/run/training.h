/* The calibration of a run: loading it, fitting its learners, and saving it. */
#ifndef AX_CLI_RUN_TRAINING_H
#define AX_CLI_RUN_TRAINING_H

#include "cli/run/run_state.h"

/* Does what --load-calibration says, if it is given. */
AX_MUST_CHECK ax_status ax_run_load_calibration(ax_run *run);

/* Lets learner number `index` alone gather rows, or with the count of learners, none. */
AX_MUST_CHECK ax_status ax_run_choose_learner(ax_run *run, size_t index);
AX_MUST_CHECK ax_status ax_run_fit_learner(ax_run *run, size_t index);

/* Writes and finishes the run's `calibration`. */
AX_MUST_CHECK ax_status ax_run_save_calibration(ax_run *run);

#endif
