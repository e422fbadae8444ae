/* Empties the slots that nanopb has filled, checking all that it takes from them. */
#include <pb_decode.h>
#include <pb_encode.h>
#include <stdint.h>
#include <string.h>

#include "base/text.h"
#include "codec/fields.h"
#include "codec/wire_walk.h"

bool ax_slot_callback(pb_istream_t *input, pb_ostream_t *output, const pb_field_t *field)
{
    if (output)
        return ax_write_slot(output->state, field);

    ax_slot *slot = field->pData;
    if (PB_HTYPE(field->type) == PB_HTYPE_ONEOF && *(pb_size_t *)field->pSize != field->tag) {
        *(pb_size_t *)field->pSize = field->tag;
        slot->count = slot->total_size = 0;
    }
    slot->data = input->state;
    slot->size = input->bytes_left;
    slot->count++;
    slot->total_size += slot->size;
    slot->tag = field->tag;
    return pb_read(input, NULL, input->bytes_left);
}

static void append_path(char *path, size_t size, const ax_reader_step *step)
{
    if (!step)
        return;
    append_path(path, size, step->outer);
    if (step->name)
        ax_text_append(path, size, "%s%s", *path ? "." : "", step->name);
    if (step->index != SIZE_MAX)
        ax_text_append(path, size, "[%zu]", step->index);
}

void ax_read_fail(ax_reader *reader, const char *field, const char *reason, const char *format, ...)
{
    if (reader->status != AX_OK)
        return;
    ax_error *error = reader->decoder->transaction->error;
    va_list arguments;
    va_start(arguments, format);
    reader->status = ax_error_vset(error, AX_INVALID_ARGUMENT, reason, format, arguments);
    va_end(arguments);

    char path[160] = "";
    append_path(path, sizeof path, &(ax_reader_step){reader->step, field, SIZE_MAX});
    if (*path)
        ax_error_prefix(error, "%s: ", path);
}

bool ax_read_check(ax_reader *reader, ax_status status)
{
    if (reader->status == AX_OK)
        reader->status = status;
    return reader->status == AX_OK;
}

void *ax_read_alloc(ax_reader *reader, size_t count, size_t size)
{
    if (reader->status != AX_OK)
        return NULL;
    ax_transaction *transaction = reader->decoder->transaction;
    void *memory = ax_arena_alloc(transaction->arena, count, size, transaction->error);
    if (!memory)
        reader->status = transaction->error->code;
    return memory;
}

void ax_read_fields(ax_reader *reader, const pb_msgdesc_t *descriptor, void *fields)
{
    for (ax_bytes rest = reader->message; reader->status == AX_OK && rest.size;) {
        pb_istream_t stream = pb_istream_from_buffer(rest.data, rest.size);
        if (pb_decode_ex(&stream, descriptor, fields, PB_DECODE_NOINIT))
            return;
        /* nanopb gives up at a group's opening tag. It can go on behind the group. */
        const void *tag_end;
        if (!ax_wire_find_group(rest, &tag_end, &rest) || tag_end != stream.state)
            ax_read_fail(reader, NULL, "bad_message", "not valid protobuf (%s)", PB_GET_ERROR(&stream));
    }
}

static bool is_present(const ax_reader *reader, ax_field field)
{
    return reader->status == AX_OK && field.slot->count;
}

static void fail_wire_type(ax_reader *reader, ax_field field)
{
    ax_read_fail(reader, field.name, "bad_message", "has the wrong protobuf wire type");
}

ax_bytes ax_read_span(ax_reader *reader, ax_field field)
{
    if (!is_present(reader, field))
        return (ax_bytes){"", 0};
    /* nanopb does not check a callback's wire type. It passes a scalar as a copy, outside the message. */
    if ((uintptr_t)field.slot->data - (uintptr_t)reader->message.data > reader->message.size) {
        fail_wire_type(reader, field);
        return (ax_bytes){"", 0};
    }
    return (ax_bytes){field.slot->data, field.slot->size};
}

ax_bytes ax_read_blob(ax_reader *reader, ax_field field)
{
    ax_bytes bytes = ax_read_span(reader, field);
    if (!reader->decoder->copies_bytes)
        return bytes;
    void *copy = ax_read_alloc(reader, bytes.size, 1);
    return copy ? (ax_bytes){memcpy(copy, bytes.data, bytes.size), bytes.size} : (ax_bytes){"", 0};
}

static const char *text_of(ax_reader *reader, const char *field, ax_bytes bytes)
{
    if (!bytes.size)
        return "";
    if (!ax_text_is_valid(bytes.data, bytes.size))
        ax_read_fail(reader, field, "bad_text", "is not valid UTF-8, or holds a NUL");
    char *text = ax_read_alloc(reader, bytes.size + 1, 1);
    if (!text)
        return "";
    text[bytes.size] = '\0';
    return memcpy(text, bytes.data, bytes.size);
}

const char *ax_read_text(ax_reader *reader, ax_field field)
{
    return text_of(reader, field.name, ax_read_span(reader, field));
}

static void read_nested(ax_reader *reader, ax_reader_step step, ax_bytes message, const ax_message_type *type,
                        void *object)
{
    ax_bytes outer = reader->message;
    reader->message = message;
    reader->step = &step;
    type->read(reader, object);
    reader->step = step.outer;
    reader->message = outer;
}

static void *new_list(ax_reader *reader, ax_field field, size_t count, size_t max_count, size_t size)
{
    if (count > max_count)
        ax_read_fail(reader, field.name, "too_many", "has %zu elements; at most %zu are allowed", count,
                     max_count);
    return ax_read_alloc(reader, count, size);
}

static bool next_element(ax_reader *reader, ax_field field, ax_field_walk *walk)
{
    while (reader->status == AX_OK && ax_field_walk_next(walk)) {
        if (walk->tag != field.slot->tag)
            continue;
        if (walk->wire_type == PB_WT_STRING)
            return true;
        fail_wire_type(reader, field);
    }
    ax_read_fail(reader, field.name, "bad_message", "not valid protobuf");
    return false;
}

ax_bytes ax_read_merged(ax_reader *reader, ax_field field)
{
    const ax_slot *slot = field.slot;
    if (slot->count < 2)
        return ax_read_span(reader, field);
    /* A member of a oneof is void once another has come, so only the last `count` parts are joined. */
    size_t all = 0, size = 0;
    ax_field_walk walk = ax_field_walk_start(reader->message);
    while (ax_field_walk_next(&walk))
        all += walk.tag == slot->tag;
    char *joined = ax_read_alloc(reader, slot->total_size, 1);
    walk = ax_field_walk_start(reader->message);
    for (size_t i = 0; i < all && next_element(reader, field, &walk); i++) {
        if (i + slot->count < all || walk.value.size > slot->total_size - size)
            continue;
        memcpy(joined + size, walk.value.data, walk.value.size);
        size += walk.value.size;
    }
    return reader->status == AX_OK ? (ax_bytes){joined, size} : (ax_bytes){"", 0};
}

bool ax_read_message(ax_reader *reader, ax_field field, const ax_message_type *type, void *object)
{
    ax_bytes message = ax_read_merged(reader, field);
    if (!is_present(reader, field))
        return false;
    read_nested(reader, (ax_reader_step){reader->step, field.name, SIZE_MAX}, message, type, object);
    return reader->status == AX_OK;
}

ax_names ax_read_names(ax_reader *reader, ax_field field, size_t max_count)
{
    if (!is_present(reader, field))
        return (ax_names){0};
    size_t count = field.slot->count;
    const char **items = new_list(reader, field, count, max_count, sizeof *items);
    ax_field_walk walk = ax_field_walk_start(reader->message);
    for (size_t i = 0; items && i < count && next_element(reader, field, &walk); i++)
        items[i] = text_of(reader, field.name, walk.value);
    return reader->status == AX_OK ? (ax_names){count, items} : (ax_names){0};
}

void *ax_read_list(ax_reader *reader, ax_field field, const ax_message_type *type, size_t max_count,
                   size_t *count)
{
    *count = 0;
    if (!is_present(reader, field))
        return NULL;
    char *objects = new_list(reader, field, field.slot->count, max_count, type->size);
    ax_field_walk walk = ax_field_walk_start(reader->message);
    for (size_t i = 0; objects && i < field.slot->count && next_element(reader, field, &walk); i++)
        read_nested(reader, (ax_reader_step){reader->step, field.name, i}, walk.value, type,
                    memset(objects + i * type->size, 0, type->size));
    if (reader->status != AX_OK)
        return NULL;
    *count = field.slot->count;
    return objects;
}

/* Numbers come packed, one by one, or both. Each ends in the one byte whose top bit is clear. */
static size_t count_numbers(ax_reader *reader, ax_field field)
{
    size_t count = 0;
    for (ax_field_walk walk = ax_field_walk_start(reader->message); ax_field_walk_next(&walk);) {
        if (walk.tag != field.slot->tag)
            continue;
        if (walk.wire_type != PB_WT_STRING && walk.wire_type != PB_WT_VARINT)
            fail_wire_type(reader, field);
        const uint8_t *bytes = walk.value.data;
        for (size_t i = 0; i < walk.value.size; i++)
            count += bytes[i] < 0x80;
    }
    return count;
}

uint64_t *ax_read_varints(ax_reader *reader, ax_field field, size_t max_count, size_t *count)
{
    *count = 0;
    if (!is_present(reader, field))
        return NULL;
    uint64_t *numbers = new_list(reader, field, count_numbers(reader, field), max_count, sizeof *numbers);
    size_t done = 0;
    for (ax_field_walk walk = ax_field_walk_start(reader->message); numbers && ax_field_walk_next(&walk);) {
        if (walk.tag != field.slot->tag)
            continue;
        pb_istream_t run = pb_istream_from_buffer(walk.value.data, walk.value.size);
        while (run.bytes_left) {
            uint64_t number;
            if (!pb_decode_varint(&run, &number)) {
                ax_read_fail(reader, field.name, "bad_message", "not valid protobuf (%s)",
                             PB_GET_ERROR(&run));
                return NULL;
            }
            numbers[done++] = number;
        }
    }
    *count = done;
    return numbers;
}

ax_status ax_decode(const ax_decoder *decoder, const ax_message_type *type, ax_bytes message, void *object)
{
    ax_reader reader = {.decoder = decoder, .message = message};
    type->read(&reader, memset(object, 0, type->size));
    return reader.status;
}
