/* The Item of service.proto, which subscribers get and recordings hold. */
#ifndef AX_CODEC_ITEM_CODEC_H
#define AX_CODEC_ITEM_CODEC_H

#include "codec/coding.h"

/* It owns nothing. A pointer is NULL for a field that is absent. */
typedef struct {
    uint64_t sequence, time, dropped;
    bool starts;
    const char *ended;
    size_t chunk_count;
    const ax_chunk *chunks;
    const ax_change_response *metadata;
    bool has_offset;
    double offset;
    const ax_trigger *trigger;

    ax_snapshot_part state; /* its total_size is 0 if there is none */
    const ax_session_options *options;
    uint64_t digest;
    const ax_request *request; /* this and the next are only written */
    const ax_response *reply;
    ax_bytes request_bytes; /* only read: a StreamRequest, which points into the message */
} ax_item;

extern const ax_message_type ax_item_type;

#endif
