/* The samples of a BrainVision recording that was exported as text. */
#ifndef AX_FORMATS_READ_BRAINVISION_TEXT_H
#define AX_FORMATS_READ_BRAINVISION_TEXT_H

#include "formats/read/ini.h"

/* Replaces the reader's source by a temporary file that holds its numbers as float64, in the same order. A
 * line holds one sample of every channel or, if `vectorized`, every sample of one channel. */
AX_MUST_CHECK ax_status ax_brainvision_pack_text(ax_recording *reader, const ax_ini *header, bool vectorized);

#endif
