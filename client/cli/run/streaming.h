/* One pass of a run: sends all input, and takes all replies. */
#ifndef AX_CLI_RUN_STREAMING_H
#define AX_CLI_RUN_STREAMING_H

#include "cli/run/run_state.h"

/* The stream is finished at the end, unless the state is to be saved. A `rehearsal` only feeds a learner, and
 * neither writes nor reports. After an interruption it stops reading, and still succeeds. */
AX_MUST_CHECK ax_status ax_run_stream(ax_run *run, bool is_rehearsal);

#endif
