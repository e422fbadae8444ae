/* Saves the rows that stages hold back when a chunk resets them, such as the end of a file behind filtfilt
 * when the next file has other channels. */
#ifndef AX_CLI_RUN_HELD_ROWS_H
#define AX_CLI_RUN_HELD_ROWS_H

#include "cli/run/run_state.h"

/* Call before a chunk that may cause a reset, with no request pending. The caller frees `before->bytes`. */
AX_MUST_CHECK ax_status ax_held_rows_remember(ax_run *run, axdsp_bytes *before);

/* Call with that chunk's reply, before its own outputs are written. */
AX_MUST_CHECK ax_status ax_held_rows_write(ax_run *run, axdsp_bytes before, const axdsp_reply *reply,
                                           double time);

#endif
