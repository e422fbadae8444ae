/* Fills in and checks the names in a list of stages. */
#ifndef AX_ENGINE_PLAN_WIRING_H
#define AX_ENGINE_PLAN_WIRING_H

#include "api/stage.h"
#include "array/matching.h"

enum {
    AX_MAX_INPUTS = 16,
    AX_MAX_OUTPUTS = 64,
    AX_MAX_NAME = 64
};

/* Makes `wired` a copy of `given`, in the arena, in which every stage has a name of its own, inputs and
 * outputs, and the pipeline has inputs and outputs. Settings and arrays are not copied. */
AX_MUST_CHECK ax_status ax_wire_pipeline(const ax_pipeline *given, ax_pipeline *wired, ax_arena *arena,
                                         ax_error *error);

#endif
