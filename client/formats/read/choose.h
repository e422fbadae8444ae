/* Chooses which of a file's signals are read, and settles their rate and labels. */
#ifndef AX_FORMATS_READ_CHOOSE_H
#define AX_FORMATS_READ_CHOOSE_H

#include "formats/read/format.h"

/* Makes `count` signals with no label and no scaling. */
AX_MUST_CHECK ax_status ax_recording_list_signals(ax_recording *reader, size_t count, double rate);

/* Picks among the signals as the options say, and sets the rate, dims, labels, units and markers. */
AX_MUST_CHECK ax_status ax_recording_choose(ax_recording *reader);

/* If a signal has a label that devices give to their trigger channels, makes it auxiliary and a marker. */
void ax_signal_detect_status(ax_recorded_signal *signal, ax_marks marks);

#endif
