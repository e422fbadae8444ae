/* Finds the dimension that a stage works along, and carries axes across a change to it. */
#include "support/along.h"

#include "support/labels.h"

void ax_along_key(const ax_layout *layout, const char *axis, ax_state_key *key)
{
    key->length_counts =
        axis && layout->chunk_dim != AX_NO_DIM && ax_layout_find(layout, axis) == layout->chunk_dim;
}

ax_status ax_along_resolve(ax_stage *stage, const ax_layout *layout, const char *axis, ax_along *along)
{
    int dim = layout->rank - 1;
    if (axis)
        dim = ax_require_dim(stage, layout, "axis", axis);
    else if (dim == layout->chunk_dim)
        dim--;
    AX_TRY(ax_status_of(stage));
    if (dim < 0)
        return ax_fail(stage, "axis is not set, and the input %s has no dimension of channels",
                       ax_layout_summarise(layout).text);
    if (dim == layout->chunk_dim) {
        ax_mark_chunk_sensitive(stage);
        *along = (ax_along){dim, true, 0, ax_chunk_rows(stage), layout->width};
    } else {
        ax_split split = ax_layout_split(layout, dim);
        *along = (ax_along){dim, false, split.outer, split.length, split.inner};
    }
    return AX_OK;
}

void ax_transpose_blocks(void *out, const void *in, size_t blocks, size_t rows, size_t columns,
                         size_t cell_bytes)
{
    size_t block_bytes = rows * columns * cell_bytes;
    for (size_t at = 0; at < blocks * block_bytes; at += block_bytes)
        ax_transpose((char *)out + at, (const char *)in + at, rows, columns, cell_bytes);
}

/* With `indices` NULL, the row axes along `dim` are dropped. */
static ax_status carry_row_axes(ax_stage *stage, ax_emission *out, const ax_chunk *in, const char *dim,
                                const size_t *indices, size_t count)
{
    if (in->row_axis_count == 0)
        return AX_OK;
    ax_row_axis *axes = ax_scratch(stage, in->row_axis_count, sizeof *axes);
    size_t kept = 0;
    for (size_t i = 0; axes && i < in->row_axis_count; i++) {
        ax_row_axis axis = in->row_axes[i];
        if (ax_coords_find_dim(axis.coords, dim) >= 0) {
            if (!indices)
                continue;
            axis.coords =
                ax_coords_take(ax_arena_of(stage), axis.coords, dim, indices, count, ax_error_of(stage));
        }
        axes[kept++] = axis;
    }
    out->chunk.row_axes = axes;
    out->chunk.row_axis_count = kept;
    return ax_status_of(stage);
}

ax_status ax_keep_row_axes(ax_stage *stage, ax_emission *out, const ax_chunk *in, const char *changed)
{
    return carry_row_axes(stage, out, in, changed, NULL, 0);
}

ax_status ax_take_row_axes(ax_stage *stage, ax_emission *out, const ax_chunk *in, const char *dim,
                           const size_t *indices, size_t count)
{
    return carry_row_axes(stage, out, in, dim, indices, count);
}

ax_status ax_set_moved_output(ax_stage *stage, const ax_layout *draft)
{
    (draft->form == AX_FORM_SPARSE ? ax_set_sparse_output : ax_set_output)(stage, 0, draft);
    return ax_status_of(stage);
}

ax_status ax_add_dim(ax_stage *stage, ax_layout *draft, int at, const char *setting, ax_dim dim)
{
    if (!dim.name[0] || ax_layout_find(draft, dim.name) != AX_NO_DIM)
        return ax_fail(stage, "%s is \"%s\", but must be a name that is not among %s", setting, dim.name,
                       ax_layout_summarise(draft).text);
    if (!ax_layout_insert_dim(draft, at, dim))
        return ax_fail(stage, "cannot add %s \"%s\": an array has at most %d dimensions", setting, dim.name,
                       AX_MAX_RANK);
    return AX_OK;
}

ax_status ax_append_dim(ax_stage *stage, ax_layout *out, const ax_layout *in, int dim, const char *setting,
                        const char *name)
{
    ax_dim kept = in->dims[dim];
    if (kept.axis.kind == AX_AXIS_COORDINATE) {
        ax_coords *coords = ax_coords_draft(ax_arena_of(stage), kept.axis.coords, ax_error_of(stage));
        AX_TRY(ax_status_of(stage));
        coords->dims[0] = name;
        kept.axis = ax_dim_coords(&kept) ? ax_coordinate_axis(coords) : (ax_axis){0};
    }
    kept.name = name;
    AX_TRY(ax_add_dim(stage, out, out->rank, setting, kept));
    if (dim == in->chunk_dim) {
        out->chunk_dim = out->rank - 1;
        out->chunk_dim_guessed = in->chunk_dim_guessed;
    }
    return AX_OK;
}

ax_status ax_check_names(ax_stage *stage, const char *setting, const ax_value *names)
{
    bool valid = names->kind == AX_VALUE_NONE || names->kind == AX_VALUE_LIST;
    for (size_t i = 0; names->kind == AX_VALUE_LIST && i < names->list.count; i++)
        valid = valid && ax_value_text(&names->list.items[i]);
    return valid ? AX_OK
                 : ax_fail(stage, "%s is %s, but must be a list of names", setting,
                           ax_value_summarise(names).text);
}
