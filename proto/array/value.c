/* Copies, compares, reads and describes values. */
#include "array/value.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/text.h"

static size_t product(const size_t *shape, size_t rank)
{
    size_t count = 1;
    for (size_t i = 0; i < rank; i++)
        count = ax_size_multiply(count, shape[i]);
    return count;
}

size_t ax_tensor_count(const ax_tensor *tensor)
{
    return product(tensor->shape, tensor->rank);
}

const ax_value *ax_map_find(ax_map map, const char *name)
{
    for (size_t i = 0; i < map.count; i++) {
        if (strcmp(map.entries[i].name, name) == 0)
            return &map.entries[i].value;
    }
    return NULL;
}

ax_status ax_map_set(ax_arena *arena, ax_map *map, const char *name, ax_value value, ax_error *error)
{
    ax_named_value *entries = ax_arena_alloc(arena, map->count + 1, sizeof *entries, error);
    if (!entries)
        return error->code;
    size_t at = map->count;
    for (size_t i = 0; i < map->count; i++) {
        entries[i] = map->entries[i];
        if (at == map->count && strcmp(entries[i].name, name) == 0)
            at = i;
    }
    entries[at] = (ax_named_value){name, value};
    *map = (ax_map){map->count + (at == map->count), entries};
    return AX_OK;
}

ax_status ax_map_copy(ax_arena *arena, ax_map map, ax_map *copy, ax_error *error)
{
    ax_named_value *entries = ax_arena_alloc(arena, map.count, sizeof *entries, error);
    if (!entries)
        return error->code;
    for (size_t i = 0; i < map.count; i++) {
        if (!(entries[i].name = ax_arena_text(arena, map.entries[i].name, error)))
            return error->code;
        AX_TRY(ax_value_copy(arena, &map.entries[i].value, &entries[i].value, error));
    }
    *copy = (ax_map){map.count, entries};
    return AX_OK;
}

static ax_status copy_items(ax_arena *arena, ax_value *list, ax_error *error)
{
    ax_value *items = ax_arena_alloc(arena, list->list.count, sizeof *items, error);
    if (!items)
        return error->code;
    for (size_t i = 0; i < list->list.count; i++)
        AX_TRY(ax_value_copy(arena, &list->list.items[i], &items[i], error));
    list->list.items = items;
    return AX_OK;
}

static const ax_tensor *copy_tensor(ax_arena *arena, const ax_tensor *tensor, ax_error *error)
{
    ax_tensor *copy = ax_arena_copy(arena, tensor, 1, sizeof *copy, error);
    if (!copy)
        return NULL;
    copy->data =
        ax_arena_copy(arena, tensor->data, ax_tensor_count(tensor), ax_dtype_size(tensor->dtype), error);
    return copy->data ? copy : NULL;
}

ax_status ax_value_copy(ax_arena *arena, const ax_value *value, ax_value *copy, ax_error *error)
{
    *copy = *value;
    switch (copy->kind) {
    case AX_VALUE_TEXT:
    case AX_VALUE_WORD:
        copy->text = ax_arena_text(arena, copy->text, error);
        return copy->text ? AX_OK : error->code;
    case AX_VALUE_BLOB:
        copy->blob.bytes = ax_arena_copy(arena, copy->blob.bytes, copy->blob.size, 1, error);
        return copy->blob.bytes ? AX_OK : error->code;
    case AX_VALUE_LIST:
        return copy_items(arena, copy, error);
    case AX_VALUE_MAP:
        return ax_map_copy(arena, copy->map, &copy->map, error);
    case AX_VALUE_TENSOR:
        copy->tensor = copy_tensor(arena, copy->tensor, error);
        return copy->tensor ? AX_OK : error->code;
    default:
        return AX_OK;
    }
}

const char *ax_value_text(const ax_value *value)
{
    return value->kind == AX_VALUE_TEXT || value->kind == AX_VALUE_WORD ? value->text : NULL;
}

bool ax_value_number(const ax_value *value, double *number)
{
    if (value->kind != AX_VALUE_INTEGER && value->kind != AX_VALUE_NUMBER)
        return false;
    *number = value->kind == AX_VALUE_INTEGER ? (double)value->integer : value->number;
    return true;
}

static bool bytes_equal(const void *a, const void *b, size_t size)
{
    return size == 0 || memcmp(a, b, size) == 0;
}

static bool tensors_equal(const ax_tensor *a, const ax_tensor *b)
{
    return a->dtype == b->dtype && a->rank == b->rank &&
           bytes_equal(a->shape, b->shape, a->rank * sizeof(size_t)) &&
           bytes_equal(a->data, b->data, ax_tensor_count(a) * ax_dtype_size(a->dtype));
}

static bool lists_equal(const ax_value *a, const ax_value *b)
{
    bool equal = a->list.count == b->list.count;
    for (size_t i = 0; equal && i < a->list.count; i++)
        equal = ax_value_equal(&a->list.items[i], &b->list.items[i]);
    return equal;
}

static bool maps_equal(ax_map a, ax_map b)
{
    bool equal = a.count == b.count;
    for (size_t i = 0; equal && i < a.count; i++)
        equal = strcmp(a.entries[i].name, b.entries[i].name) == 0 &&
                ax_value_equal(&a.entries[i].value, &b.entries[i].value);
    return equal;
}

bool ax_value_equal(const ax_value *a, const ax_value *b)
{
    double x, y;
    if (a->kind == AX_VALUE_INTEGER && b->kind == AX_VALUE_INTEGER)
        return a->integer == b->integer;
    if (ax_value_number(a, &x) && ax_value_number(b, &y))
        return x == y || (isnan(x) && isnan(y));
    if (ax_value_text(a) && ax_value_text(b))
        return strcmp(a->text, b->text) == 0;
    if (a->kind != b->kind)
        return false;
    switch (a->kind) {
    case AX_VALUE_BOOL:
        return a->boolean == b->boolean;
    case AX_VALUE_BLOB:
        return a->blob.size == b->blob.size && bytes_equal(a->blob.bytes, b->blob.bytes, a->blob.size);
    case AX_VALUE_LIST:
        return lists_equal(a, b);
    case AX_VALUE_MAP:
        return maps_equal(a->map, b->map);
    case AX_VALUE_TENSOR:
        return tensors_equal(a->tensor, b->tensor);
    default:
        return true;
    }
}

static ax_status refuse_as_numbers(const ax_value *value, ax_error *error)
{
    if (value->kind == AX_VALUE_WORD)
        return ax_error_set(error, AX_INVALID_ARGUMENT, "bad_setting",
                            "no array called %s was sent with the pipeline", ax_value_summarise(value).text);
    return ax_error_set(error, AX_INVALID_ARGUMENT, "bad_setting",
                        "%s is not a number, lists of numbers of equal lengths, or a real array",
                        ax_value_summarise(value).text);
}

/* Checks `value` against the shape from `depth` on. With `next` set, also stores its numbers there. */
static ax_status walk_numbers(const ax_value *value, const ax_numbers *numbers, size_t depth, double **next,
                              ax_error *error)
{
    if (depth == numbers->rank) {
        double number;
        if (!ax_value_number(value, &number))
            return refuse_as_numbers(value, error);
        if (next)
            *(*next)++ = number;
        return AX_OK;
    }
    if (value->kind != AX_VALUE_LIST || value->list.count != numbers->shape[depth])
        return ax_error_set(error, AX_INVALID_ARGUMENT, "bad_setting",
                            "%s should be a list of %zu, as the first at its depth is",
                            ax_value_summarise(value).text, numbers->shape[depth]);
    for (size_t i = 0; i < value->list.count; i++)
        AX_TRY(walk_numbers(&value->list.items[i], numbers, depth + 1, next, error));
    return AX_OK;
}

static ax_status tensor_numbers(ax_arena *arena, const ax_tensor *tensor, ax_numbers *numbers,
                                ax_error *error)
{
    numbers->rank = tensor->rank;
    memcpy(numbers->shape, tensor->shape, sizeof numbers->shape);
    numbers->count = ax_tensor_count(tensor);
    if (tensor->dtype == AX_F64 && tensor->data && (uintptr_t)tensor->data % sizeof(double) == 0) {
        numbers->values = tensor->data;
        return AX_OK;
    }
    double *values = ax_arena_alloc(arena, numbers->count, sizeof *values, error);
    if (!values)
        return error->code;
    ax_dtype_convert(AX_F64, values, tensor->dtype, tensor->data, numbers->count);
    numbers->values = values;
    return AX_OK;
}

ax_status ax_value_numbers(ax_arena *arena, const ax_value *value, ax_numbers *numbers, ax_error *error)
{
    *numbers = (ax_numbers){0};
    if (value->kind == AX_VALUE_TENSOR && !ax_dtype_is_complex(value->tensor->dtype))
        return tensor_numbers(arena, value->tensor, numbers, error);
    for (const ax_value *first = value; first->kind == AX_VALUE_LIST; first = first->list.items) {
        if (numbers->rank == AX_MAX_RANK)
            return refuse_as_numbers(value, error);
        numbers->shape[numbers->rank++] = first->list.count;
        if (first->list.count == 0)
            break;
    }
    /* Checked first, since ragged lists could claim a shape far larger than they are. */
    AX_TRY(walk_numbers(value, numbers, 0, NULL, error));
    numbers->count = product(numbers->shape, numbers->rank);
    double *next = ax_arena_alloc(arena, numbers->count, sizeof *next, error);
    if (!next)
        return error->code;
    numbers->values = next;
    return walk_numbers(value, numbers, 0, &next, error);
}

#define APPEND(summary, ...) ax_text_append((summary)->text, sizeof(summary)->text, __VA_ARGS__)

static void append_value(ax_value_summary *summary, const ax_value *value);

static void append_members(ax_value_summary *summary, const ax_value *value)
{
    enum {
        MOST_SHOWN = 6
    };
    bool is_map = value->kind == AX_VALUE_MAP;
    size_t count = is_map ? value->map.count : value->list.count;
    APPEND(summary, "%s", is_map ? "{" : "[");
    for (size_t i = 0; i < count && i < MOST_SHOWN; i++) {
        APPEND(summary, "%s", i ? ", " : "");
        if (is_map)
            APPEND(summary, "%s=", value->map.entries[i].name);
        append_value(summary, is_map ? &value->map.entries[i].value : &value->list.items[i]);
    }
    APPEND(summary, "%s%s", count > MOST_SHOWN ? ", ..." : "", is_map ? "}" : "]");
}

static void append_value(ax_value_summary *summary, const ax_value *value)
{
    switch (value->kind) {
    case AX_VALUE_NONE:
        APPEND(summary, "none");
        break;
    case AX_VALUE_BOOL:
        APPEND(summary, "%s", value->boolean ? "true" : "false");
        break;
    case AX_VALUE_INTEGER:
        APPEND(summary, "%" PRId64, value->integer);
        break;
    case AX_VALUE_NUMBER:
        APPEND(summary, "%s", ax_text_of_number(value->number).text);
        break;
    case AX_VALUE_TEXT:
        APPEND(summary, "\"%.80s\"", value->text);
        break;
    case AX_VALUE_WORD:
        APPEND(summary, "%.80s", value->text);
        break;
    case AX_VALUE_BLOB:
        APPEND(summary, "<%zu bytes>", value->blob.size);
        break;
    case AX_VALUE_TENSOR:
        APPEND(summary, "<%s array", ax_dtype_name(value->tensor->dtype));
        for (size_t i = 0; i < value->tensor->rank; i++)
            APPEND(summary, "%s%zu", i ? " x " : " of ", value->tensor->shape[i]);
        APPEND(summary, ">");
        break;
    default:
        append_members(summary, value);
    }
}

ax_value_summary ax_value_summarise(const ax_value *value)
{
    ax_value_summary summary = {""};
    append_value(&summary, value);
    return summary;
}
