/* Fills in and checks the names in a list of stages. */
#ifndef AX_ENGINE_WIRING_H
#define AX_ENGINE_WIRING_H

#include "array/pipeline.h"

/* Makes `wired` a copy of `given`, in the arena, in which every stage has a name of its own, inputs and
 * outputs, and the pipeline has inputs and outputs. Settings and arrays are not copied. */
AX_MUST_CHECK ax_status ax_wire_pipeline(const ax_pipeline *given, ax_pipeline *wired, ax_arena *arena,
                                         ax_error *error);

/* The position of `name`, or the count. */
size_t ax_names_find(ax_names names, const char *name);

/* A deep copy. */
AX_MUST_CHECK ax_status ax_names_copy(ax_arena *arena, ax_names names, ax_names *copy, ax_error *error);

#endif
