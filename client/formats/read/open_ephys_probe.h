/* What Open Ephys's settings file says about a Neuropixels probe: where and when each channel samples. */
#ifndef AX_FORMATS_READ_OPEN_EPHYS_PROBE_H
#define AX_FORMATS_READ_OPEN_EPHYS_PROBE_H

#include "formats/read/format.h"

/* Makes the columns x, y, shank and sample_shift for the stream that the processor `node` calls `stream`.
 * `folder` is the recording's, and is "" or ends with a slash. What the settings cannot give is left out,
 * with a note. */
AX_MUST_CHECK ax_status ax_open_ephys_describe_probe(ax_recording *reader, const char *folder, long node,
                                                     const char *stream);

#endif
