/* What SpikeGLX's header says about a Neuropixels probe: its gains, and where and when each channel samples.
 */
#ifndef AX_FORMATS_READ_NEUROPIXELS_H
#define AX_FORMATS_READ_NEUROPIXELS_H

#include "formats/read/ini.h"

/* For the signals that are called AP0, LF0 and so on, sets the scale to microvolts and makes the columns x,
 * y, shank and sample_shift. A column that the header cannot give is left out, with a note. */
AX_MUST_CHECK ax_status ax_neuropixels_describe(ax_recording *reader, const ax_ini *header);

#endif
