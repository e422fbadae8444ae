/* Layouts and their axes on the wire.
 *
 * A plain client sends its layout with every chunk, and a channel map costs far more to decode than the
 * chunk does. So the bytes are first compared with those of recent layouts: whole, and then axis by axis,
 * since the length and offset that such a client states in the layout change each time. */
#include "codec/layout_codec.h"

#include <string.h>

#include "axdsp/v1/array.pb.h"
#include "codec/value_codec.h"

enum {
    FORM_MASK = 3,
    FIRST_STREAMS_BIT = 8,
};

/* The reader's context for axes. */
typedef struct {
    const ax_layout *layout;
    size_t rows;
    const ax_layout_table *table;
} axis_context;

static bool same_bytes(ax_bytes a, ax_bytes b)
{
    return a.size == b.size && memcmp(a.data, b.data, a.size) == 0;
}

/* The context for a column is the number of its values. */
static void read_column(ax_reader *reader, void *object)
{
    size_t count = *(const size_t *)reader->context;
    ax_column *column = object;
    axdsp_v1_Column fields = {0};
    ax_read_fields(reader, axdsp_v1_Column_fields, &fields);
    column->name = ax_read_text(reader, AX_WIRE(name));
    if (fields.dtype ? fields.texts.count : fields.data.size) {
        ax_read_fail(reader, NULL, "bad_axis", "a column has either texts, or a dtype and data");
    } else if (fields.dtype) {
        column->dtype = ax_read_dtype(reader, fields.dtype);
        const void *data = ax_read_elements(reader, AX_WIRE(data), column->dtype, count);
        void *aligned = ax_read_alloc(reader, count, ax_dtype_size(column->dtype));
        column->values = aligned ? memcpy(aligned, data, fields.data.size) : NULL;
    } else if (fields.texts.count != count) {
        ax_read_fail(reader, "texts", "bad_shape", "has %zu values, but the axis has %zu elements",
                     fields.texts.count, count);
    } else {
        column->values =
            count ? ax_read_names(reader, AX_WIRE(texts), count).items : ax_read_alloc(reader, 0, 1);
    }
}

static void write_column(ax_writer *writer, const void *object)
{
    size_t count = *(const size_t *)writer->context;
    const ax_column *column = object;
    axdsp_v1_Column fields = {.name = ax_slot_text(column->name), .dtype = (axdsp_v1_DType)column->dtype};
    if (column->dtype == AX_TEXT)
        fields.texts = ax_slot_names((ax_names){count, column->values});
    else
        fields.data =
            ax_slot_bytes((ax_bytes){column->values, ax_size_multiply(count, ax_dtype_size(column->dtype))});
    ax_write_fields(writer, axdsp_v1_Column_fields, &fields);
}

static const ax_message_type column_type = {sizeof(ax_column), read_column, write_column};

static void check_column_names(ax_reader *reader, const ax_coords *coords)
{
    if (!coords->column_count)
        ax_read_fail(reader, "columns", "bad_axis", "a coordinate axis needs at least one");
    for (size_t i = 0; coords->column_count > 1 && i < coords->column_count; i++) {
        const ax_column *column = &coords->columns[i];
        if (!*column->name || ax_coords_column(coords, column->name) != column)
            ax_read_fail(reader, "columns", "bad_axis", "each of several needs a name of its own");
    }
}

/* The draft comes with its unit, and with the axis's name as its first dimension. */
static void read_coords(ax_reader *reader, void *object)
{
    const axis_context *context = reader->context;
    ax_coords *coords = object;
    axdsp_v1_CoordinateAxis fields = {0};
    ax_read_fields(reader, axdsp_v1_CoordinateAxis_fields, &fields);
    ax_names dims = ax_read_names(reader, AX_WIRE(dims), AX_MAX_RANK);
    for (size_t i = 0; i < ax_size_max(dims.count, 1); i++) {
        const char *name = dims.count ? dims.items[i] : coords->dims[0];
        int dim = ax_layout_find(context->layout, name);
        if (dim == AX_NO_DIM || ax_coords_find_dim(coords, name) >= 0) {
            ax_read_fail(reader, "dims", "bad_axis", "\"%s\" is %s", name,
                         dim == AX_NO_DIM ? "not a dimension of the array" : "given twice");
            return;
        }
        coords->dims[i] = name;
        coords->shape[i] =
            dim == context->layout->chunk_dim ? context->rows : context->layout->dims[dim].length;
        coords->rank++;
    }

    size_t count = 1;
    for (size_t i = 0; i < coords->rank; i++)
        count = ax_size_multiply(count, coords->shape[i]);
    reader->context = &count;
    coords->columns =
        ax_read_list(reader, AX_WIRE(columns), &column_type, AX_MAX_COLUMNS, &coords->column_count);
    reader->context = context;
    check_column_names(reader, coords);
}

static void write_coords(ax_writer *writer, const void *object)
{
    const ax_coords *coords = object;
    axdsp_v1_CoordinateAxis fields = {
        .dims = ax_slot_names((ax_names){coords->rank, coords->dims}),
        .columns = ax_slot_list(&column_type, coords->columns, coords->column_count),
    };
    const void *outer = writer->context;
    size_t count = ax_coords_count(coords);
    writer->context = &count;
    ax_write_fields(writer, axdsp_v1_CoordinateAxis_fields, &fields);
    writer->context = outer;
}

static const ax_message_type coords_type = {sizeof(ax_coords), read_coords, write_coords};

static bool fits_within_a_row(const ax_coords *coords, const ax_layout *layout)
{
    for (size_t i = 0; i < coords->rank; i++) {
        int dim = ax_layout_find(layout, coords->dims[i]);
        if (dim == AX_NO_DIM || dim == layout->chunk_dim || layout->dims[dim].length != coords->shape[i])
            return false;
    }
    return true;
}

static const ax_wire_axis *find_recent_axis(const axis_context *context, ax_bytes message)
{
    for (size_t i = 0; context->table && i < AX_RECENT_LAYOUTS; i++) {
        const ax_recent_layout *recent = context->table->recent[i];
        for (size_t j = 0; recent && j < recent->axis_count; j++)
            if (same_bytes(recent->axes[j].message, message) &&
                fits_within_a_row(recent->axes[j].axis.coords, context->layout))
                return &recent->axes[j];
    }
    return NULL;
}

static void read_linear(ax_reader *reader, void *object)
{
    ax_axis *axis = object;
    axdsp_v1_LinearAxis fields = {0};
    ax_read_fields(reader, axdsp_v1_LinearAxis_fields, &fields);
    axis->gain = fields.gain;
    axis->offset = fields.offset;
}

static void write_linear(ax_writer *writer, const void *object)
{
    const ax_axis *axis = object;
    ax_write_fields(writer, axdsp_v1_LinearAxis_fields, &(axdsp_v1_LinearAxis){axis->gain, axis->offset});
}

static const ax_message_type linear_type = {sizeof(ax_axis), read_linear, write_linear};

static void read_axis(ax_reader *reader, void *object)
{
    ax_wire_axis *axis = object;
    const ax_wire_axis *recent = find_recent_axis(reader->context, reader->message);
    if (recent) {
        *axis = (ax_wire_axis){recent->name, recent->axis, reader->message};
        return;
    }
    axdsp_v1_Axis fields = {0};
    ax_read_fields(reader, axdsp_v1_Axis_fields, &fields);
    axis->message = reader->message;
    axis->name = ax_read_text(reader, AX_WIRE(name));
    const char *unit = ax_read_text(reader, AX_WIRE(unit));
    if (!*axis->name) {
        ax_read_fail(reader, "name", "bad_axis", "is missing");
    } else if (fields.which_kind == axdsp_v1_Axis_linear_tag) {
        axis->axis = ax_linear_axis(unit, 0, 0);
        ax_read_message(reader, AX_WIRE(linear), &linear_type, &axis->axis);
    } else if (fields.which_kind == axdsp_v1_Axis_coordinate_tag) {
        ax_coords *coords = ax_read_alloc(reader, 1, sizeof *coords);
        if (!coords)
            return;
        *coords = (ax_coords){.unit = unit, .dims = {axis->name}};
        ax_read_message(reader, AX_WIRE(coordinate), &coords_type, coords);
        axis->axis = ax_coordinate_axis(coords);
    } else {
        ax_read_fail(reader, NULL, "bad_axis", "the axis \"%s\" is neither linear nor coordinate",
                     axis->name);
    }
}

static void write_axis(ax_writer *writer, const void *object)
{
    const ax_wire_axis *named = object;
    const ax_axis *axis = &named->axis;
    axdsp_v1_Axis fields = {.name = ax_slot_text(named->name)};
    if (axis->kind == AX_AXIS_LINEAR) {
        fields.unit = ax_slot_text(axis->unit);
        fields.which_kind = axdsp_v1_Axis_linear_tag;
        fields.linear = ax_slot_message(&linear_type, axis);
    } else {
        fields.unit = ax_slot_text(axis->coords->unit);
        fields.which_kind = axdsp_v1_Axis_coordinate_tag;
        fields.coordinate = ax_slot_message(&coords_type, axis->coords);
    }
    ax_write_fields(writer, axdsp_v1_Axis_fields, &fields);
}

const ax_message_type ax_wire_axis_type = {sizeof(ax_wire_axis), read_axis, write_axis};

ax_wire_axis *ax_read_axes(ax_reader *reader, ax_field field, const ax_layout *layout, size_t rows,
                           const ax_layout_table *table, size_t *count)
{
    const void *outer = reader->context;
    axis_context context = {layout, rows, table};
    reader->context = &context;
    ax_wire_axis *axes = ax_read_list(reader, field, &ax_wire_axis_type, AX_MAX_AXES, count);
    reader->context = outer;
    for (size_t i = 0; i < *count; i++)
        for (size_t j = 0; j < i; j++)
            if (strcmp(axes[i].name, axes[j].name) == 0)
                ax_read_fail(reader, field.name, "bad_axis", "\"%s\" is given twice", axes[i].name);
    return axes;
}

bool ax_axis_runs_along_rows(const ax_axis *axis, const ax_layout *layout)
{
    return axis->kind == AX_AXIS_COORDINATE && layout->chunk_dim != AX_NO_DIM &&
           ax_coords_find_dim(axis->coords, layout->dims[layout->chunk_dim].name) >= 0;
}

static void release_layout(void *layout)
{
    ax_layout_release(layout);
}

const ax_layout *ax_read_freeze(ax_reader *reader, const ax_layout *draft)
{
    ax_transaction *transaction = reader->decoder->transaction;
    const ax_layout *layout;
    if (reader->status == AX_OK &&
        ax_read_check(reader,
                      ax_layout_freeze(draft, reader->decoder->budget, &layout, transaction->error)) &&
        ax_read_check(reader, ax_transaction_on_rollback(transaction, release_layout, (void *)layout)) &&
        ax_read_check(reader, ax_transaction_on_commit(transaction, release_layout, (void *)layout)))
        return layout;
    return NULL;
}

static void choose_chunk_dim(ax_reader *reader, const ax_wire_layout *wire, const char *name, bool guessed,
                             ax_layout *draft)
{
    static const char *const time_alone[] = {"time"};
    if (*name) {
        draft->chunk_dim = ax_layout_find(draft, name);
        draft->chunk_dim_guessed = guessed && !wire->is_request;
        if (draft->chunk_dim == AX_NO_DIM)
            ax_read_fail(reader, "chunk_dim", "bad_layout", "\"%s\" is not one of the dims", name);
    } else if (wire->is_request) {
        ax_names names = wire->streaming_dims.count ? wire->streaming_dims : (ax_names){1, time_alone};
        ax_layout_guess_chunk_dim(draft, names.items, names.count);
    }
}

static void read_dims(ax_reader *reader, ax_field names_field, ax_field shape_field, uint32_t traits,
                      ax_layout *draft)
{
    ax_names names = ax_read_names(reader, names_field, AX_MAX_RANK);
    size_t shape[AX_MAX_RANK];
    size_t rank = ax_read_shape(reader, shape_field, shape);
    if (rank != names.count) {
        ax_read_fail(reader, "shape", "bad_shape", "has %zu lengths for %zu dims", rank, names.count);
        return;
    }
    draft->rank = (int)rank;
    for (size_t i = 0; i < rank; i++)
        draft->dims[i] = (ax_dim){names.items[i], shape[i], .streams = traits >> (FIRST_STREAMS_BIT + i) & 1};
}

/* Gives each axis to its dimension, to the extras, or to the chunk. */
static void place_axes(ax_reader *reader, const ax_wire_axis *axes, size_t count, ax_layout *draft,
                       ax_wire_layout *wire)
{
    ax_wire_axis *row_axes = ax_read_alloc(reader, count, sizeof *row_axes);
    wire->row_axes = row_axes;
    for (size_t i = 0; row_axes && i < count; i++) {
        int dim = ax_layout_find(draft, axes[i].name);
        if (ax_axis_runs_along_rows(&axes[i].axis, draft))
            row_axes[wire->row_axis_count++] = axes[i];
        else if (dim != AX_NO_DIM)
            draft->dims[dim].axis = axes[i].axis;
        else if (draft->extra_count < AX_MAX_EXTRA_AXES)
            draft->extras[draft->extra_count++] = (ax_named_axis){axes[i].name, axes[i].axis};
        else
            ax_read_fail(reader, "axes", "too_many", "more than %d are named after no dimension",
                         AX_MAX_EXTRA_AXES);
    }
}

static bool take_recent_bytes(const ax_reader *reader, ax_wire_layout *wire)
{
    for (size_t i = 0; wire->table && i < AX_RECENT_LAYOUTS; i++) {
        const ax_recent_layout *recent = wire->table->recent[i];
        if (!recent || recent->had_row_axes || recent->layout->form != (wire->traits & FORM_MASK) ||
            !same_bytes(recent->message, reader->message))
            continue;
        wire->layout = recent->layout;
        wire->offset = recent->stated_offset;
        if (!wire->has_rows)
            wire->rows = recent->stated_rows;
        return true;
    }
    return false;
}

static const ax_layout *find_recent_layout(const ax_layout_table *table, const ax_layout *draft)
{
    for (size_t i = 0; table && i < AX_RECENT_LAYOUTS; i++)
        if (table->recent[i] && ax_layout_equal(table->recent[i]->layout, draft))
            return table->recent[i]->layout;
    return NULL;
}

static void read_wire_layout(ax_reader *reader, void *object)
{
    ax_wire_layout *wire = object;
    if (take_recent_bytes(reader, wire))
        return;
    axdsp_v1_Layout fields = {0};
    ax_read_fields(reader, axdsp_v1_Layout_fields, &fields);
    ax_layout draft = {
        .key = ax_read_text(reader, AX_WIRE(key)),
        .form = (ax_form)(wire->traits & FORM_MASK),
        .chunk_dim = AX_NO_DIM,
    };
    draft.dtype = ax_read_dtype(reader, fields.dtype);
    read_dims(reader, AX_WIRE(dims), AX_WIRE(shape), wire->traits, &draft);
    choose_chunk_dim(reader, wire, ax_read_text(reader, AX_WIRE(chunk_dim)), fields.chunk_dim_guessed,
                     &draft);

    ax_dim absent = {.length = 1};
    ax_dim *chunk_dim = draft.chunk_dim == AX_NO_DIM ? &absent : &draft.dims[draft.chunk_dim];
    ax_recent_layout recent = {.message = reader->message, .stated_rows = chunk_dim->length};
    if (!wire->has_rows)
        wire->rows = recent.stated_rows;
    size_t axis_count;
    const ax_wire_axis *axes =
        ax_read_axes(reader, AX_WIRE(axes), &draft, wire->rows, wire->table, &axis_count);
    place_axes(reader, axes, axis_count, &draft, wire);
    wire->offset = recent.stated_offset = chunk_dim->axis.offset;
    chunk_dim->length = 0;
    chunk_dim->axis.offset = 0;

    if (reader->status != AX_OK || (wire->layout = find_recent_layout(wire->table, &draft)))
        return;
    wire->layout = recent.layout = ax_read_freeze(reader, &draft);
    recent.had_row_axes = wire->row_axis_count > 0;
    if (wire->layout && wire->table)
        ax_read_check(reader, ax_layout_table_remember(wire->table, reader->decoder->transaction, &recent,
                                                       axes, axis_count));
}

static void write_wire_layout(ax_writer *writer, const void *object)
{
    const ax_wire_layout *wire = object;
    const ax_layout *layout = wire->layout;
    const char *names[AX_MAX_RANK];
    uint64_t shape[AX_MAX_RANK];
    ax_wire_axis axes[AX_MAX_RANK + AX_MAX_EXTRA_AXES];
    size_t axis_count = 0;
    for (int i = 0; i < layout->rank; i++) {
        const ax_dim *dim = &layout->dims[i];
        names[i] = dim->name;
        shape[i] = i == layout->chunk_dim ? wire->rows : dim->length;
        if (dim->axis.kind != AX_AXIS_NONE)
            axes[axis_count++] = (ax_wire_axis){dim->name, dim->axis};
    }
    for (int i = 0; i < layout->extra_count; i++)
        axes[axis_count++] = (ax_wire_axis){layout->extras[i].name, layout->extras[i].axis};

    bool names_chunk_dim = layout->chunk_dim != AX_NO_DIM && !(wire->is_request && layout->chunk_dim_guessed);
    axdsp_v1_Layout fields = {
        .key = ax_slot_text(layout->key),
        .dims = ax_slot_names((ax_names){(size_t)layout->rank, names}),
        .shape = ax_slot_numbers(shape, (size_t)layout->rank),
        .dtype = (axdsp_v1_DType)layout->dtype,
        .axes = ax_slot_list(&ax_wire_axis_type, axes, axis_count),
        .chunk_dim = ax_slot_text(names_chunk_dim ? names[layout->chunk_dim] : NULL),
        .chunk_dim_guessed = names_chunk_dim && layout->chunk_dim_guessed,
    };
    ax_write_fields(writer, axdsp_v1_Layout_fields, &fields);
}

const ax_message_type ax_wire_layout_type = {sizeof(ax_wire_layout), read_wire_layout, write_wire_layout};

uint32_t ax_layout_traits(const ax_layout *layout)
{
    uint32_t traits = layout->form;
    for (int i = 0; i < layout->rank; i++)
        traits |= (uint32_t)layout->dims[i].streams << (FIRST_STREAMS_BIT + i);
    return traits;
}

static const ax_layout *read_exact_layout(ax_reader *reader, uint32_t traits)
{
    if ((traits & FORM_MASK) > AX_FORM_TRIGGER) {
        ax_read_fail(reader, NULL, "bad_layout", "has an unknown form");
        return NULL;
    }
    /* No array has an empty Layout, since it has a dtype. */
    if ((traits & FORM_MASK) == AX_FORM_TRIGGER || (!traits && !reader->message.size))
        return ax_layout_of_triggers();
    ax_wire_layout wire = {.traits = traits};
    read_wire_layout(reader, &wire);
    return wire.layout;
}

static void read_layout(ax_reader *reader, void *object)
{
    *(const ax_layout **)object = read_exact_layout(reader, 0);
}

static void write_layout(ax_writer *writer, const void *object)
{
    const ax_layout *layout = *(const ax_layout *const *)object;
    if (layout->form != AX_FORM_TRIGGER)
        write_wire_layout(writer, &(ax_wire_layout){.layout = layout});
}

const ax_message_type ax_layout_type = {sizeof(const ax_layout *), read_layout, write_layout};

static void read_layout_with_traits(ax_reader *reader, void *object)
{
    ax_wire_layout *wire = object;
    wire->layout = read_exact_layout(reader, wire->traits);
}

const ax_layout *ax_read_layout(ax_reader *reader, ax_field field, uint32_t traits)
{
    static const ax_message_type type = {sizeof(ax_wire_layout), read_layout_with_traits, NULL};
    ax_wire_layout wire = {.traits = traits};
    return ax_read_message(reader, field, &type, &wire) ? wire.layout : NULL;
}

ax_status ax_layout_decode(const ax_decoder *decoder, ax_bytes message, uint32_t traits,
                           const ax_layout **layout)
{
    ax_reader reader = {.decoder = decoder, .message = message};
    *layout = read_exact_layout(&reader, traits);
    return reader.status;
}
