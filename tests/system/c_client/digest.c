/* FNV-1a over each field in turn. */
#include "digest.h"

#include <string.h>

uint64_t digest_bytes(uint64_t digest, const void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        digest = (digest ^ ((const uint8_t *)bytes)[i]) * 0x100000001b3;
    return digest;
}

uint64_t digest_number(uint64_t digest, uint64_t number)
{
    return digest_bytes(digest, &number, sizeof number);
}

static uint64_t digest_text(uint64_t digest, const char *text)
{
    return digest_bytes(digest, text, strlen(text) + 1);
}

static uint64_t digest_elements(uint64_t digest, const void *elements, axdsp_dtype dtype, size_t count)
{
    if (dtype != AXDSP_TEXT)
        return digest_bytes(digest_number(digest, dtype), elements, count * axdsp_dtype_size(dtype));
    for (size_t i = 0; i < count; i++)
        digest = digest_text(digest, ((const char *const *)elements)[i]);
    return digest;
}

static uint64_t digest_names(uint64_t digest, axdsp_names names)
{
    return digest_elements(digest_number(digest, names.count), names.items, AXDSP_TEXT, names.count);
}

static uint64_t digest_map(uint64_t digest, axdsp_map map);

static uint64_t digest_value(uint64_t digest, const axdsp_value *value)
{
    digest = digest_number(digest, value->kind);
    switch (value->kind) {
    case AXDSP_VALUE_NONE:
        return digest;
    case AXDSP_VALUE_BOOL:
        return digest_number(digest, value->boolean);
    case AXDSP_VALUE_TEXT:
    case AXDSP_VALUE_WORD:
        return digest_text(digest, value->text);
    case AXDSP_VALUE_BLOB:
        return digest_bytes(digest, value->blob.bytes, value->blob.size);
    case AXDSP_VALUE_LIST:
        for (size_t i = 0; i < value->list.count; i++)
            digest = digest_value(digest, &value->list.items[i]);
        return digest;
    case AXDSP_VALUE_MAP:
        return digest_map(digest, value->map);
    case AXDSP_VALUE_TENSOR: {
        size_t count = 1;
        for (size_t i = 0; i < value->tensor->rank; i++)
            count *= value->tensor->shape[i];
        return digest_elements(digest, value->tensor->data, value->tensor->dtype, count);
    }
    default:
        return digest_bytes(digest, &value->number, sizeof value->number);
    }
}

static uint64_t digest_map(uint64_t digest, axdsp_map map)
{
    for (size_t i = 0; i < map.count; i++)
        digest = digest_value(digest_text(digest, map.entries[i].name), &map.entries[i].value);
    return digest;
}

static uint64_t digest_axis(uint64_t digest, const axdsp_axis *axis, const axdsp_layout_spec *spec,
                            size_t rows)
{
    size_t count = 1;
    for (size_t i = 0; i < axis->rank; i++)
        for (size_t dim = 0; dim < spec->rank; dim++)
            if (strcmp(axis->dims[i], spec->dims[dim]) == 0)
                count *= strcmp(spec->dims[dim], spec->chunk_dim) == 0 ? rows : spec->shape[dim];
    digest = digest_text(digest_text(digest, axis->name), axis->unit);
    for (const axdsp_column *column = axis->columns; column && column < axis->columns + axis->column_count;
         column++)
        digest = digest_elements(digest_text(digest, column->name), column->values, column->dtype, count);
    return digest_bytes(digest, (double[]){axis->gain, axis->offset}, 2 * sizeof(double));
}

static uint64_t digest_chunk(uint64_t digest, const axdsp_chunk *chunk)
{
    digest = digest_map(digest, chunk->attrs);
    const axdsp_trigger *trigger = chunk->trigger;
    if (trigger) {
        double numbers[] = {trigger->has_timestamp, trigger->has_period, trigger->timestamp,
                            trigger->period[0], trigger->period[1]};
        return digest_value(digest_bytes(digest, numbers, sizeof numbers), &trigger->value);
    }
    axdsp_layout_spec spec;
    axdsp_layout_describe(chunk->layout, &spec);
    digest = digest_number(digest_number(digest, axdsp_layout_hash(chunk->layout)),
                           spec.sparse + 2U * spec.chunk_dim_guessed);
    for (size_t i = 0; i < spec.axis_count; i++)
        digest = digest_axis(digest, &spec.axes[i], &spec, chunk->rows);
    for (size_t i = 0; i < chunk->row_axis_count; i++)
        digest = digest_axis(digest, &chunk->row_axes[i], &spec, chunk->rows);
    digest = digest_bytes(digest, &chunk->offset, sizeof chunk->offset);
    return digest_elements(digest, chunk->data, spec.dtype, chunk->rows * axdsp_layout_width(chunk->layout));
}

uint64_t digest_reply(const axdsp_reply *reply)
{
    uint64_t digest = digest_number(reply->sequence, reply->layout_hash);
    digest = digest_bytes(digest, &reply->offset_jump, sizeof reply->offset_jump);
    digest = digest_elements(digest, reply->non_finite_channels, AXDSP_UINT64, reply->non_finite_count);
    for (size_t i = 0; i < reply->reset_count; i++)
        digest = digest_text(digest_text(digest, reply->resets[i].stage), reply->resets[i].detail);
    for (size_t i = 0; i < reply->notice_count; i++)
        digest = digest_map(digest_text(digest, reply->notices[i].message), reply->notice_values[i]);
    for (size_t i = 0; i < reply->remap_count; i++)
        digest =
            digest_names(digest_names(digest_names(digest, reply->remaps[i].kept), reply->remaps[i].added),
                         reply->remaps[i].removed);
    for (size_t i = 0; i < reply->uncalibrated_count; i++)
        digest = digest_names(digest, reply->uncalibrated[i].channels);
    for (size_t i = 0; i < reply->output_count; i++) {
        digest = digest_text(digest, reply->outputs[i].name);
        for (size_t j = 0; j < reply->outputs[i].chunk_count; j++)
            digest = digest_chunk(digest, &reply->outputs[i].chunks[j]);
    }
    return digest;
}
