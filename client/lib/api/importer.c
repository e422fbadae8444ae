/* Converts field by field, so that the internal structs are free to change while the public ones are not. */
#include "api/importer.h"

#include <string.h>

#include "common/handles.h"

enum {
    DEFAULT_WINDOW = 16,
    MAX_STRUCT_BYTES = 4096,
    /* Lists that share their items can stand for any number of values, in next to no memory. */
    MAX_VALUES = 1 << 24,
};

axdsp_status ax_publish_status(ax_status status, const ax_error *error, axdsp_error *public_error)
{
    if (status != AX_OK && public_error)
        *public_error = ax_error_export(error);
    return (axdsp_status)status;
}

ax_status ax_require(const void *pointer, const char *name, ax_error *error)
{
    return pointer ? AX_OK : ax_error_set(error, AX_INVALID_ARGUMENT, "null_pointer", "%s is NULL", name);
}

bool ax_import_check(ax_importer *importer, ax_status status)
{
    if (importer->status == AX_OK)
        importer->status = status;
    return importer->status == AX_OK;
}

static AX_PRINTF(3, 4) void refuse(ax_importer *importer, const char *reason, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (importer->status == AX_OK)
        importer->status = ax_error_vset(importer->error, AX_INVALID_ARGUMENT, reason, format, arguments);
    va_end(arguments);
}

static void require_elements(ax_importer *importer, const void *elements, size_t count)
{
    if (count && !elements)
        refuse(importer, "null_pointer", "a list or an array has a size but a NULL pointer");
}

void *ax_import_list(ax_importer *importer, const void *from, size_t count, size_t size)
{
    require_elements(importer, from, count);
    if (!count || importer->status != AX_OK)
        return NULL;
    void *list = ax_arena_alloc(importer->arena, count, size, importer->error);
    if (!list)
        importer->status = importer->error->code;
    return list;
}

void ax_import_sized(ax_importer *importer, const void *from, void *to, size_t size, const char *name)
{
    memset(to, 0, size);
    if (!from)
        return;
    size_t given = *(const size_t *)from;
    if (given < sizeof given || given > MAX_STRUCT_BYTES)
        refuse(importer, "bad_size", "start the struct with AXDSP_INIT(%s)", name);
    for (size_t i = size; importer->status == AX_OK && i < given; i++)
        if (((const char *)from)[i])
            importer->status =
                ax_error_set(importer->error, AX_UNIMPLEMENTED, "bad_size",
                             "%s sets a field that is newer than libaxdsp %s", name, AX_VERSION);
    if (importer->status == AX_OK)
        memcpy(to, from, ax_size_min(given, size));
}

ax_names ax_import_names(ax_importer *importer, axdsp_names names)
{
    const char **items = ax_import_list(importer, names.items, names.count, sizeof *items);
    for (size_t i = 0; items && i < names.count; i++)
        items[i] = ax_import_text(names.items[i]);
    return (ax_names){names.count, items};
}

/* ---- Values ---- */

static ax_tensor import_tensor(ax_importer *importer, const axdsp_tensor *from)
{
    ax_tensor tensor = {(ax_dtype)from->dtype, from->rank, .data = from->data};
    if (ax_dtype_is_valid(tensor.dtype) && tensor.rank <= AX_MAX_RANK)
        memcpy(tensor.shape, from->shape, tensor.rank * sizeof *tensor.shape);
    else
        refuse(importer, "bad_value", "a tensor needs a numeric dtype and a rank of at most %d", AX_MAX_RANK);
    return tensor;
}

static const ax_tensor *import_new_tensor(ax_importer *importer, const axdsp_tensor *from)
{
    if (!from) {
        refuse(importer, "null_pointer", "a value's tensor is NULL");
        return NULL;
    }
    ax_tensor *tensor = ax_import_list(importer, from, 1, sizeof *tensor);
    if (tensor)
        *tensor = import_tensor(importer, from);
    return tensor;
}

/* As ax_import_list, for the members of a list or a map that lies within `depth` others. */
static void *new_members(ax_importer *importer, const void *from, size_t count, size_t size, int depth)
{
    importer->value_count = ax_size_add(importer->value_count, count);
    if (depth >= AX_MAX_NESTING)
        refuse(importer, "too_deep", "lists and maps nest more than %d deep", AX_MAX_NESTING);
    if (importer->value_count > MAX_VALUES)
        refuse(importer, "too_many", "lists and maps hold more than %d values; use a tensor", MAX_VALUES);
    return ax_import_list(importer, from, count, size);
}

static ax_map import_map_at(ax_importer *importer, axdsp_map from, int depth);

static ax_value import_value_at(ax_importer *importer, const axdsp_value *from, int depth)
{
    ax_value value = {(ax_value_kind)from->kind};
    switch (from->kind) {
    case AXDSP_VALUE_NONE:
        break;
    case AXDSP_VALUE_BOOL:
        value.boolean = from->boolean;
        break;
    case AXDSP_VALUE_INTEGER:
        value.integer = from->integer;
        break;
    case AXDSP_VALUE_NUMBER:
        value.number = from->number;
        break;
    case AXDSP_VALUE_TEXT:
    case AXDSP_VALUE_WORD:
        value.text = ax_import_text(from->text);
        break;
    case AXDSP_VALUE_BLOB:
        require_elements(importer, from->blob.bytes, from->blob.size);
        value.blob.size = from->blob.size;
        value.blob.bytes = from->blob.bytes;
        break;
    case AXDSP_VALUE_LIST: {
        ax_value *items = new_members(importer, from->list.items, from->list.count, sizeof *items, depth);
        for (size_t i = 0; items && i < from->list.count; i++)
            items[i] = import_value_at(importer, &from->list.items[i], depth + 1);
        value.list.count = from->list.count;
        value.list.items = items;
        break;
    }
    case AXDSP_VALUE_MAP:
        value.map = import_map_at(importer, from->map, depth);
        break;
    case AXDSP_VALUE_TENSOR:
        value.tensor = import_new_tensor(importer, from->tensor);
        break;
    default:
        refuse(importer, "bad_value", "%d is not a kind of value", (int)from->kind);
    }
    return value;
}

static ax_map import_map_at(ax_importer *importer, axdsp_map from, int depth)
{
    ax_named_value *entries = new_members(importer, from.entries, from.count, sizeof *entries, depth);
    for (size_t i = 0; entries && i < from.count; i++)
        entries[i] = (ax_named_value){ax_import_text(from.entries[i].name),
                                      import_value_at(importer, &from.entries[i].value, depth + 1)};
    return (ax_map){from.count, entries};
}

ax_value ax_import_value(ax_importer *importer, const axdsp_value *value)
{
    return import_value_at(importer, value, 0);
}

/* A map that is not itself a value does not count as a level. */
ax_map ax_import_map(ax_importer *importer, axdsp_map map)
{
    return import_map_at(importer, map, -1);
}

/* ---- Pipelines and their state ---- */

static ax_stage_spec import_stage(ax_importer *importer, const axdsp_stage *stage)
{
    return (ax_stage_spec){
        .name = ax_import_text(stage->name),
        .processor = ax_import_text(stage->processor),
        .settings = ax_import_map(importer, stage->settings),
        .inputs = ax_import_names(importer, stage->inputs),
        .outputs = ax_import_names(importer, stage->outputs),
        .bypass = stage->bypass,
    };
}

ax_pipeline ax_import_pipeline(ax_importer *importer, const axdsp_pipeline *pipeline)
{
    axdsp_pipeline from;
    AX_IMPORT_SIZED(importer, axdsp_pipeline, pipeline, &from);
    ax_stage_spec *stages = ax_import_list(importer, from.stages, from.stage_count, sizeof *stages);
    for (size_t i = 0; stages && i < from.stage_count; i++)
        stages[i] = import_stage(importer, &from.stages[i]);
    ax_output_spec *outputs = ax_import_list(importer, from.outputs, from.output_count, sizeof *outputs);
    for (size_t i = 0; outputs && i < from.output_count; i++)
        outputs[i] =
            (ax_output_spec){ax_import_text(from.outputs[i].name), ax_import_text(from.outputs[i].signal)};
    return (ax_pipeline){
        .text = ax_import_text(from.text),
        .stage_count = from.stage_count,
        .stages = stages,
        .inputs = ax_import_names(importer, from.inputs),
        .output_count = from.output_count,
        .outputs = outputs,
        .arrays = ax_import_map(importer, from.arrays),
    };
}

ax_session_options ax_import_options(ax_importer *importer, const axdsp_session_options *options)
{
    axdsp_session_options from;
    AX_IMPORT_SIZED(importer, axdsp_session_options, options, &from);
    if (from.reject_layout_change && from.remap_layout_change)
        refuse(importer, "bad_option", "set either reject_layout_change or remap_layout_change, not both");
    return (ax_session_options){
        .reject_layout_change = from.reject_layout_change,
        .remap_layout_change = from.remap_layout_change,
        .has_gap_tolerance = from.has_gap_tolerance || from.gap_tolerance != 0,
        .gap_tolerance = from.gap_tolerance,
        .reject_gap = from.reject_gap,
        .rate_tolerance = from.rate_tolerance,
        .non_finite = (ax_non_finite_policy)from.non_finite,
        .max_streams = from.max_streams,
        .streaming_dims = ax_import_names(importer, from.streaming_dims),
        .window = from.window > UINT32_MAX ? UINT32_MAX
                  : from.window            ? (uint32_t)from.window
                                           : DEFAULT_WINDOW,
        .idle_timeout = from.idle_timeout,
        .reply_layout_ids = true,
        .name = ax_import_text(from.name),
    };
}

const ax_stage_update *ax_import_updates(ax_importer *importer, const axdsp_stage_update *updates,
                                         size_t count)
{
    ax_stage_update *list = ax_import_list(importer, updates, count, sizeof *list);
    for (size_t i = 0; list && i < count; i++)
        list[i] =
            (ax_stage_update){ax_import_text(updates[i].stage), ax_import_map(importer, updates[i].settings),
                              updates[i].has_bypass, updates[i].bypass};
    return list;
}

ax_stage_state ax_import_state(ax_importer *importer, const axdsp_labelled_state *state)
{
    axdsp_labelled_state from;
    if (!state)
        refuse(importer, "null_pointer", "state is NULL");
    AX_IMPORT_SIZED(importer, axdsp_labelled_state, state, &from);
    const axdsp_state_block *given = from.state.blocks;
    ax_state_block *blocks = ax_import_list(importer, given, from.state.block_count, sizeof *blocks);
    for (size_t i = 0; blocks && i < from.state.block_count; i++)
        blocks[i] = (ax_state_block){ax_import_text(given[i].name), import_tensor(importer, &given[i].value)};
    return (ax_stage_state){
        .processor = ax_import_text(from.state.processor),
        .state_version = from.state.state_version,
        .layout_hash = from.state.layout_hash,
        .block_count = from.state.block_count,
        .blocks = blocks,
        .channels = ax_import_names(importer, from.channels),
        .outputs = ax_import_names(importer, from.outputs),
    };
}
