/* The run command. */
#ifndef AX_CLI_RUN_RUN_H
#define AX_CLI_RUN_RUN_H

#include "usage/arguments.h"

AX_MUST_CHECK ax_status ax_run_recordings(const ax_arguments *arguments, ax_error *error);

#endif
