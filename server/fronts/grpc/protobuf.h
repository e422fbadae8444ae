/* Reads and writes protobuf messages field by field, for the standard services and for descriptors. */
#ifndef AX_FRONTS_GRPC_PROTOBUF_H
#define AX_FRONTS_GRPC_PROTOBUF_H

#include "net/link.h"

/* Start with {.rest = message}. Visits the fields that hold a string, bytes or a message. */
typedef struct {
    ax_link_part rest;
    uint32_t number;
    ax_link_part value;
} ax_protobuf_reader;

/* Both return false at the end of the message, or of its well-formed part. */
bool ax_protobuf_next(ax_protobuf_reader *reader);
bool ax_protobuf_next_numbered(ax_protobuf_reader *reader, uint32_t number);

/* The last such field, or nothing. */
ax_link_part ax_protobuf_find(ax_link_part message, uint32_t number);

AX_MUST_CHECK ax_status ax_protobuf_check_message(ax_link_part message, ax_error *error);

AX_MUST_CHECK ax_status ax_protobuf_put_number(ax_byte_queue *message, uint32_t number, uint64_t value,
                                               ax_error *error);
AX_MUST_CHECK ax_status ax_protobuf_put_bytes(ax_byte_queue *message, uint32_t number, ax_link_part value,
                                              ax_error *error);

ax_link_part ax_part_of_text(const char *text);
bool ax_parts_are_equal(ax_link_part a, ax_link_part b);

#endif
