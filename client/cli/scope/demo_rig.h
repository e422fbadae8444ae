/* What axdsp demo --watch shows: a made-up rig that streams until it is interrupted. */
#ifndef AX_CLI_SCOPE_DEMO_RIG_H
#define AX_CLI_SCOPE_DEMO_RIG_H

#include "usage/arguments.h"

AX_MUST_CHECK ax_status ax_run_demo_rig(const ax_arguments *arguments, ax_error *error);

#endif
