/* Checks the lengths in a sound file's header against the file, which libsndfile does in silence. */
#ifndef AX_FORMATS_READ_CONTAINER_H
#define AX_FORMATS_READ_CONTAINER_H

#include "formats/read/choose.h"

/* Refuses a WAV, RF64, Wave64 or AIFF file that holds fewer or more samples than it states, and passes any
 * other format. The source is seekable, and `total_rows` is what libsndfile will deliver. It replaces `*rate`
 * where the header is more exact than libsndfile. */
AX_MUST_CHECK ax_status ax_check_sound_container(ax_recording *reader, double *rate);

#endif
