/* Tensors, values and maps on the wire. */
#include "codec/value_codec.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "axdsp/v1/array.pb.h"

ax_dtype ax_read_dtype(ax_reader *reader, unsigned number)
{
    if (ax_dtype_is_valid(number))
        return (ax_dtype)number;
    if (number)
        ax_read_fail(reader, "dtype", "bad_dtype", "%u is not a known DType", number);
    else
        ax_read_fail(reader, "dtype", "bad_dtype", "is missing");
    return AX_U8;
}

const void *ax_read_elements(ax_reader *reader, ax_field field, ax_dtype dtype, size_t count)
{
    ax_bytes bytes = ax_read_blob(reader, field);
    size_t size = ax_size_multiply(count, ax_dtype_size(dtype));
    if (size == SIZE_MAX)
        ax_read_fail(reader, field.name, "bad_shape", "its shape has more elements than can be counted");
    else if (bytes.size != size)
        ax_read_fail(reader, field.name, "bad_shape", "has %zu bytes, but %zu elements of %s need %zu",
                     bytes.size, count, ax_dtype_name(dtype), size);
    const uint8_t *data = bytes.data;
    for (size_t i = 0; dtype == AX_BOOL && i < bytes.size && reader->status == AX_OK; i++)
        if (data[i] > 1)
            ax_read_fail(reader, field.name, "bad_bool", "element %zu is %u, but a bool is 0 or 1", i,
                         data[i]);
    return reader->status == AX_OK ? data : NULL;
}

size_t ax_read_shape(ax_reader *reader, ax_field field, size_t *shape)
{
    size_t rank;
    const uint64_t *lengths = ax_read_varints(reader, field, AX_MAX_RANK, &rank);
    for (size_t i = 0; i < rank; i++) {
        if (lengths[i] > AX_MAX_LENGTH)
            ax_read_fail(reader, field.name, "bad_shape", "a length of %" PRIu64 " is over the limit of %u",
                         lengths[i], AX_MAX_LENGTH);
        shape[i] = (size_t)lengths[i];
    }
    return rank;
}

static void read_tensor(ax_reader *reader, void *object)
{
    ax_tensor *tensor = object;
    axdsp_v1_Tensor fields = {0};
    ax_read_fields(reader, axdsp_v1_Tensor_fields, &fields);
    tensor->dtype = ax_read_dtype(reader, fields.dtype);
    tensor->rank = ax_read_shape(reader, AX_WIRE(shape), tensor->shape);
    if (fields.data.size || !reader->tensors_lack_data)
        tensor->data = ax_read_elements(reader, AX_WIRE(data), tensor->dtype, ax_tensor_count(tensor));
}

static void write_tensor(ax_writer *writer, const void *object)
{
    const ax_tensor *tensor = object;
    if (!ax_dtype_is_valid(tensor->dtype) || tensor->rank > AX_MAX_RANK) {
        ax_write_fail(writer, "bad_value", "a tensor needs a numeric dtype and a rank of at most %d",
                      AX_MAX_RANK);
        return;
    }
    uint64_t shape[AX_MAX_RANK];
    for (size_t i = 0; i < tensor->rank; i++)
        shape[i] = tensor->shape[i];
    size_t size = ax_size_multiply(ax_tensor_count(tensor), ax_dtype_size(tensor->dtype));
    axdsp_v1_Tensor fields = {
        .dtype = (axdsp_v1_DType)tensor->dtype,
        .shape = ax_slot_numbers(shape, tensor->rank),
        .data = ax_slot_bytes((ax_bytes){tensor->data, tensor->data ? size : 0}),
    };
    ax_write_fields(writer, axdsp_v1_Tensor_fields, &fields);
}

const ax_message_type ax_tensor_type = {sizeof(ax_tensor), read_tensor, write_tensor};

static void read_list(ax_reader *reader, void *object)
{
    ax_value *value = object;
    axdsp_v1_ValueList fields = {0};
    ax_read_fields(reader, axdsp_v1_ValueList_fields, &fields);
    value->list.items = ax_read_list(reader, AX_WIRE(items), &ax_value_type, SIZE_MAX, &value->list.count);
}

static void write_list(ax_writer *writer, const void *object)
{
    const ax_value *value = object;
    axdsp_v1_ValueList fields = {.items = ax_slot_list(&ax_value_type, value->list.items, value->list.count)};
    ax_write_fields(writer, axdsp_v1_ValueList_fields, &fields);
}

static const ax_message_type list_type = {sizeof(ax_value), read_list, write_list};

static void read_map(ax_reader *reader, void *object)
{
    axdsp_v1_ValueMap fields = {0};
    ax_read_fields(reader, axdsp_v1_ValueMap_fields, &fields);
    *(ax_map *)object = ax_read_map(reader, AX_WIRE(entries));
}

static void write_map(ax_writer *writer, const void *object)
{
    axdsp_v1_ValueMap fields = {.entries = ax_slot_map(*(const ax_map *)object)};
    ax_write_fields(writer, axdsp_v1_ValueMap_fields, &fields);
}

const ax_message_type ax_map_type = {sizeof(ax_map), read_map, write_map};

/* A kind of value has the number of its field. */
_Static_assert(AX_VALUE_BOOL == axdsp_v1_Value_boolean_tag && AX_VALUE_WORD == axdsp_v1_Value_word_tag,
               "ax_value_kind follows the schema");

#define TOO_DEEP "lists and maps nest more than %d deep"

static void read_container(ax_reader *reader, ax_field field, const ax_message_type *type, void *object)
{
    if (++reader->nesting > AX_MAX_NESTING)
        ax_read_fail(reader, NULL, "too_deep", TOO_DEEP, AX_MAX_NESTING);
    ax_read_message(reader, field, type, object);
    reader->nesting--;
}

static const ax_tensor *read_new_tensor(ax_reader *reader, ax_field field)
{
    ax_tensor *tensor = ax_read_alloc(reader, 1, sizeof *tensor);
    if (tensor)
        ax_read_message(reader, field, &ax_tensor_type, memset(tensor, 0, sizeof *tensor));
    return tensor;
}

static void read_value(ax_reader *reader, void *object)
{
    ax_value *value = object;
    axdsp_v1_Value fields = {0};
    ax_read_fields(reader, axdsp_v1_Value_fields, &fields);
    /* To take it for none would turn a band-pass into a high-pass without a word. */
    if (!fields.which_kind && reader->message.size)
        ax_read_fail(reader, NULL, "bad_value", "is a kind of Value that axdsp %s does not know", AX_VERSION);
    value->kind = reader->status == AX_OK ? (ax_value_kind)fields.which_kind : AX_VALUE_NONE;
    switch (value->kind) {
    case AX_VALUE_NONE:
        break;
    case AX_VALUE_BOOL:
        value->boolean = fields.boolean;
        break;
    case AX_VALUE_INTEGER:
        value->integer = fields.integer;
        break;
    case AX_VALUE_NUMBER:
        value->number = fields.number;
        break;
    case AX_VALUE_TEXT:
        value->text = ax_read_text(reader, AX_WIRE(text));
        break;
    case AX_VALUE_WORD:
        value->text = ax_read_text(reader, AX_WIRE(word));
        break;
    case AX_VALUE_BLOB: {
        ax_bytes blob = ax_read_blob(reader, AX_WIRE(blob));
        value->blob.size = blob.size;
        value->blob.bytes = blob.data;
        break;
    }
    case AX_VALUE_LIST:
        read_container(reader, AX_WIRE(list), &list_type, value);
        break;
    case AX_VALUE_MAP:
        read_container(reader, AX_WIRE(map), &ax_map_type, &value->map);
        break;
    case AX_VALUE_TENSOR:
        value->tensor = read_new_tensor(reader, AX_WIRE(tensor));
        break;
    }
}

static void write_value(ax_writer *writer, const void *object)
{
    const ax_value *value = object;
    axdsp_v1_Value fields = {.which_kind = (pb_size_t)value->kind};
    switch (value->kind) {
    case AX_VALUE_NONE:
        break;
    case AX_VALUE_BOOL:
        fields.boolean = value->boolean;
        break;
    case AX_VALUE_INTEGER:
        fields.integer = value->integer;
        break;
    case AX_VALUE_NUMBER:
        fields.number = value->number;
        break;
    case AX_VALUE_TEXT:
    case AX_VALUE_WORD:
        fields.text = ax_slot_text(value->text);
        break;
    case AX_VALUE_BLOB:
        fields.blob = ax_slot_bytes((ax_bytes){value->blob.bytes, value->blob.size});
        break;
    case AX_VALUE_LIST:
        fields.list = ax_slot_message(&list_type, value);
        break;
    case AX_VALUE_MAP:
        fields.map = ax_slot_message(&ax_map_type, &value->map);
        break;
    case AX_VALUE_TENSOR:
        if (!value->tensor)
            ax_write_fail(writer, "null_pointer", "a value's tensor is NULL");
        fields.tensor = ax_slot_message(&ax_tensor_type, value->tensor);
        break;
    default:
        ax_write_fail(writer, "bad_value", "%d is not a kind of value", (int)value->kind);
    }
    bool is_container = value->kind == AX_VALUE_LIST || value->kind == AX_VALUE_MAP;
    if (++writer->nesting > AX_MAX_NESTING && is_container)
        ax_write_fail(writer, "too_deep", TOO_DEEP, AX_MAX_NESTING);
    ax_write_fields(writer, axdsp_v1_Value_fields, &fields);
    writer->nesting--;
}

const ax_message_type ax_value_type = {sizeof(ax_value), read_value, write_value};

static void read_named_value(ax_reader *reader, void *object)
{
    ax_named_value *named = object;
    axdsp_v1_NamedValue fields = {0};
    ax_read_fields(reader, axdsp_v1_NamedValue_fields, &fields);
    named->name = ax_read_text(reader, AX_WIRE(name));
    ax_read_message(reader, AX_WIRE(value), &ax_value_type, &named->value);
}

static void write_named_value(ax_writer *writer, const void *object)
{
    const ax_named_value *named = object;
    axdsp_v1_NamedValue fields = {
        .name = ax_slot_text(named->name),
        .value = ax_slot_message(&ax_value_type, &named->value),
    };
    ax_write_fields(writer, axdsp_v1_NamedValue_fields, &fields);
}

const ax_message_type ax_named_value_type = {sizeof(ax_named_value), read_named_value, write_named_value};

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

ax_map ax_read_map(ax_reader *reader, ax_field field)
{
    ax_map map;
    map.entries = ax_read_list(reader, field, &ax_named_value_type, AX_MAX_ITEMS, &map.count);
    const char **names = map.count > 1 ? ax_read_alloc(reader, map.count, sizeof *names) : NULL;
    if (!names)
        return map;
    for (size_t i = 0; i < map.count; i++)
        names[i] = map.entries[i].name;
    qsort(names, map.count, sizeof *names, compare_names);
    for (size_t i = 1; i < map.count; i++)
        if (strcmp(names[i - 1], names[i]) == 0)
            ax_read_fail(reader, field.name, "repeated_name", "\"%s\" is given twice", names[i]);
    return map;
}

ax_slot ax_slot_map(ax_map map)
{
    return ax_slot_list(&ax_named_value_type, map.entries, map.count);
}
