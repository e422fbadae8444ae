/* The public calls on layouts, and the caller's chunks. */
#include "api/arrays.h"

#include "common/layout_handle.h"

#define BAD_LAYOUT(...) ax_error_set(error, AX_INVALID_ARGUMENT, "bad_layout", __VA_ARGS__)

static ax_status import_column(const axdsp_column *from, size_t count, const char *axis, ax_column *to,
                               ax_error *error)
{
    *to = (ax_column){ax_import_text(from->name), (ax_dtype)from->dtype, from->values};
    if (!axdsp_dtype_size(from->dtype) || (count && !from->values))
        return BAD_LAYOUT("each column of axis \"%s\" needs a known dtype and values", axis);
    for (size_t i = 0; from->dtype == AXDSP_TEXT && i < count; i++)
        if (!((const char *const *)from->values)[i])
            return BAD_LAYOUT("label %zu of axis \"%s\" is NULL", i, axis);
    return AX_OK;
}

/* Coordinates get their shape from the layout, and from `rows` along its chunk dimension. */
static ax_status import_coords(const axdsp_axis *axis, const ax_layout *layout, size_t rows, ax_arena *arena,
                               const ax_coords **result, ax_error *error)
{
    const char *name = ax_import_text(axis->name);
    if (axis->rank > AX_MAX_RANK || !axis->columns || !axis->column_count ||
        axis->column_count > AX_MAX_COLUMNS)
        return BAD_LAYOUT("axis \"%s\" needs 1 to %d columns, and at most %d dims", name, AX_MAX_COLUMNS,
                          AX_MAX_RANK);
    ax_coords *coords =
        ax_arena_alloc(arena, 1, sizeof *coords + axis->column_count * sizeof(ax_column), error);
    if (!coords)
        return error->code;
    ax_column *columns = (ax_column *)(coords + 1);
    *coords = (ax_coords){.unit = ax_import_text(axis->unit),
                          .rank = ax_size_max(axis->rank, 1),
                          .column_count = axis->column_count,
                          .columns = columns};
    size_t count = 1;
    for (size_t i = 0; i < coords->rank; i++) {
        coords->dims[i] = axis->rank ? ax_import_text(axis->dims[i]) : name;
        int dim = ax_layout_find(layout, coords->dims[i]);
        if (dim == AX_NO_DIM)
            return BAD_LAYOUT("axis \"%s\" runs along \"%s\", which is not among the dims", name,
                              coords->dims[i]);
        coords->shape[i] = dim == layout->chunk_dim ? rows : layout->dims[dim].length;
        count = ax_size_multiply(count, coords->shape[i]);
    }
    for (size_t i = 0; i < axis->column_count; i++)
        AX_TRY(import_column(&axis->columns[i], count, name, &columns[i], error));
    *result = coords;
    return AX_OK;
}

static ax_status add_axis(const axdsp_axis *from, ax_layout *draft, ax_arena *arena, ax_error *error)
{
    ax_axis axis = ax_linear_axis(ax_import_text(from->unit), from->gain, from->offset);
    if (from->column_count) {
        axis = ax_coordinate_axis(NULL);
        AX_TRY(import_coords(from, draft, 0, arena, &axis.coords, error));
    }
    int dim = ax_layout_find(draft, ax_import_text(from->name));
    if (dim != AX_NO_DIM && draft->dims[dim].axis.kind != AX_AXIS_NONE)
        return BAD_LAYOUT("two axes are called \"%s\"", ax_import_text(from->name));
    if (dim != AX_NO_DIM)
        draft->dims[dim].axis = axis;
    else if (draft->extra_count < AX_MAX_EXTRA_AXES)
        draft->extras[draft->extra_count++] = (ax_named_axis){ax_import_text(from->name), axis};
    else
        return BAD_LAYOUT("more than %d axes are named after no dimension", AX_MAX_EXTRA_AXES);
    return AX_OK;
}

static ax_status make_layout(const axdsp_layout_spec *spec, ax_arena *arena, const axdsp_layout **layout,
                             ax_error *error)
{
    AX_TRY(ax_require(spec, "spec", error));
    AX_TRY(ax_require(layout, "layout", error));
    *layout = NULL;
    if (spec->rank > AXDSP_MAX_RANK || spec->axis_count > AXDSP_MAX_AXES)
        return BAD_LAYOUT("a layout may have %d dimensions and %d axes", AXDSP_MAX_RANK, AXDSP_MAX_AXES);
    ax_layout draft = {.key = spec->key,
                       .dtype = (ax_dtype)spec->dtype,
                       .form = spec->sparse ? AX_FORM_SPARSE : AX_FORM_DENSE,
                       .rank = (int)spec->rank,
                       .chunk_dim = AX_NO_DIM};
    for (size_t i = 0; i < spec->rank; i++)
        draft.dims[i] = (ax_dim){ax_import_text(spec->dims[i]), spec->shape[i]};
    if (*ax_import_text(spec->chunk_dim)) {
        draft.chunk_dim = ax_layout_find(&draft, spec->chunk_dim);
        draft.chunk_dim_guessed = spec->chunk_dim_guessed;
        if (draft.chunk_dim == AX_NO_DIM)
            return BAD_LAYOUT("chunk_dim \"%s\" is not among the dims", spec->chunk_dim);
    } else {
        ax_layout_guess_chunk_dim(&draft, &(const char *){"time"}, 1);
    }
    for (size_t i = 0; i < spec->axis_count; i++)
        AX_TRY(add_axis(&spec->axes[i], &draft, arena, error));
    *layout = ax_layout_handle_new(&draft, error);
    return *layout ? AX_OK : error->code;
}

axdsp_status axdsp_layout_new(const axdsp_layout_spec *spec, const axdsp_layout **layout, axdsp_error *error)
{
    ax_error cause;
    ax_arena arena = {0};
    ax_status status = make_layout(spec, &arena, layout, &cause);
    ax_arena_free(&arena);
    return ax_publish_status(status, &cause, error);
}

const axdsp_layout *axdsp_layout_retain(const axdsp_layout *layout)
{
    return ax_layout_handle_retain(layout);
}

void axdsp_layout_release(const axdsp_layout *layout)
{
    ax_layout_handle_release(layout);
}

uint64_t axdsp_layout_hash(const axdsp_layout *layout)
{
    return layout->inner->hash;
}

bool axdsp_layout_equal(const axdsp_layout *a, const axdsp_layout *b)
{
    return a == b || (a && b && ax_layout_equal(a->inner, b->inner));
}

size_t axdsp_layout_width(const axdsp_layout *layout)
{
    return layout->inner->width;
}

void axdsp_layout_describe(const axdsp_layout *layout, axdsp_layout_spec *spec)
{
    *spec = layout->spec;
}

static ax_status import_row_axes(const axdsp_chunk *from, ax_chunk *to, ax_arena *arena, ax_error *error)
{
    AX_TRY(ax_require(from->row_axes, "row_axes", error));
    ax_row_axis *axes = ax_arena_alloc(arena, from->row_axis_count, sizeof *axes, error);
    if (!axes)
        return error->code;
    for (size_t i = 0; i < from->row_axis_count; i++) {
        axes[i].name = ax_import_text(from->row_axes[i].name);
        AX_TRY(import_coords(&from->row_axes[i], to->layout, to->rows, arena, &axes[i].coords, error));
    }
    to->row_axis_count = from->row_axis_count;
    to->row_axes = axes;
    return AX_OK;
}

static ax_status import_array(const axdsp_chunk *from, ax_chunk *to, ax_arena *arena, ax_error *error)
{
    if (!from->layout || from->trigger || from->layout->inner->form == AX_FORM_TRIGGER)
        return BAD_LAYOUT("a chunk needs either the layout of an array or a trigger");
    to->layout = from->layout->inner;
    to->rows = to->layout->chunk_dim == AX_NO_DIM ? 1 : from->rows;
    if (to->layout->chunk_dim == AX_NO_DIM && from->rows > 1)
        return BAD_LAYOUT("the chunk has %zu rows, but its layout has no chunk_dim", from->rows);
    if (ax_chunk_bytes(to) > PTRDIFF_MAX)
        return BAD_LAYOUT("%zu rows are more than memory can hold", from->rows);
    if (ax_chunk_bytes(to))
        AX_TRY(ax_require(from->data, "the chunk's data", error));
    to->offset = from->offset;
    to->data = from->data ? from->data : "";
    return from->row_axis_count ? import_row_axes(from, to, arena, error) : AX_OK;
}

/* Times that are not set may hold anything. */
static const ax_trigger *import_trigger(ax_importer *importer, const axdsp_trigger *from)
{
    ax_trigger *trigger = ax_import_list(importer, from, 1, sizeof *trigger);
    if (trigger)
        *trigger = (ax_trigger){
            .has_timestamp = from->has_timestamp,
            .has_period = from->has_period,
            .timestamp = from->has_timestamp ? from->timestamp : 0,
            .period = {from->has_period ? from->period[0] : 0, from->has_period ? from->period[1] : 0},
            .value = ax_import_value(importer, &from->value),
        };
    return trigger;
}

ax_chunk ax_import_chunk(ax_importer *importer, const axdsp_chunk *chunk)
{
    ax_chunk imported = {.layout = ax_layout_of_triggers(), .rows = 1};
    if (importer->status != AX_OK || !ax_import_check(importer, ax_require(chunk, "chunk", importer->error)))
        return imported;
    if (chunk->trigger && !chunk->layout)
        imported.trigger = import_trigger(importer, chunk->trigger);
    else
        ax_import_check(importer, import_array(chunk, &imported, importer->arena, importer->error));
    imported.attrs = ax_import_map(importer, chunk->attrs);
    return imported;
}
