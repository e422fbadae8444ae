/* Converts field by field, so that the internal structs are free to change while the public ones are not. */
#include "common/exporter.h"

#include <string.h>

#define SAME_NUMBER(public, internal) _Static_assert((int)(public) == (int)(internal), #public)

/* Enums have the schema's numbers on both sides. */
SAME_NUMBER(AXDSP_BOOL, AX_BOOL);
SAME_NUMBER(AXDSP_VALUE_WORD, AX_VALUE_WORD);
SAME_NUMBER(AXDSP_RESET_REQUESTED, AX_RESET_REQUESTED);
SAME_NUMBER(AXDSP_NON_FINITE_REJECT, AX_NON_FINITE_REJECT);
SAME_NUMBER(AXDSP_MAX_RANK, AX_MAX_RANK);
SAME_NUMBER(AXDSP_MAX_AXES, AX_MAX_RANK + AX_MAX_EXTRA_AXES);

void *ax_export_list(ax_exporter *exporter, size_t count, size_t size)
{
    if (!count || exporter->status != AX_OK)
        return NULL;
    ax_transaction *transaction = exporter->transaction;
    void *list = ax_arena_alloc(transaction->arena, count, size, transaction->error);
    if (!list)
        exporter->status = transaction->error->code;
    return list;
}

const void *ax_export_struct(ax_exporter *exporter, const void *object, size_t size)
{
    void *copy = ax_export_list(exporter, size, 1);
    return copy ? memcpy(copy, object, size) : NULL;
}

const char *ax_export_text(ax_exporter *exporter, const char *text)
{
    if (!text || !*text)
        return "";
    return exporter->copies ? ax_export_struct(exporter, text, strlen(text) + 1) : text;
}

axdsp_names ax_export_names(ax_exporter *exporter, ax_names names)
{
    if (!exporter->copies)
        return (axdsp_names){names.count, names.items};
    const char **items = ax_export_list(exporter, names.count, sizeof *items);
    for (size_t i = 0; items && i < names.count; i++)
        items[i] = ax_export_text(exporter, names.items[i]);
    return (axdsp_names){names.count, items};
}

const void *ax_export_elements(ax_exporter *exporter, const void *elements, ax_dtype dtype, size_t count)
{
    if (!exporter->copies || !elements)
        return elements;
    if (dtype == AX_TEXT)
        return ax_export_names(exporter, (ax_names){count, elements}).items;
    size_t size = ax_dtype_size(dtype);
    if ((uintptr_t)elements % size == 0 && ax_arena_holds(exporter->transaction->arena, elements))
        return elements;
    /* Even no elements get a pointer, as they do from a server. */
    return count ? ax_export_struct(exporter, elements, count * size) : ax_export_list(exporter, 1, size);
}

axdsp_tensor ax_export_tensor(ax_exporter *exporter, const ax_tensor *tensor)
{
    axdsp_tensor exported = {
        (axdsp_dtype)tensor->dtype, tensor->rank,
        .data = ax_export_elements(exporter, tensor->data, tensor->dtype, ax_tensor_count(tensor))};
    memcpy(exported.shape, tensor->shape, tensor->rank * sizeof *exported.shape);
    return exported;
}

static axdsp_value export_value(ax_exporter *exporter, const ax_value *value)
{
    axdsp_value exported = {(axdsp_value_kind)value->kind};
    switch (value->kind) {
    case AX_VALUE_NONE:
        break;
    case AX_VALUE_BOOL:
        exported.boolean = value->boolean;
        break;
    case AX_VALUE_INTEGER:
        exported.integer = value->integer;
        break;
    case AX_VALUE_NUMBER:
        exported.number = value->number;
        break;
    case AX_VALUE_TEXT:
    case AX_VALUE_WORD:
        exported.text = ax_export_text(exporter, value->text);
        break;
    case AX_VALUE_BLOB:
        exported.blob = (axdsp_bytes){
            value->blob.size, ax_export_elements(exporter, value->blob.bytes, AX_U8, value->blob.size)};
        break;
    case AX_VALUE_LIST: {
        axdsp_value *items = ax_export_list(exporter, value->list.count, sizeof *items);
        for (size_t i = 0; items && i < value->list.count; i++)
            items[i] = export_value(exporter, &value->list.items[i]);
        exported.list = (axdsp_list){value->list.count, items};
        break;
    }
    case AX_VALUE_MAP:
        exported.map = ax_export_map(exporter, value->map);
        break;
    case AX_VALUE_TENSOR: {
        axdsp_tensor tensor = ax_export_tensor(exporter, value->tensor);
        exported.tensor = ax_export_struct(exporter, &tensor, sizeof tensor);
        break;
    }
    }
    return exported;
}

axdsp_map ax_export_map(ax_exporter *exporter, ax_map map)
{
    axdsp_named_value *entries = ax_export_list(exporter, map.count, sizeof *entries);
    for (size_t i = 0; entries && i < map.count; i++)
        entries[i] = (axdsp_named_value){ax_export_text(exporter, map.entries[i].name),
                                         export_value(exporter, &map.entries[i].value)};
    return (axdsp_map){map.count, entries};
}

static void release_handle(void *handle)
{
    ax_layout_handle_release(handle);
}

/* A new reference, or NULL. */
static const axdsp_layout *handle_for(const ax_exporter *exporter, size_t port, const ax_layout *layout)
{
    ax_layout_cache *cache = exporter->layouts;
    const axdsp_layout *handle = cache ? ax_layout_cache_find(cache, port, layout) : NULL;
    if (handle)
        return ax_layout_handle_retain(handle);
    /* Which further dimensions stream is a session's own business, and no server tells it. */
    ax_layout draft = *layout;
    for (int i = 0; i < draft.rank; i++)
        draft.dims[i].streams = false;
    handle = ax_layout_handle_new(&draft, exporter->transaction->error);
    if (handle && cache)
        ax_layout_cache_put(cache, port, layout, ax_layout_handle_retain(handle));
    return handle;
}

const axdsp_layout *ax_export_layout(ax_exporter *exporter, size_t port, const ax_layout *layout)
{
    if (!layout || exporter->status != AX_OK)
        return NULL;
    ax_transaction *transaction = exporter->transaction;
    const axdsp_layout *handle = handle_for(exporter, port, layout);
    if (handle && ax_transaction_on_rollback(transaction, release_handle, (void *)handle) == AX_OK &&
        ax_transaction_on_commit(transaction, release_handle, (void *)handle) == AX_OK)
        return handle;
    exporter->status = transaction->error->code;
    return NULL;
}

static axdsp_axis export_row_axis(ax_exporter *exporter, const ax_row_axis *axis)
{
    const ax_coords *coords = axis->coords;
    axdsp_column *columns = ax_export_list(exporter, coords->column_count, sizeof *columns);
    if (!columns)
        return (axdsp_axis){0};
    axdsp_axis exported =
        ax_axis_export(ax_export_text(exporter, axis->name), ax_coordinate_axis(coords), columns);
    exported.unit = ax_export_text(exporter, exported.unit);
    for (size_t i = 0; i < coords->rank; i++)
        exported.dims[i] = ax_export_text(exporter, exported.dims[i]);
    for (size_t i = 0; i < coords->column_count; i++) {
        columns[i].name = ax_export_text(exporter, columns[i].name);
        columns[i].values = ax_export_elements(exporter, columns[i].values, coords->columns[i].dtype,
                                               ax_coords_count(coords));
    }
    return exported;
}

static const axdsp_trigger *export_trigger(ax_exporter *exporter, const ax_trigger *trigger)
{
    axdsp_trigger exported = {trigger->has_timestamp,
                              trigger->has_period,
                              trigger->timestamp,
                              {trigger->period[0], trigger->period[1]},
                              export_value(exporter, &trigger->value)};
    return ax_export_struct(exporter, &exported, sizeof exported);
}

axdsp_chunk ax_export_chunk(ax_exporter *exporter, size_t port, const ax_chunk *chunk)
{
    const ax_layout *layout = chunk->layout;
    axdsp_map attrs = ax_export_map(exporter, chunk->attrs);
    if (layout->form == AX_FORM_TRIGGER)
        return (axdsp_chunk){.rows = 1, .attrs = attrs, .trigger = export_trigger(exporter, chunk->trigger)};
    axdsp_axis *axes = ax_export_list(exporter, chunk->row_axis_count, sizeof *axes);
    for (size_t i = 0; axes && i < chunk->row_axis_count; i++)
        axes[i] = export_row_axis(exporter, &chunk->row_axes[i]);
    return (axdsp_chunk){
        .layout = ax_export_layout(exporter, port, layout),
        .rows = chunk->rows,
        .offset = ax_layout_has_offset(layout) ? chunk->offset : 0,
        .data = ax_export_elements(exporter, chunk->data, layout->dtype, ax_chunk_elements(chunk)),
        .row_axis_count = chunk->row_axis_count,
        .row_axes = axes,
        .attrs = attrs,
    };
}
