/* AxisArray on the wire. */
#ifndef AX_CODEC_CHUNK_CODEC_H
#define AX_CODEC_CHUNK_CODEC_H

#include "codec/fields.h"

/* An ax_chunk. To write one, the writer's context is the name of its input or output. */
extern const ax_message_type ax_request_chunk_type, ax_reply_chunk_type;

extern const ax_message_type ax_trigger_type; /* ax_trigger */

#endif
