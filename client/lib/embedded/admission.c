/* The codec is the one judge of requests: whatever is not plainly sound is encoded and decoded again. So the
 * quick tests here only have to be strict, and they word no error. */
#include "embedded/admission.h"

#include <math.h>
#include <string.h>

#include "base/text.h"
#include "codec/codec.h"
#include "host/checksum.h"

enum {
    MOST_PLAIN_NAMES = 64, /* in a map, so that comparing each pair is cheap */
    MOST_PLAIN_ROW_AXES = 8,
};

static ax_status pass_through_codec(const ax_admission *admission, ax_request *request,
                                    ax_transaction *transaction)
{
    ax_encoded encoded;
    AX_TRY(ax_request_encode(&(ax_encoder){transaction, .max_bytes = admission->max_message_bytes}, request,
                             AX_BARE, &encoded));
    void *message = ax_arena_alloc(transaction->arena, encoded.size, 1, transaction->error);
    if (!message)
        return transaction->error->code;
    ax_encoded_copy(&encoded, message);
    ax_envelope envelope;
    AX_TRY(ax_envelope_decode((ax_bytes){message, encoded.size}, request->call, transaction->arena, &envelope,
                              transaction->error));
    ax_decoder decoder = {transaction, .streaming_dims = admission->streaming_dims,
                          .max_dense_bytes = admission->max_message_bytes};
    return ax_request_decode(&decoder, &envelope, request);
}

static bool is_sound_text(const char *text)
{
    return ax_text_is_valid(text, strlen(text));
}

static bool are_sound_elements(const void *elements, ax_dtype dtype, size_t count)
{
    for (size_t i = 0; dtype == AX_TEXT && i < count; i++)
        if (!is_sound_text(((const char *const *)elements)[i]))
            return false;
    uint8_t bits = 0;
    for (size_t i = 0; dtype == AX_BOOL && i < count; i++)
        bits |= ((const uint8_t *)elements)[i];
    return bits <= 1;
}

static bool is_sound_tensor(const ax_tensor *tensor)
{
    if (!ax_dtype_is_valid(tensor->dtype) || tensor->rank > AX_MAX_RANK || !tensor->data)
        return false;
    size_t count = ax_tensor_count(tensor);
    return count > 0 && count <= UINT32_MAX && are_sound_elements(tensor->data, tensor->dtype, count);
}

static bool is_sound_map(ax_map map, int depth);

static bool is_sound_value(const ax_value *value, int depth)
{
    switch (value->kind) {
    case AX_VALUE_TEXT:
    case AX_VALUE_WORD:
        return is_sound_text(value->text);
    case AX_VALUE_BLOB:
        return value->blob.bytes != NULL;
    case AX_VALUE_LIST:
        for (size_t i = 0; depth < AX_MAX_NESTING && i < value->list.count; i++)
            if (!is_sound_value(&value->list.items[i], depth + 1))
                return false;
        return depth < AX_MAX_NESTING;
    case AX_VALUE_MAP:
        return depth < AX_MAX_NESTING && is_sound_map(value->map, depth + 1);
    case AX_VALUE_TENSOR:
        return is_sound_tensor(value->tensor);
    default:
        return (unsigned)value->kind <= AX_VALUE_NUMBER;
    }
}

static bool is_sound_map(ax_map map, int depth)
{
    if (map.count > MOST_PLAIN_NAMES)
        return false;
    for (size_t i = 0; i < map.count; i++) {
        const ax_named_value *entry = &map.entries[i];
        if (!is_sound_text(entry->name) || ax_map_find(map, entry->name) != &entry->value ||
            !is_sound_value(&entry->value, depth))
            return false;
    }
    return true;
}

static bool is_sound_row_axis(const ax_chunk *chunk, const ax_row_axis *axis)
{
    const ax_coords *coords = axis->coords;
    if (!*axis->name || !is_sound_text(axis->name) || !is_sound_text(coords->unit) ||
        ax_layout_has_axis(chunk->layout, axis->name) || ax_chunk_row_axis(chunk, axis->name) != coords ||
        !ax_chunk_fits_row_axis(chunk, coords))
        return false;
    for (size_t i = 0; i < coords->rank; i++)
        if (ax_coords_find_dim(coords, coords->dims[i]) != (int)i)
            return false;
    for (size_t i = 0; i < coords->column_count; i++) {
        const ax_column *column = &coords->columns[i];
        bool has_own_name =
            coords->column_count == 1 || (*column->name && ax_coords_column(coords, column->name) == column);
        if (!has_own_name || !column->values || !is_sound_text(column->name) ||
            !are_sound_elements(column->values, column->dtype, ax_coords_count(coords)))
            return false;
    }
    return coords->column_count > 0 && coords->column_count <= AX_MAX_COLUMNS;
}

static bool is_sound_trigger(const ax_trigger *trigger)
{
    return isfinite(trigger->timestamp) && isfinite(trigger->period[0]) && isfinite(trigger->period[1]) &&
           is_sound_value(&trigger->value, 0);
}

/* All but its layout. */
static bool is_sound_chunk(const ax_chunk *chunk, size_t max_bytes)
{
    if (!is_sound_map(chunk->attrs, 0))
        return false;
    if (chunk->trigger)
        return is_sound_trigger(chunk->trigger);
    if (chunk->rows > UINT32_MAX || ax_chunk_bytes(chunk) > max_bytes || !isfinite(chunk->offset) ||
        chunk->row_axis_count > MOST_PLAIN_ROW_AXES)
        return false;
    for (size_t i = 0; i < chunk->row_axis_count; i++)
        if (!is_sound_row_axis(chunk, &chunk->row_axes[i]))
            return false;
    return are_sound_elements(chunk->data, chunk->layout->dtype, ax_chunk_elements(chunk));
}

/* A new layout passes through the codec once, in a chunk of as few rows as it can have. */
static ax_status admit_layout(ax_admission *admission, ax_process_request *process,
                              ax_transaction *transaction)
{
    ax_chunk *chunk = &process->chunk;
    uint64_t port = ax_checksum(process->input, strlen(process->input));
    const axdsp_layout *admitted = ax_layout_cache_find(&admission->layouts, port, chunk->layout);
    if (!admitted) {
        ax_request sample = {
            AX_CALL_PROCESS,
            .process.chunk = {chunk->layout, chunk->layout->chunk_dim == AX_NO_DIM, .data = chunk->data}};
        AX_TRY(pass_through_codec(admission, &sample, transaction));
        if (!(admitted = ax_layout_handle_new(sample.process.chunk.layout, transaction->error)))
            return transaction->error->code;
        ax_layout_cache_put(&admission->layouts, port, chunk->layout, admitted);
    }
    chunk->layout = admitted->inner;
    return AX_OK;
}

ax_status ax_admit(ax_admission *admission, ax_request *request, ax_transaction *transaction)
{
    ax_process_request *process = &request->process;
    ax_chunk *chunk = &process->chunk;
    if (request->call == AX_CALL_PROCESS && !ax_layout_has_offset(chunk->layout))
        chunk->offset = 0;
    if (request->call != AX_CALL_PROCESS || process->update.count || !is_sound_text(process->input) ||
        !is_sound_chunk(chunk, admission->max_message_bytes))
        return pass_through_codec(admission, request, transaction);
    return chunk->trigger ? AX_OK : admit_layout(admission, process, transaction);
}
