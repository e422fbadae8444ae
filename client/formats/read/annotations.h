/* The annotations of EDF+ and BDF+. In each record, a signal holds lists such as "+1.5\x15" "2\x14go\x14",
 * each ending with a NUL: an onset, perhaps a duration, and any number of texts. */
#ifndef AX_FORMATS_READ_ANNOTATIONS_H
#define AX_FORMATS_READ_ANNOTATIONS_H

#include "formats/read/format.h"

/* The first list of a record has no text, and gives the record's own start. Returns whether it is there. */
bool ax_annotation_record_start(const uint8_t *bytes, size_t size, double *start);

/* Makes an event of each text, at the time (onset - origin) * stretch. */
AX_MUST_CHECK ax_status ax_annotations_to_events(ax_recording *reader, const uint8_t *bytes, size_t size,
                                                 double origin, double stretch);

#endif
