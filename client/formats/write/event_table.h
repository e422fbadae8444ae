/* Turns an output of events into chunks with a row for each event, which any encoder can then write. */
#ifndef AX_FORMATS_WRITE_EVENT_TABLE_H
#define AX_FORMATS_WRITE_EVENT_TABLE_H

#include "base/arena.h"
#include "formats/common/table_view.h"

/* Start zeroed, but for `has_fields`. */
typedef struct {
    /* Whether the file can hold a time and a channel's label beside each value. If not, a row is three
     * numbers: the time, the channel's position and the value. */
    bool has_fields;
    ax_table_view source;
    const axdsp_layout *layout;
    const char **labels; /* of the source's columns */
    ax_arena label_arena, row_arena;
} ax_event_table;

/* `chunk` is sparse, or else a trigger, whose row has its time and value. With neither a layout nor a trigger
 * it stands for no trigger at all. `rows` lasts until the next call. */
AX_MUST_CHECK ax_status ax_tabulate_events(ax_event_table *table, const axdsp_chunk *chunk, axdsp_chunk *rows,
                                           ax_error *error);
void ax_event_table_free(ax_event_table *table);

#endif
