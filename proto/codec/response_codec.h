/* The responses of service.proto on the wire. */
#ifndef AX_CODEC_RESPONSE_CODEC_H
#define AX_CODEC_RESPONSE_CODEC_H

#include "codec/fields.h"

extern const ax_message_type ax_metadata_type; /* ax_change_response, without outputs */

/* Each reads and writes a whole ax_response. */
extern const ax_message_type ax_response_types[AX_CALL_COUNT];

#endif
