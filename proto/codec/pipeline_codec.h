/* The messages of pipeline.proto on the wire. */
#ifndef AX_CODEC_PIPELINE_CODEC_H
#define AX_CODEC_PIPELINE_CODEC_H

#include "codec/fields.h"

extern const ax_message_type ax_pipeline_type;    /* ax_pipeline */
extern const ax_message_type ax_output_spec_type; /* ax_output_spec */
extern const ax_message_type ax_options_type;     /* ax_session_options */
extern const ax_message_type ax_state_block_type; /* ax_state_block */
extern const ax_message_type ax_stage_state_type; /* ax_stage_state */
extern const ax_message_type ax_calibration_type; /* ax_calibration_set */

/* Reads a SessionOptions message into the ax_unknown_options that it has. It cannot be written. */
extern const ax_message_type ax_unknown_options_type;

/* An ax_named_layout. To read one of a request, the reader's context is the streaming_dims. */
extern const ax_message_type ax_request_named_layout_type, ax_reply_named_layout_type;
extern const ax_message_type ax_stage_report_type, ax_processor_info_type;

#endif
