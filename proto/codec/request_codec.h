/* The requests of service.proto on the wire. */
#ifndef AX_CODEC_REQUEST_CODEC_H
#define AX_CODEC_REQUEST_CODEC_H

#include "codec/fields.h"

extern const ax_message_type ax_header_type, ax_snapshot_part_type;

/* Each reads and writes a whole ax_request, but reads no header. */
extern const ax_message_type ax_request_types[AX_CALL_COUNT];

#endif
