/* Reads a list of triggers from a text table, such as a BIDS events file. */
#ifndef AX_FORMATS_READ_TRIGGER_TABLE_H
#define AX_FORMATS_READ_TRIGGER_TABLE_H

#include <axdsp.h>

#include "base/arena.h"

/* The triggers are in `arena`, in order of time. Errors name the file and the line. */
AX_MUST_CHECK ax_status ax_read_triggers(const char *path, ax_arena *arena, axdsp_trigger **triggers,
                                         size_t *count, ax_error *error);

#endif
