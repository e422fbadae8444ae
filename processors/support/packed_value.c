/* A value is its kind and then its contents. Kinds, counts and numbers take 8 bytes each, and text or
 * data is a count and then that many bytes. */
#include "support/packed_value.h"

#include <string.h>

#include "base/text.h"

/* These leave any failure in the stage. */
static void put_word(ax_stage *stage, ax_history *bytes, uint64_t word)
{
    void *room = ax_history_extend(stage, bytes, sizeof word);
    if (room)
        memcpy(room, &word, sizeof word);
}

static void put_bytes(ax_stage *stage, ax_history *bytes, const void *data, size_t size)
{
    put_word(stage, bytes, size);
    void *room = ax_history_extend(stage, bytes, size);
    if (room && size)
        memcpy(room, data, size);
}

static void put_tensor(ax_stage *stage, ax_history *bytes, const ax_tensor *tensor)
{
    put_word(stage, bytes, tensor->dtype);
    put_word(stage, bytes, tensor->rank);
    for (size_t i = 0; i < tensor->rank; i++)
        put_word(stage, bytes, tensor->shape[i]);
    put_bytes(stage, bytes, tensor->data, ax_tensor_count(tensor) * ax_dtype_size(tensor->dtype));
}

static void put_value(ax_stage *stage, ax_history *bytes, const ax_value *value)
{
    put_word(stage, bytes, value->kind);
    if (value->kind == AX_VALUE_BOOL) {
        put_word(stage, bytes, value->boolean);
    } else if (value->kind == AX_VALUE_INTEGER || value->kind == AX_VALUE_NUMBER) {
        put_word(stage, bytes, (uint64_t)value->integer);
    } else if (ax_value_text(value)) {
        put_bytes(stage, bytes, value->text, strlen(value->text) + 1);
    } else if (value->kind == AX_VALUE_BLOB) {
        put_bytes(stage, bytes, value->blob.bytes, value->blob.size);
    } else if (value->kind == AX_VALUE_TENSOR) {
        put_tensor(stage, bytes, value->tensor);
    } else if (value->kind == AX_VALUE_LIST) {
        put_word(stage, bytes, value->list.count);
        for (size_t i = 0; i < value->list.count; i++)
            put_value(stage, bytes, &value->list.items[i]);
    } else if (value->kind == AX_VALUE_MAP) {
        put_word(stage, bytes, value->map.count);
        for (size_t i = 0; i < value->map.count; i++) {
            const ax_named_value *entry = &value->map.entries[i];
            put_bytes(stage, bytes, entry->name, strlen(entry->name) + 1);
            put_value(stage, bytes, &entry->value);
        }
    }
}

ax_status ax_pack(ax_stage *stage, ax_history *bytes, const ax_value *value)
{
    put_value(stage, bytes, value);
    if (ax_history_rows(bytes) > AX_MOST_PACKED_BYTES)
        return ax_fail_as(stage, AX_RESOURCE_EXHAUSTED, "buffer_full",
                          "can keep %d bytes of attrs or trigger values, not %zu", AX_MOST_PACKED_BYTES,
                          ax_history_rows(bytes));
    return ax_status_of(stage);
}

typedef struct {
    ax_stage *stage;
    const char *next;
    size_t left;
} reader;

static bool take_word(reader *self, void *word)
{
    if (self->left < sizeof(uint64_t))
        return false;
    memcpy(word, self->next, sizeof(uint64_t));
    self->next += sizeof(uint64_t);
    self->left -= sizeof(uint64_t);
    return true;
}

static bool take_bytes(reader *self, const void **data, size_t *size)
{
    if (!take_word(self, size) || *size > self->left)
        return false;
    *data = self->next;
    self->next += *size;
    self->left -= *size;
    return true;
}

static bool take_text(reader *self, const char **text)
{
    const void *data;
    size_t size;
    if (!take_bytes(self, &data, &size) || size == 0)
        return false;
    *text = data;
    return (*text)[size - 1] == '\0' && ax_text_is_valid(*text, size - 1);
}

static bool take_tensor(reader *self, ax_value *value)
{
    ax_tensor *tensor = ax_scratch(self->stage, 1, sizeof *tensor);
    int64_t dtype;
    size_t rank, size;
    if (!tensor || !take_word(self, &dtype) || !ax_dtype_is_valid(dtype) || !take_word(self, &rank) ||
        rank > AX_MAX_RANK)
        return false;
    *tensor = (ax_tensor){(ax_dtype)dtype, rank};
    value->tensor = tensor;
    for (size_t i = 0; i < rank; i++) {
        if (!take_word(self, &tensor->shape[i]))
            return false;
    }
    return take_bytes(self, &tensor->data, &size) &&
           size == ax_size_multiply(ax_tensor_count(tensor), ax_dtype_size(tensor->dtype));
}

static bool take_value(reader *self, unsigned depth, ax_value *value);

static bool take_members(reader *self, unsigned depth, ax_value *value)
{
    size_t count;
    bool is_map = value->kind == AX_VALUE_MAP;
    if (depth > 2 * AX_MAX_NESTING || !take_word(self, &count) || count > self->left / sizeof(uint64_t))
        return false;
    void *members = ax_scratch(self->stage, count, is_map ? sizeof(ax_named_value) : sizeof(ax_value));
    ax_named_value *entries = members;
    ax_value *items = members;
    bool is_sound = members != NULL;
    for (size_t i = 0; is_sound && i < count; i++)
        is_sound = is_map ? take_text(self, &entries[i].name) && take_value(self, depth, &entries[i].value)
                          : take_value(self, depth, &items[i]);
    *value = is_map ? (ax_value){AX_VALUE_MAP, .map = {count, entries}}
                    : (ax_value){AX_VALUE_LIST, .list = {count, items}};
    return is_sound;
}

static bool take_value(reader *self, unsigned depth, ax_value *value)
{
    uint64_t word;
    if (!take_word(self, &word) || word > AX_VALUE_WORD)
        return false;
    *value = (ax_value){.kind = (ax_value_kind)word};
    switch (value->kind) {
    case AX_VALUE_NONE:
        return true;
    case AX_VALUE_BOOL: {
        bool is_there = take_word(self, &word);
        value->boolean = word != 0;
        return is_there;
    }
    case AX_VALUE_INTEGER:
    case AX_VALUE_NUMBER:
        return take_word(self, &value->integer);
    case AX_VALUE_BLOB:
        return take_bytes(self, &value->blob.bytes, &value->blob.size);
    case AX_VALUE_TENSOR:
        return take_tensor(self, value);
    case AX_VALUE_LIST:
    case AX_VALUE_MAP:
        return take_members(self, depth + 1, value);
    default:
        return take_text(self, &value->text);
    }
}

ax_status ax_unpack(ax_stage *stage, const void *bytes, size_t size, ax_value *value)
{
    *value = (ax_value){0};
    if (size == 0)
        return AX_OK;
    /* The value points into the copy, which lasts as long as the request. */
    reader self = {stage, ax_arena_copy(ax_arena_of(stage), bytes, size, 1, ax_error_of(stage)), size};
    if (self.next && take_value(&self, 0, value))
        return AX_OK;
    *value = (ax_value){0};
    return ax_fail_as(stage, AX_INVALID_ARGUMENT, "bad_state",
                      "the attrs or triggers in its state are damaged; reset it");
}
