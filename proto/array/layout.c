/* Reads, compares and edits layouts. layout_freeze.c makes the frozen ones. */
#include "array/layout.h"

#include <string.h>

#include "base/text.h"

static bool texts_equal(const char *a, const char *b)
{
    return strcmp(a ? a : "", b ? b : "") == 0;
}

static bool axes_equal(const ax_axis *a, const ax_axis *b)
{
    if (a->kind != b->kind)
        return false;
    if (a->kind == AX_AXIS_LINEAR)
        return a->gain == b->gain && a->offset == b->offset && texts_equal(a->unit, b->unit);
    return a->kind == AX_AXIS_NONE || ax_coords_equal(a->coords, b->coords);
}

bool ax_layout_equal(const ax_layout *a, const ax_layout *b)
{
    if (a == b || !a || !b)
        return a == b;
    bool equal = a->dtype == b->dtype && a->form == b->form && a->rank == b->rank &&
                 a->chunk_dim == b->chunk_dim && a->chunk_dim_guessed == b->chunk_dim_guessed &&
                 a->extra_count == b->extra_count && texts_equal(a->key, b->key);
    for (int i = 0; equal && i < a->rank; i++) {
        const ax_dim *x = &a->dims[i], *y = &b->dims[i];
        equal = x->length == y->length && x->streams == y->streams && texts_equal(x->name, y->name) &&
                axes_equal(&x->axis, &y->axis);
    }
    for (int i = 0; equal && i < a->extra_count; i++)
        equal = texts_equal(a->extras[i].name, b->extras[i].name) &&
                axes_equal(&a->extras[i].axis, &b->extras[i].axis);
    return equal;
}

int ax_layout_find(const ax_layout *layout, const char *name)
{
    for (int i = 0; i < layout->rank; i++) {
        if (texts_equal(layout->dims[i].name, name))
            return i;
    }
    return AX_NO_DIM;
}

bool ax_layout_has_axis(const ax_layout *layout, const char *name)
{
    for (int i = 0; i < layout->extra_count; i++)
        if (strcmp(layout->extras[i].name, name) == 0)
            return true;
    int dim = ax_layout_find(layout, name);
    return dim != AX_NO_DIM && layout->dims[dim].axis.kind != AX_AXIS_NONE;
}

double ax_layout_gain(const ax_layout *layout)
{
    if (layout->chunk_dim == AX_NO_DIM)
        return 0;
    const ax_axis *axis = &layout->dims[layout->chunk_dim].axis;
    return axis->kind == AX_AXIS_LINEAR ? axis->gain : 0;
}

ax_split ax_layout_split(const ax_layout *layout, int dim)
{
    ax_split split = {1, layout->dims[dim].length, 1};
    for (int i = 0; i < layout->rank; i++) {
        if (i != dim && i != layout->chunk_dim)
            *(i < dim ? &split.outer : &split.inner) *= layout->dims[i].length;
    }
    return split;
}

ax_layout_summary ax_layout_summarise(const ax_layout *layout)
{
    ax_layout_summary summary = {"("};
    for (int i = 0; i < layout->rank; i++) {
        ax_text_append(summary.text, sizeof summary.text, "%s%.40s", i ? ", " : "", layout->dims[i].name);
        if (i != layout->chunk_dim)
            ax_text_append(summary.text, sizeof summary.text, " %zu", layout->dims[i].length);
    }
    ax_text_append(summary.text, sizeof summary.text, ")");
    return summary;
}

void ax_layout_guess_chunk_dim(ax_layout *draft, const char *const *names, size_t count)
{
    if (draft->chunk_dim != AX_NO_DIM)
        return;
    for (size_t i = 0; i < count; i++) {
        int dim = ax_layout_find(draft, names[i]);
        if (dim == AX_NO_DIM || dim == draft->chunk_dim)
            continue;
        if (draft->chunk_dim == AX_NO_DIM)
            draft->chunk_dim = dim;
        else
            draft->dims[dim].streams = true;
    }
    draft->chunk_dim_guessed = draft->chunk_dim != AX_NO_DIM;
}

void ax_layout_set_chunk_dim(ax_layout *draft, int dim)
{
    draft->chunk_dim = dim;
    draft->chunk_dim_guessed = false;
    for (int i = 0; i < draft->rank; i++)
        draft->dims[i].streams = false;
}

static bool runs_along(const ax_axis *axis, const char *dim)
{
    return axis->kind == AX_AXIS_COORDINATE && ax_coords_find_dim(axis->coords, dim) >= 0;
}

/* Drops the extra axes that are called `name` or, with `along`, run along the dimension of that name. */
static void drop_extras(ax_layout *draft, const char *name, bool along)
{
    int kept = 0;
    for (int i = 0; i < draft->extra_count; i++) {
        const ax_named_axis *extra = &draft->extras[i];
        if (along ? !runs_along(&extra->axis, name) : !texts_equal(extra->name, name))
            draft->extras[kept++] = *extra;
    }
    draft->extra_count = kept;
}

static void drop_axes_along(ax_layout *draft, const char *dim)
{
    for (int i = 0; i < draft->rank; i++) {
        if (runs_along(&draft->dims[i].axis, dim))
            draft->dims[i].axis = (ax_axis){0};
    }
    drop_extras(draft, dim, true);
}

bool ax_layout_insert_dim(ax_layout *draft, int at, ax_dim dim)
{
    if (draft->rank == AX_MAX_RANK)
        return false;
    memmove(&draft->dims[at + 1], &draft->dims[at], (size_t)(draft->rank - at) * sizeof dim);
    draft->dims[at] = dim;
    draft->rank++;
    if (draft->chunk_dim >= at)
        draft->chunk_dim++;
    drop_extras(draft, dim.name, false);
    return true;
}

void ax_layout_remove_dim(ax_layout *draft, int dim)
{
    drop_axes_along(draft, draft->dims[dim].name);
    draft->rank--;
    memmove(&draft->dims[dim], &draft->dims[dim + 1], (size_t)(draft->rank - dim) * sizeof(ax_dim));
    if (draft->chunk_dim == dim)
        ax_layout_set_chunk_dim(draft, AX_NO_DIM);
    else if (draft->chunk_dim > dim)
        draft->chunk_dim--;
}

void ax_layout_replace_dim(ax_layout *draft, int dim, size_t length, ax_axis axis)
{
    drop_axes_along(draft, draft->dims[dim].name);
    draft->dims[dim].length = length;
    draft->dims[dim].axis = axis;
}
