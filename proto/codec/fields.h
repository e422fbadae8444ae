/* How a message is read and written through its nanopb struct.
 *
 * nanopb handles the scalars of one message. Text, bytes, lists and nested messages are all callback fields
 * of the type ax_slot (see nanopb.options), which the functions here fill and empty. That copies no payload,
 * sizes each list exactly, and keeps clear of the 16-bit sizes that distributions build nanopb with.
 *
 * Readers and writers keep their first failure. After one, every call does nothing and returns an empty
 * value, so a message's functions check only before they rely on what they have read. */
#ifndef AX_CODEC_FIELDS_H
#define AX_CODEC_FIELDS_H

#include <pb.h>

#include "codec/coding.h"

enum {
    AX_MAX_ITEMS = 65536, /* in a list that is not data: stages, names, attrs and the like */
    AX_MAX_ROW_AXES = 8,
    AX_MAX_AXES = AX_MAX_RANK + AX_MAX_EXTRA_AXES + AX_MAX_ROW_AXES,
};

/* The longest dimension. Only an array without elements could claim more. */
#define AX_MAX_LENGTH UINT32_MAX

typedef struct ax_reader ax_reader;
typedef struct ax_writer ax_writer;

struct ax_message_type {
    size_t size;                                          /* of the plain form */
    void (*read)(ax_reader *reader, void *object);        /* the object starts zeroed */
    void (*write)(ax_writer *writer, const void *object); /* ends in ax_write_fields */
};

/* Once read: the field's last value, how often it came, the size of all its values, and its number. To be
 * written: see ax_slot_*. */
typedef struct {
    const void *data;
    size_t size;
    size_t count, total_size;
    union {
        uint32_t tag;
        const ax_message_type *type;
    };
} ax_slot;

/* The callback of every generated message. */
bool ax_slot_callback(pb_istream_t *input, pb_ostream_t *output, const pb_field_t *field);

/* Reading. */

/* A slot and its name for error messages, from the nanopb struct, which must be called `fields`. */
typedef struct {
    const ax_slot *slot;
    const char *name;
} ax_field;
#define AX_WIRE(member) ((ax_field){&fields.member, #member})

/* One step of the way to the message that is being read. */
typedef struct ax_reader_step {
    const struct ax_reader_step *outer;
    const char *name;
    size_t index; /* SIZE_MAX outside a list */
} ax_reader_step;

struct ax_reader {
    const ax_decoder *decoder;
    ax_status status;
    ax_bytes message; /* the innermost */
    const ax_reader_step *step;
    int nesting;            /* of values */
    size_t expanded_bytes;  /* of sparse payloads */
    bool tensors_lack_data; /* as in the settings of a StageReport */
    const void *context;    /* what an outer message tells an inner one */
};

/* Fails with INVALID_ARGUMENT. The message starts with the path to the field, whose name may be NULL. */
void ax_read_fail(ax_reader *reader, const char *field, const char *reason, const char *format, ...)
    AX_PRINTF(4, 5);

/* Keeps the status of a call that reports to the transaction. Returns whether all is still well. */
bool ax_read_check(ax_reader *reader, ax_status status);

/* Memory in the transaction's arena, not cleared, or NULL after a failure. */
void *ax_read_alloc(ax_reader *reader, size_t count, size_t size);

/* Fills the zeroed nanopb struct of the present message. */
void ax_read_fields(ax_reader *reader, const pb_msgdesc_t *descriptor, void *fields);

ax_bytes ax_read_blob(ax_reader *reader, ax_field field);
const char *ax_read_text(ax_reader *reader, ax_field field);

/* As ax_read_blob, but never a copy. */
ax_bytes ax_read_span(ax_reader *reader, ax_field field);

/* The bytes of a nested message. If it came in several parts they are joined, which is how protobuf merges
 * them. */
ax_bytes ax_read_merged(ax_reader *reader, ax_field field);

/* Reads a nested message into a zeroed object. Returns whether it was there and sound. */
bool ax_read_message(ax_reader *reader, ax_field field, const ax_message_type *type, void *object);

/* Repeated fields, with at most `max_count` elements. */
ax_names ax_read_names(ax_reader *reader, ax_field field, size_t max_count);
uint64_t *ax_read_varints(ax_reader *reader, ax_field field, size_t max_count, size_t *count);
void *ax_read_list(ax_reader *reader, ax_field field, const ax_message_type *type, size_t max_count,
                   size_t *count);

/* Writing. What a slot points to must last until ax_write_fields returns, and bytes until ax_encoded_copy. */

struct ax_large_part {
    size_t position; /* among the small bytes */
    ax_bytes bytes;
};

struct ax_writer {
    const ax_encoder *encoder;
    ax_status status;
    size_t size, max_size; /* of the whole message so far */
    uint8_t *small;
    size_t small_size, small_capacity;
    struct ax_large_part *large;
    size_t large_count;
    int nesting;         /* of values */
    const void *context; /* what an outer message tells an inner one */
};

/* As their namesakes for reading. */
void ax_write_fail(ax_writer *writer, const char *reason, const char *format, ...) AX_PRINTF(3, 4);
bool ax_write_check(ax_writer *writer, ax_status status);
void *ax_write_alloc(ax_writer *writer, size_t count, size_t size);

void ax_write_fields(ax_writer *writer, const pb_msgdesc_t *descriptor, const void *fields);

/* Adds fields that are encoded already. */
void ax_write_encoded(ax_writer *writer, ax_bytes bytes);

/* The half of ax_slot_callback that writes. */
bool ax_write_slot(ax_writer *writer, const pb_field_t *field);

/* Writes the start of a nested message: its first field, with a length that counts `rest` more bytes. */
void ax_write_prefix(ax_writer *writer, uint32_t tag, uint32_t first_tag, ax_slot first, size_t rest);

/* Empty text and bytes are left out, unless they belong to a oneof. */
ax_slot ax_slot_text(const char *text);
ax_slot ax_slot_bytes(ax_bytes bytes);

/* For an optional field: only NULL is left out. */
ax_slot ax_slot_optional_text(const char *text);

/* A NULL object is left out. */
ax_slot ax_slot_message(const ax_message_type *type, const void *object);

ax_slot ax_slot_names(ax_names names);
ax_slot ax_slot_numbers(const uint64_t *numbers, size_t count);
ax_slot ax_slot_list(const ax_message_type *type, const void *objects, size_t count);

#endif
