/* AxisArray on the wire: a layout or its id, and a dense, sparse or trigger payload. */
#include "codec/chunk_codec.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "axdsp/v1/array.pb.h"
#include "codec/layout_codec.h"
#include "codec/value_codec.h"

enum {
    DEFAULT_MAX_DENSE_BYTES = 256 << 20
};

/* The plain form is a trigger's two numbers. */
static void read_period(ax_reader *reader, void *object)
{
    double *period = object;
    axdsp_v1_Period fields = {0};
    ax_read_fields(reader, axdsp_v1_Period_fields, &fields);
    period[0] = fields.start;
    period[1] = fields.end;
}

static void write_period(ax_writer *writer, const void *object)
{
    const double *period = object;
    ax_write_fields(writer, axdsp_v1_Period_fields, &(axdsp_v1_Period){period[0], period[1]});
}

static const ax_message_type period_type = {2 * sizeof(double), read_period, write_period};

static void read_trigger(ax_reader *reader, void *object)
{
    ax_trigger *trigger = object;
    axdsp_v1_Trigger fields = {0};
    ax_read_fields(reader, axdsp_v1_Trigger_fields, &fields);
    *trigger = (ax_trigger){.has_timestamp = fields.has_timestamp, .timestamp = fields.timestamp};
    trigger->has_period = ax_read_message(reader, AX_WIRE(period), &period_type, trigger->period);
    if (!isfinite(trigger->timestamp) || !isfinite(trigger->period[0]) || !isfinite(trigger->period[1]))
        ax_read_fail(reader, NULL, "bad_trigger", "its timestamp and period must be finite");
    ax_read_message(reader, AX_WIRE(value), &ax_value_type, &trigger->value);
}

static void write_trigger(ax_writer *writer, const void *object)
{
    const ax_trigger *trigger = object;
    axdsp_v1_Trigger fields = {
        .has_timestamp = trigger->has_timestamp,
        .timestamp = trigger->timestamp,
        .period = ax_slot_message(&period_type, trigger->has_period ? trigger->period : NULL),
        .value =
            ax_slot_message(&ax_value_type, trigger->value.kind == AX_VALUE_NONE ? NULL : &trigger->value),
    };
    ax_write_fields(writer, axdsp_v1_Trigger_fields, &fields);
}

const ax_message_type ax_trigger_type = {sizeof(ax_trigger), read_trigger, write_trigger};

static char *new_dense(ax_reader *reader, size_t size)
{
    size_t limit =
        reader->decoder->max_dense_bytes ? reader->decoder->max_dense_bytes : DEFAULT_MAX_DENSE_BYTES;
    reader->expanded_bytes = ax_size_add(reader->expanded_bytes, size);
    if (reader->status == AX_OK && reader->expanded_bytes > limit)
        reader->status = ax_error_set(
            reader->decoder->transaction->error, AX_RESOURCE_EXHAUSTED, "message_too_large",
            "the sparse payload stands for %zu bytes, and the limit is %zu", reader->expanded_bytes, limit);
    char *dense = ax_read_alloc(reader, size, 1);
    return dense ? memset(dense, 0, size) : NULL;
}

/* The chunk comes with its layout and rows. */
static void read_sparse(ax_reader *reader, void *object)
{
    ax_chunk *chunk = object;
    size_t elements = ax_chunk_elements(chunk);
    size_t size = ax_dtype_size(chunk->layout->dtype);
    axdsp_v1_Sparse fields = {0};
    ax_read_fields(reader, axdsp_v1_Sparse_fields, &fields);
    size_t count;
    const uint64_t *indices = ax_read_varints(reader, AX_WIRE(indices), elements, &count);
    const char *values = ax_read_elements(reader, AX_WIRE(values), chunk->layout->dtype, count);
    char *dense = new_dense(reader, ax_chunk_bytes(chunk));
    for (size_t i = 0; dense && i < count; i++) {
        if (indices[i] >= elements || (i && indices[i] <= indices[i - 1])) {
            ax_read_fail(reader, "indices", "bad_sparse",
                         "number %zu is %" PRIu64 ", but they must strictly ascend and stay below %zu", i,
                         indices[i], elements);
            return;
        }
        memcpy(dense + indices[i] * size, values + i * size, size);
    }
    chunk->data = dense;
}

/* The first element at or after `index` that has a bit set, so that -0.0 survives; or else `count`. */
static size_t next_non_zero(const uint8_t *data, size_t index, size_t count, size_t size)
{
    size_t at = index * size;
    size_t end = count * size;
    for (uint64_t words[4]; end - at >= sizeof words; at += sizeof words) {
        memcpy(words, data + at, sizeof words);
        if (words[0] | words[1] | words[2] | words[3])
            break;
    }
    while (at < end && !data[at])
        at++;
    return at / size;
}

static void write_sparse(ax_writer *writer, const void *object)
{
    const ax_chunk *chunk = object;
    const uint8_t *data = chunk->data;
    size_t elements = ax_chunk_elements(chunk);
    size_t size = ax_dtype_size(chunk->layout->dtype);
    size_t count = 0;
    for (size_t at = 0; (at = next_non_zero(data, at, elements, size)) < elements; at++)
        count++;

    uint64_t *indices = ax_write_alloc(writer, count, sizeof *indices);
    uint8_t *values = ax_write_alloc(writer, count, size);
    for (size_t i = 0, at = 0; values && i < count; i++, at++) {
        indices[i] = at = next_non_zero(data, at, elements, size);
        memcpy(values + i * size, data + at * size, size);
    }
    axdsp_v1_Sparse fields = {
        .indices = ax_slot_numbers(indices, count),
        .values = ax_slot_bytes((ax_bytes){values, count * size}),
    };
    ax_write_fields(writer, axdsp_v1_Sparse_fields, &fields);
}

static const ax_message_type sparse_type = {sizeof(ax_chunk), read_sparse, write_sparse};

static void bind(ax_reader *reader, uint32_t id, const ax_layout *layout)
{
    const ax_decoder *decoder = reader->decoder;
    if (reader->status == AX_OK && decoder->layouts && ax_layout_table_find(decoder->layouts, id) != layout)
        ax_read_check(reader, ax_layout_table_bind(decoder->layouts, decoder->transaction,
                                                   &(ax_named_layout){.layout = layout, .layout_id = id}));
}

static const ax_layout *quoted_layout(ax_reader *reader, uint32_t id, ax_form form)
{
    const ax_decoder *decoder = reader->decoder;
    const ax_layout *layout = decoder->layouts ? ax_layout_table_find(decoder->layouts, id) : NULL;
    if (!layout) {
        reader->status =
            ax_error_set(decoder->transaction->error, AX_FAILED_PRECONDITION, "unknown_layout_id",
                         "layout_id %u is not known in this session; send the layout with it", id);
    } else if (layout->form != form) {
        /* The form is the payload's to say, and may change under one id. */
        ax_layout draft = *layout;
        draft.form = form;
        layout = ax_read_freeze(reader, &draft);
    }
    return layout;
}

/* Gathers those that came in the layout and those that came beside it. */
static void read_row_axes(ax_reader *reader, ax_field field, const ax_wire_layout *wire, ax_chunk *chunk)
{
    if (!field.slot->count && !wire->row_axis_count)
        return;
    size_t count;
    const ax_wire_axis *axes = ax_read_axes(reader, field, chunk->layout, chunk->rows, NULL, &count);
    count += wire->row_axis_count;
    if (count > AX_MAX_ROW_AXES)
        ax_read_fail(reader, field.name, "too_many", "has %zu elements; at most %d are allowed", count,
                     AX_MAX_ROW_AXES);
    ax_row_axis *gathered = ax_read_alloc(reader, count, sizeof *gathered);
    chunk->row_axes = gathered;
    for (size_t i = 0; gathered && i < count && reader->status == AX_OK; i++) {
        const ax_wire_axis *axis =
            i < wire->row_axis_count ? &wire->row_axes[i] : &axes[i - wire->row_axis_count];
        if (!ax_axis_runs_along_rows(&axis->axis, chunk->layout))
            ax_read_fail(reader, field.name, "bad_axis",
                         "\"%s\" is no coordinate axis along the chunk dimension", axis->name);
        else if (ax_layout_has_axis(chunk->layout, axis->name) || ax_chunk_row_axis(chunk, axis->name))
            ax_read_fail(reader, field.name, "bad_axis", "the layout has an axis \"%s\" too", axis->name);
        else
            gathered[chunk->row_axis_count++] = (ax_row_axis){axis->name, axis->axis.coords};
    }
}

static void check_rows_and_offset(ax_reader *reader, bool rows_are_stated, ax_chunk *chunk)
{
    const ax_layout *layout = chunk->layout;
    if (layout->chunk_dim == AX_NO_DIM) {
        if (rows_are_stated && chunk->rows != 1)
            ax_read_fail(reader, "rows", "bad_shape",
                         "is %zu, but %s has no chunk dimension; name one in chunk_dim", chunk->rows,
                         ax_layout_summarise(layout).text);
        chunk->rows = 1;
    } else if (!rows_are_stated) {
        ax_read_fail(reader, "rows", "bad_shape", "is needed when the layout is quoted by its id");
    }
    if (!isfinite(chunk->offset))
        ax_read_fail(reader, "offset", "bad_axis", "must be finite");
    if (!ax_layout_has_offset(layout))
        chunk->offset = 0;
}

static void read_array(ax_reader *reader, axdsp_v1_AxisArray fields, bool is_request, ax_chunk *chunk)
{
    ax_form form = fields.which_payload == axdsp_v1_AxisArray_sparse_tag ? AX_FORM_SPARSE : AX_FORM_DENSE;
    ax_wire_layout wire = {
        .is_request = is_request,
        .streaming_dims = reader->decoder->streaming_dims,
        .traits = form,
        .table = reader->decoder->layouts,
        .has_rows = fields.has_rows,
        .rows = (size_t)fields.rows,
    };
    if (fields.rows > AX_MAX_LENGTH)
        ax_read_fail(reader, "rows", "bad_shape", "%" PRIu64 " is over the limit of %u", fields.rows,
                     AX_MAX_LENGTH);
    else if (fields.layout.count)
        ax_read_message(reader, AX_WIRE(layout), &ax_wire_layout_type, &wire);
    else if (fields.layout_id)
        wire.layout = quoted_layout(reader, fields.layout_id, form);
    else
        ax_read_fail(reader, NULL, "bad_layout", "needs a layout or a layout_id");
    if (fields.layout_id)
        bind(reader, fields.layout_id, wire.layout);
    if (reader->status != AX_OK || !wire.layout)
        return;

    chunk->layout = wire.layout;
    chunk->rows = wire.rows;
    chunk->offset = fields.has_offset ? fields.offset : wire.offset;
    check_rows_and_offset(reader, fields.has_rows || fields.layout.count, chunk);
    read_row_axes(reader, AX_WIRE(row_axes), &wire, chunk);
    if (form == AX_FORM_SPARSE)
        ax_read_message(reader, AX_WIRE(sparse), &sparse_type, chunk);
    else if (fields.dense.size == ax_chunk_bytes(chunk))
        chunk->data =
            ax_read_elements(reader, AX_WIRE(dense), chunk->layout->dtype, ax_chunk_elements(chunk));
    else
        ax_read_fail(reader, "dense", "bad_shape",
                     "has %zu bytes, but the shape %s with %zu rows of %s needs %zu", fields.dense.size,
                     ax_layout_summarise(chunk->layout).text, chunk->rows,
                     ax_dtype_name(chunk->layout->dtype), ax_chunk_bytes(chunk));
}

static void read_chunk(ax_reader *reader, bool is_request, ax_chunk *chunk)
{
    axdsp_v1_AxisArray fields = {0};
    ax_read_fields(reader, axdsp_v1_AxisArray_fields, &fields);
    chunk->attrs = ax_read_map(reader, AX_WIRE(attrs));
    if (reader->status != AX_OK)
        return;
    if (fields.which_payload != axdsp_v1_AxisArray_trigger_tag) {
        read_array(reader, fields, is_request, chunk);
        return;
    }
    ax_trigger *trigger = ax_read_alloc(reader, 1, sizeof *trigger);
    ax_read_message(reader, AX_WIRE(trigger), &ax_trigger_type, trigger);
    chunk->layout = ax_layout_of_triggers();
    chunk->rows = 1;
    chunk->trigger = trigger;
}

static ax_slot row_axes_slot(ax_writer *writer, const ax_chunk *chunk)
{
    size_t count = chunk->row_axis_count;
    ax_wire_axis *axes = count ? ax_write_alloc(writer, count, sizeof *axes) : NULL;
    for (size_t i = 0; axes && i < count; i++)
        axes[i] = (ax_wire_axis){chunk->row_axes[i].name, ax_coordinate_axis(chunk->row_axes[i].coords)};
    return ax_slot_list(&ax_wire_axis_type, axes, count);
}

static void write_chunk(ax_writer *writer, bool is_request, const ax_chunk *chunk)
{
    const ax_encoder *encoder = writer->encoder;
    const ax_layout *layout = chunk->layout;
    axdsp_v1_AxisArray fields = {.attrs = ax_slot_map(chunk->attrs)};
    if (layout->form == AX_FORM_TRIGGER) {
        fields.which_payload = axdsp_v1_AxisArray_trigger_tag;
        fields.trigger = ax_slot_message(&ax_trigger_type, chunk->trigger);
        ax_write_fields(writer, axdsp_v1_AxisArray_fields, &fields);
        return;
    }

    ax_named_layout entry = {.name = writer->context, .layout = layout};
    bool is_new = true;
    if (encoder->layouts && writer->status == AX_OK)
        ax_write_check(writer,
                       ax_layout_table_assign(encoder->layouts, encoder->transaction, &entry, &is_new));
    ax_wire_layout wire = {.is_request = is_request, .layout = layout};
    fields.layout = ax_slot_message(&ax_wire_layout_type, is_new ? &wire : NULL);
    fields.layout_id = entry.layout_id;
    fields.has_rows = true;
    fields.rows = chunk->rows;
    fields.has_offset = ax_layout_has_offset(layout);
    fields.offset = chunk->offset;
    fields.row_axes = row_axes_slot(writer, chunk);
    if (layout->form == AX_FORM_SPARSE) {
        fields.which_payload = axdsp_v1_AxisArray_sparse_tag;
        fields.sparse = ax_slot_message(&sparse_type, chunk);
    } else {
        fields.which_payload = axdsp_v1_AxisArray_dense_tag;
        fields.dense = ax_slot_bytes((ax_bytes){chunk->data, ax_chunk_bytes(chunk)});
    }
    ax_write_fields(writer, axdsp_v1_AxisArray_fields, &fields);
}

static void read_request_chunk(ax_reader *reader, void *object)
{
    read_chunk(reader, true, object);
}

static void write_request_chunk(ax_writer *writer, const void *object)
{
    write_chunk(writer, true, object);
}

static void read_reply_chunk(ax_reader *reader, void *object)
{
    read_chunk(reader, false, object);
}

static void write_reply_chunk(ax_writer *writer, const void *object)
{
    write_chunk(writer, false, object);
}

const ax_message_type ax_request_chunk_type = {sizeof(ax_chunk), read_request_chunk, write_request_chunk};
const ax_message_type ax_reply_chunk_type = {sizeof(ax_chunk), read_reply_chunk, write_reply_chunk};
