/* Walks and builds protobuf messages with nanopb's primitives. */
#include "fronts/grpc/protobuf.h"

#include <pb_decode.h>
#include <pb_encode.h>
#include <string.h>

enum {
    MAX_TAG_AND_NUMBER = 5 + 10
};

/* Leaves the value's `bytes` NULL for a field that holds a number. */
static bool read_field(ax_protobuf_reader *reader)
{
    pb_istream_t stream = pb_istream_from_buffer(reader->rest.bytes, reader->rest.size);
    pb_wire_type_t type;
    bool is_end;
    uint32_t size = 0;
    if (!pb_decode_tag(&stream, &type, &reader->number, &is_end) || reader->number == 0)
        return false;
    if (type == PB_WT_STRING ? !pb_decode_varint32(&stream, &size) || size > stream.bytes_left
                             : !pb_skip_field(&stream, type))
        return false;
    const uint8_t *value = reader->rest.bytes + (reader->rest.size - stream.bytes_left);
    reader->value = (ax_link_part){type == PB_WT_STRING ? value : NULL, size};
    reader->rest = (ax_link_part){value + size, stream.bytes_left - size};
    return true;
}

bool ax_protobuf_next(ax_protobuf_reader *reader)
{
    while (reader->rest.size > 0 && read_field(reader)) {
        if (reader->value.bytes)
            return true;
    }
    return false;
}

bool ax_protobuf_next_numbered(ax_protobuf_reader *reader, uint32_t number)
{
    while (ax_protobuf_next(reader)) {
        if (reader->number == number)
            return true;
    }
    return false;
}

ax_link_part ax_protobuf_find(ax_link_part message, uint32_t number)
{
    ax_link_part found = ax_part_of_text("");
    for (ax_protobuf_reader field = {.rest = message}; ax_protobuf_next_numbered(&field, number);)
        found = field.value;
    return found;
}

ax_status ax_protobuf_check_message(ax_link_part message, ax_error *error)
{
    ax_protobuf_reader field = {.rest = message};
    while (ax_protobuf_next(&field))
        continue;
    return field.rest.size > 0
               ? ax_error_set(error, AX_INVALID_ARGUMENT, "bad_message", "the request is not valid protobuf")
               : AX_OK;
}

static ax_status put_tag_and_number(ax_byte_queue *message, uint32_t number, pb_wire_type_t type,
                                    uint64_t value, ax_error *error)
{
    uint8_t bytes[MAX_TAG_AND_NUMBER];
    pb_ostream_t stream = pb_ostream_from_buffer(bytes, sizeof bytes);
    pb_encode_tag(&stream, type, number);
    pb_encode_varint(&stream, value);
    return ax_byte_queue_append(message, bytes, stream.bytes_written, error);
}

ax_status ax_protobuf_put_number(ax_byte_queue *message, uint32_t number, uint64_t value, ax_error *error)
{
    return put_tag_and_number(message, number, PB_WT_VARINT, value, error);
}

ax_status ax_protobuf_put_bytes(ax_byte_queue *message, uint32_t number, ax_link_part value, ax_error *error)
{
    AX_TRY(put_tag_and_number(message, number, PB_WT_STRING, value.size, error));
    return ax_byte_queue_append(message, value.bytes, value.size, error);
}

ax_link_part ax_part_of_text(const char *text)
{
    return (ax_link_part){(const uint8_t *)text, strlen(text)};
}

bool ax_parts_are_equal(ax_link_part a, ax_link_part b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.bytes, b.bytes, a.size) == 0);
}
