/* Reads a list of triggers from a text table, such as a BIDS events file. */
#ifndef AX_FORMATS_READ_TRIGGER_TABLE_H
#define AX_FORMATS_READ_TRIGGER_TABLE_H

#include <axdsp.h>

#include "base/arena.h"

typedef struct {
    axdsp_trigger *triggers; /* in order of time */
    size_t count;
    bool counts_samples; /* the times are onsets as in BIDS and MNE; see ax_recording_place_time */
    const char *note;    /* what the user should know, or NULL */
} ax_trigger_table;

/* The table lies in `arena`. Errors name the file and the line. */
AX_MUST_CHECK ax_status ax_read_trigger_table(const char *path, ax_arena *arena, ax_trigger_table *table,
                                              ax_error *error);

#endif
