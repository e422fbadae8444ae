/* Writes a message in one pass. Small parts go to a buffer, in which a nested message's length is put
 * before it once that is known. Large parts are only noted, so that nothing moves them. */
#include <pb_encode.h>
#include <stdint.h>
#include <string.h>

#include "codec/fields.h"

enum {
    FIRST_CAPACITY = 256,
    LARGE_BYTES = 128,
    MAX_VARINT_BYTES = 10,
};

void ax_write_fail(ax_writer *writer, const char *reason, const char *format, ...)
{
    if (writer->status != AX_OK)
        return;
    va_list arguments;
    va_start(arguments, format);
    writer->status =
        ax_error_vset(writer->encoder->transaction->error, AX_INVALID_ARGUMENT, reason, format, arguments);
    va_end(arguments);
}

bool ax_write_check(ax_writer *writer, ax_status status)
{
    if (writer->status == AX_OK)
        writer->status = status;
    return writer->status == AX_OK;
}

void *ax_write_alloc(ax_writer *writer, size_t count, size_t size)
{
    if (writer->status != AX_OK)
        return NULL;
    ax_transaction *transaction = writer->encoder->transaction;
    void *memory = ax_arena_alloc(transaction->arena, count, size, transaction->error);
    if (!memory)
        writer->status = transaction->error->code;
    return memory;
}

static bool count_bytes(ax_writer *writer, size_t size)
{
    if (writer->status != AX_OK)
        return false;
    if (size > writer->max_size - writer->size) {
        writer->status =
            ax_error_set(writer->encoder->transaction->error, AX_RESOURCE_EXHAUSTED, "message_too_large",
                         "the message would have at least %zu bytes, and the limit is %zu",
                         ax_size_add(writer->size, size), writer->max_size);
        return false;
    }
    writer->size += size;
    return true;
}

/* Room for `size` more small bytes, or NULL after a failure. */
static uint8_t *extend(ax_writer *writer, size_t size)
{
    if (!count_bytes(writer, size))
        return NULL;
    if (!writer->small || size > writer->small_capacity - writer->small_size) {
        size_t capacity = ax_size_max(ax_size_multiply(2, writer->small_size + size), FIRST_CAPACITY);
        uint8_t *grown = ax_write_alloc(writer, capacity, 1);
        if (!grown)
            return NULL;
        if (writer->small)
            memcpy(grown, writer->small, writer->small_size);
        writer->small = grown;
        writer->small_capacity = capacity;
    }
    writer->small_size += size;
    return writer->small + writer->small_size - size;
}

static bool append(ax_writer *writer, const void *bytes, size_t size)
{
    uint8_t *room = extend(writer, size);
    if (room && size)
        memcpy(room, bytes, size);
    return room;
}

static bool append_for_nanopb(pb_ostream_t *stream, const pb_byte_t *bytes, size_t size)
{
    return append(stream->state, bytes, size);
}

static size_t put_varint(uint8_t *bytes, uint64_t number)
{
    size_t size = 0;
    for (; number >= 0x80; number >>= 7)
        bytes[size++] = (uint8_t)number | 0x80;
    bytes[size++] = (uint8_t)number;
    return size;
}

static void write_field_head(ax_writer *writer, uint32_t tag, size_t size)
{
    uint8_t head[2 * MAX_VARINT_BYTES];
    size_t tag_size = put_varint(head, (uint64_t)tag << 3 | PB_WT_STRING);
    append(writer, head, tag_size + put_varint(head + tag_size, size));
}

static void write_text(ax_writer *writer, uint32_t tag, const char *text, size_t size)
{
    write_field_head(writer, tag, size);
    append(writer, text, size);
}

void ax_write_encoded(ax_writer *writer, ax_bytes bytes)
{
    if (bytes.size < LARGE_BYTES) {
        append(writer, bytes.data, bytes.size);
        return;
    }
    if (!count_bytes(writer, bytes.size))
        return;
    ax_transaction *transaction = writer->encoder->transaction;
    struct ax_large_part *large = ax_arena_grow(transaction->arena, writer->large, writer->large_count,
                                                sizeof *large, transaction->error);
    if (!large) {
        writer->status = transaction->error->code;
        return;
    }
    large[writer->large_count++] = (struct ax_large_part){writer->small_size, bytes};
    writer->large = large;
}

static void write_bytes(ax_writer *writer, uint32_t tag, ax_bytes bytes)
{
    write_field_head(writer, tag, bytes.size);
    ax_write_encoded(writer, bytes);
}

/* Where the content of a field of unknown length starts. One byte before it is kept for that length. */
typedef struct {
    size_t size, small_size, large_count;
} field_start;

static field_start open_field(ax_writer *writer, uint32_t tag)
{
    write_field_head(writer, tag, 0);
    return (field_start){writer->size, writer->small_size, writer->large_count};
}

static void close_field(ax_writer *writer, field_start start)
{
    uint8_t length[MAX_VARINT_BYTES];
    size_t extra = put_varint(length, writer->size - start.size) - 1;
    size_t small_content = writer->small_size - start.small_size;
    if (!extend(writer, extra))
        return;
    uint8_t *content = writer->small + start.small_size;
    if (extra) {
        memmove(content + extra, content, small_content);
        for (size_t i = start.large_count; i < writer->large_count; i++)
            writer->large[i].position += extra;
    }
    memcpy(content - 1, length, extra + 1);
}

static void write_messages(ax_writer *writer, uint32_t tag, const ax_slot *slot)
{
    for (size_t i = 0; i < slot->count && writer->status == AX_OK; i++) {
        field_start start = open_field(writer, tag);
        slot->type->write(writer, (const char *)slot->data + i * slot->type->size);
        close_field(writer, start);
    }
}

void ax_write_prefix(ax_writer *writer, uint32_t tag, uint32_t first_tag, ax_slot first, size_t rest)
{
    field_start start = open_field(writer, tag);
    write_messages(writer, first_tag, &first);
    if (!count_bytes(writer, rest))
        return;
    close_field(writer, start);
    writer->size -= rest;
}

static void write_names(ax_writer *writer, uint32_t tag, const char *const *names, size_t count)
{
    for (size_t i = 0; i < count && writer->status == AX_OK; i++)
        write_text(writer, tag, names[i], names[i] ? strlen(names[i]) : 0);
}

static void write_numbers(ax_writer *writer, uint32_t tag, const uint64_t *numbers, size_t count)
{
    field_start start = open_field(writer, tag);
    for (size_t i = 0; i < count && writer->status == AX_OK; i++) {
        uint8_t bytes[MAX_VARINT_BYTES];
        append(writer, bytes, put_varint(bytes, numbers[i]));
    }
    close_field(writer, start);
}

bool ax_write_slot(ax_writer *writer, const pb_field_t *field)
{
    const ax_slot *slot = field->pData;
    if (!slot->count && PB_HTYPE(field->type) != PB_HTYPE_ONEOF)
        return true;
    bool is_list = PB_HTYPE(field->type) == PB_HTYPE_REPEATED;
    if (!slot->data && (slot->size || is_list))
        ax_write_fail(writer, "null_pointer", "a list or an array has a size but a NULL pointer");
    else if (PB_LTYPE(field->type) == PB_LTYPE_SUBMESSAGE)
        write_messages(writer, field->tag, slot);
    else if (PB_LTYPE(field->type) == PB_LTYPE_BYTES)
        write_bytes(writer, field->tag, (ax_bytes){slot->data, slot->size});
    else if (PB_LTYPE(field->type) != PB_LTYPE_STRING)
        write_numbers(writer, field->tag, slot->data, slot->count);
    else if (is_list)
        write_names(writer, field->tag, slot->data, slot->count);
    else
        write_text(writer, field->tag, slot->data, slot->size);
    return writer->status == AX_OK;
}

void ax_write_fields(ax_writer *writer, const pb_msgdesc_t *descriptor, const void *fields)
{
    pb_ostream_t stream = {.callback = append_for_nanopb, .state = writer, .max_size = SIZE_MAX};
    if (writer->status == AX_OK && !pb_encode(&stream, descriptor, fields))
        ax_write_fail(writer, "bad_message", "cannot be encoded (%s)", PB_GET_ERROR(&stream));
}

ax_slot ax_slot_text(const char *text)
{
    return ax_slot_bytes((ax_bytes){text, text ? strlen(text) : 0});
}

ax_slot ax_slot_bytes(ax_bytes bytes)
{
    return (ax_slot){.data = bytes.data, .size = bytes.size, .count = bytes.size > 0};
}

ax_slot ax_slot_optional_text(const char *text)
{
    ax_slot slot = ax_slot_text(text);
    slot.count = text != NULL;
    return slot;
}

ax_slot ax_slot_message(const ax_message_type *type, const void *object)
{
    return ax_slot_list(type, object, object != NULL);
}

ax_slot ax_slot_names(ax_names names)
{
    return (ax_slot){.data = names.items, .count = names.count};
}

ax_slot ax_slot_numbers(const uint64_t *numbers, size_t count)
{
    return (ax_slot){.data = numbers, .count = count};
}

ax_slot ax_slot_list(const ax_message_type *type, const void *objects, size_t count)
{
    return (ax_slot){.data = objects, .count = count, .type = type};
}

ax_status ax_encode(const ax_encoder *encoder, const ax_message_type *type, const void *object,
                    ax_encoded *encoded)
{
    size_t max_size = encoder->max_bytes ? ax_size_min(encoder->max_bytes, INT32_MAX) : INT32_MAX;
    ax_writer writer = {.encoder = encoder, .max_size = max_size};
    extend(&writer, 0);
    type->write(&writer, object);
    *encoded = (ax_encoded){writer.size, writer.small, writer.large_count, writer.large};
    return writer.status;
}

void ax_encoded_copy(const ax_encoded *encoded, void *destination)
{
    uint8_t *next = destination;
    size_t small_done = 0;
    for (size_t i = 0; i < encoded->large_count; i++) {
        const struct ax_large_part *part = &encoded->large[i];
        next = mempcpy(next, encoded->small + small_done, part->position - small_done);
        next = mempcpy(next, part->bytes.data, part->bytes.size);
        small_done = part->position;
    }
    size_t rest = encoded->size - (size_t)(next - (uint8_t *)destination);
    if (rest)
        memcpy(next, encoded->small + small_done, rest);
}

bool ax_encoded_split(const ax_encoded *encoded, ax_bytes pieces[3])
{
    if (encoded->large_count != 1)
        return false;
    size_t before = encoded->large->position;
    pieces[0] = (ax_bytes){encoded->small, before};
    pieces[1] = encoded->large->bytes;
    pieces[2] = (ax_bytes){encoded->small + before, encoded->size - before - pieces[1].size};
    return true;
}
