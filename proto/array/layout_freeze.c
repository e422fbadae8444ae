/* Checks a draft layout, and makes an immutable, shared one of it. */
#include "array/layout.h"

#include <math.h>
#include <string.h>

#include "array/frozen_coords.h"
#include "array/hash.h"

typedef struct {
    ax_layout layout;
    atomic_size_t references;
    char texts[];
} frozen_layout;

enum {
    MOST_AXES = AX_MAX_RANK + AX_MAX_EXTRA_AXES,
    MOST_TEXTS = 1 + 2 * MOST_AXES
};

#define REFUSE(...) ax_error_set(error, AX_INVALID_ARGUMENT, "bad_layout", __VA_ARGS__)

/* The dimensions and then the extra axes, as one list. */
static const char **name_at(ax_layout *layout, int i)
{
    return i < layout->rank ? &layout->dims[i].name : &layout->extras[i - layout->rank].name;
}

static ax_axis *axis_at(ax_layout *layout, int i)
{
    return i < layout->rank ? &layout->dims[i].axis : &layout->extras[i - layout->rank].axis;
}

static int axis_count(const ax_layout *layout)
{
    return layout->rank + layout->extra_count;
}

static ax_status check_columns(const ax_coords *coords, const char *name, ax_error *error)
{
    if (coords->column_count == 0 || coords->column_count > AX_MAX_COLUMNS)
        return REFUSE("axis \"%s\" has %zu columns; it may have 1 to %d", name, coords->column_count,
                      AX_MAX_COLUMNS);
    for (size_t i = 0; i < coords->column_count; i++) {
        const ax_column *column = &coords->columns[i];
        if (ax_coords_column(coords, column->name) != column ||
            (coords->column_count > 1 && !column->name[0]))
            return REFUSE("each column of axis \"%s\" needs a name of its own", name);
    }
    return AX_OK;
}

static ax_status check_coords(const ax_layout *layout, const ax_coords *coords, const char *name,
                              ax_error *error)
{
    if (coords->rank == 0 || coords->rank > AX_MAX_RANK)
        return REFUSE("axis \"%s\" has %zu dims; it may have 1 to %d", name, coords->rank, AX_MAX_RANK);
    for (size_t i = 0; i < coords->rank; i++) {
        const char *along = coords->dims[i];
        int dim = ax_layout_find(layout, along);
        if (dim == AX_NO_DIM)
            return REFUSE("axis \"%s\" runs along \"%s\", which is not among the dims %s", name, along,
                          ax_layout_summarise(layout).text);
        if (ax_coords_find_dim(coords, along) != (int)i)
            return REFUSE("axis \"%s\" runs along \"%s\" twice", name, along);
        if (dim == layout->chunk_dim)
            return REFUSE(
                "axis \"%s\" runs along the chunk dimension, so it belongs to a chunk, not to a layout",
                name);
        if (coords->shape[i] != layout->dims[dim].length)
            return REFUSE("axis \"%s\" has %zu values along \"%s\", whose length is %zu", name,
                          coords->shape[i], along, layout->dims[dim].length);
    }
    return check_columns(coords, name, error);
}

static ax_status check_names(ax_layout *layout, ax_error *error)
{
    for (int i = 0; i < axis_count(layout); i++) {
        const char *name = *name_at(layout, i);
        if (!name || !name[0])
            return REFUSE("a dimension or axis has no name");
        for (int j = 0; j < i; j++) {
            if (strcmp(name, *name_at(layout, j)) == 0)
                return REFUSE("two dimensions or axes are called \"%s\"", name);
        }
    }
    return AX_OK;
}

/* Also clears what an axis of its kind does not use. */
static ax_status check_axes(ax_layout *layout, ax_error *error)
{
    for (int i = 0; i < axis_count(layout); i++) {
        const char *name = *name_at(layout, i);
        ax_axis *axis = axis_at(layout, i);
        if (axis->kind == AX_AXIS_COORDINATE) {
            AX_TRY(check_coords(layout, axis->coords, name, error));
            *axis = ax_coordinate_axis(axis->coords);
        } else if (axis->kind != AX_AXIS_LINEAR) {
            *axis = (ax_axis){0};
        } else if (isfinite(axis->gain) && isfinite(axis->offset)) {
            *axis = ax_linear_axis(axis->unit, axis->gain, axis->offset);
        } else {
            return REFUSE("axis \"%s\" has gain %g and offset %g; both must be finite", name, axis->gain,
                          axis->offset);
        }
    }
    return AX_OK;
}

static ax_status measure_width(ax_layout *layout, ax_error *error)
{
    /* Without the zeros, so that no part of the product overflows either. */
    const size_t most_elements = (size_t)1 << 40;
    size_t bound = 1;
    layout->width = 1;
    for (int i = 0; i < layout->rank; i++) {
        if (i == layout->chunk_dim)
            continue;
        bound = ax_size_multiply(bound, ax_size_max(layout->dims[i].length, 1));
        layout->width *= layout->dims[i].length;
    }
    if (bound > most_elements)
        return ax_error_set(error, AX_RESOURCE_EXHAUSTED, "memory_limit", "the shape %s is too large",
                            ax_layout_summarise(layout).text);
    return AX_OK;
}

static ax_status normalise(ax_layout *layout, ax_error *error)
{
    if (!ax_dtype_is_valid(layout->dtype))
        return REFUSE("the layout has no dtype");
    if (layout->rank < 0 || layout->rank > AX_MAX_RANK || layout->extra_count < 0 ||
        layout->extra_count > AX_MAX_EXTRA_AXES)
        return REFUSE("a layout may have %d dimensions and %d further axes", AX_MAX_RANK, AX_MAX_EXTRA_AXES);
    if (layout->chunk_dim < AX_NO_DIM || layout->chunk_dim >= layout->rank)
        return REFUSE("the chunk dimension is not among the dims");
    if (layout->chunk_dim == AX_NO_DIM) {
        layout->chunk_dim_guessed = false;
    } else {
        ax_dim *chunk_dim = &layout->dims[layout->chunk_dim];
        chunk_dim->length = 0;
        chunk_dim->axis.offset = 0;
        chunk_dim->streams = false;
    }
    AX_TRY(check_names(layout, error));
    AX_TRY(check_axes(layout, error));
    return measure_width(layout, error);
}

static size_t list_texts(ax_layout *layout, const char **texts[MOST_TEXTS])
{
    size_t count = 0;
    texts[count++] = &layout->key;
    for (int i = 0; i < axis_count(layout); i++) {
        texts[count++] = name_at(layout, i);
        texts[count++] = &axis_at(layout, i)->unit;
    }
    return count;
}

/* Copies the layout and its strings, but not yet its coordinates. */
static frozen_layout *copy_with_texts(ax_layout *layout, ax_budget *budget, ax_error *error)
{
    const char **texts[MOST_TEXTS];
    size_t count = list_texts(layout, texts);
    size_t size = sizeof(frozen_layout);
    for (size_t i = 0; i < count; i++) {
        if (!*texts[i])
            *texts[i] = "";
        size += strlen(*texts[i]) + 1;
    }
    frozen_layout *frozen = ax_budget_alloc(budget, 1, size, error);
    if (!frozen)
        return NULL;
    char *next = frozen->texts;
    for (size_t i = 0; i < count; i++) {
        size_t bytes = strlen(*texts[i]) + 1;
        *texts[i] = memcpy(next, *texts[i], bytes);
        next += bytes;
    }
    frozen->layout = *layout;
    atomic_init(&frozen->references, 1);
    return frozen;
}

static void destroy(frozen_layout *frozen, int frozen_axes)
{
    for (int i = 0; i < frozen_axes; i++)
        ax_coords_release(axis_at(&frozen->layout, i)->coords);
    ax_budget_free(frozen);
}

ax_status ax_layout_freeze(const ax_layout *draft, ax_budget *budget, const ax_layout **frozen,
                           ax_error *error)
{
    if (draft->form == AX_FORM_TRIGGER) {
        *frozen = ax_layout_of_triggers();
        return AX_OK;
    }
    ax_layout checked = *draft;
    AX_TRY(normalise(&checked, error));
    frozen_layout *copy = copy_with_texts(&checked, budget, error);
    if (!copy)
        return AX_RESOURCE_EXHAUSTED;
    for (int i = 0; i < axis_count(&checked); i++) {
        ax_axis *axis = axis_at(&copy->layout, i);
        if (axis->coords && !(axis->coords = ax_coords_freeze(axis->coords, budget, error))) {
            destroy(copy, i);
            return AX_RESOURCE_EXHAUSTED;
        }
    }
    copy->layout.hash = ax_layout_hash(&copy->layout, AX_DEFAULT_HASH_RULE);
    *frozen = &copy->layout;
    return AX_OK;
}

const ax_layout *ax_layout_of_triggers(void)
{
    static const ax_layout triggers = {
        .key = "", .dtype = AX_BOOL, .form = AX_FORM_TRIGGER, .chunk_dim = AX_NO_DIM};
    return &triggers;
}

const ax_layout *ax_layout_retain(const ax_layout *layout)
{
    if (layout && layout->form != AX_FORM_TRIGGER)
        atomic_fetch_add_explicit(&((frozen_layout *)layout)->references, 1, memory_order_relaxed);
    return layout;
}

void ax_layout_release(const ax_layout *layout)
{
    frozen_layout *frozen = (frozen_layout *)layout;
    if (layout && layout->form != AX_FORM_TRIGGER && atomic_fetch_sub(&frozen->references, 1) == 1)
        destroy(frozen, axis_count(layout));
}
