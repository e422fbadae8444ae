/* Collects a recording's own events, and hands each out with the block that holds it. Every call does
 * nothing unless the options ask for events. */
#ifndef AX_FORMATS_READ_EVENTS_H
#define AX_FORMATS_READ_EVENTS_H

#include "formats/read/format.h"

/* An event at a row of the file, counted from 0 and without its pauses. The duration is in seconds. */
AX_MUST_CHECK ax_status ax_event_at_row(ax_recording *reader, double row, double duration, const char *label);

/* An event at a time on the clock of the blocks. */
AX_MUST_CHECK ax_status ax_event_at_time(ax_recording *reader, double time, double duration,
                                         const char *label);

/* Takes the next value of a signal whose `marks` is set, and makes an event if it starts one. */
AX_MUST_CHECK ax_status ax_event_from_value(ax_recording *reader, size_t signal, double row, double value);

/* The same for a word in a column of markers. If it `may_be_held`, it makes no event where it repeats. */
AX_MUST_CHECK ax_status ax_event_from_text(ax_recording *reader, size_t signal, double row, const char *text,
                                           size_t length, bool may_be_held);

/* Lists the signals whose `marks` is set in `markers`. */
AX_MUST_CHECK ax_status ax_events_find_markers(ax_recording *reader);

/* Gives a block that has its rows and time, and is not yet counted in `rows_read`, its events. */
AX_MUST_CHECK ax_status ax_events_deliver(ax_recording *reader, ax_sample_block *block);

void ax_events_free(ax_recording *reader);

#endif
