/* Walks over a message's fields without decoding them. */
#ifndef AX_CODEC_WIRE_WALK_H
#define AX_CODEC_WIRE_WALK_H

#include <pb.h>

#include "codec/messages.h"

typedef struct {
    const uint8_t *next, *end;
    uint32_t tag;
    pb_wire_type_t wire_type;
    ax_bytes value; /* without its tag and length */
} ax_field_walk;

static inline ax_field_walk ax_field_walk_start(ax_bytes message)
{
    const uint8_t *bytes = message.size ? message.data : (const void *)"";
    return (ax_field_walk){bytes, bytes + message.size};
}

/* Moves to the next field, and passes over groups: the schema has none, so each is an unknown field. Returns
 * false at the end, and at anything that is not protobuf. */
bool ax_field_walk_next(ax_field_walk *walk);

/* Finds the first group. Stores where its opening tag ends, and gives all that follows the group. */
bool ax_wire_find_group(ax_bytes message, const void **tag_end, ax_bytes *rest);

/* A digest of the fields that `descriptor` knows, at any depth, but for field `ignored_tag` of the outermost
 * message. It is the same in whatever order different fields come. */
uint64_t ax_wire_digest(ax_bytes message, const pb_msgdesc_t *descriptor, uint32_t ignored_tag,
                        uint64_t (*hash)(const void *bytes, size_t size));

#endif
