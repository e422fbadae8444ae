/* Lays values along the channels, and tells when those have changed under them. */
#include "support/binding.h"

#include "array/matching.h"

ax_numbers ax_numbers_along(ax_numbers numbers, const ax_layout *layout, int dim)
{
    if (numbers.rank != 1 || dim == AX_NO_DIM)
        return numbers;
    for (int later = dim + 1; later < layout->rank; later++) {
        if (later != layout->chunk_dim)
            numbers.shape[numbers.rank++] = 1;
    }
    return numbers;
}

void ax_notice_positions(ax_stage *stage, const char *setting, const ax_layout *layout, int dim)
{
    const ax_layout *before = ax_layout_before(stage, setting);
    int twin = before ? ax_layout_find(before, layout->dims[dim].name) : AX_NO_DIM;
    ax_names earlier, later;
    if (twin == AX_NO_DIM || ax_status_of(stage) != AX_OK ||
        ax_dim_labels(&before->dims[twin], ax_arena_of(stage), &earlier, ax_error_of(stage)) != AX_OK ||
        ax_dim_labels(&layout->dims[dim], ax_arena_of(stage), &later, ax_error_of(stage)) != AX_OK ||
        ax_names_equal(earlier, later))
        return;
    ax_notify(
        stage, "bound_by_position",
        "the labels of \"%.40s\" have changed, and %.64s goes by position, so it may now apply to other "
        "channels; give it labels to go by",
        layout->dims[dim].name, setting);
    ax_notice_value(stage, "setting", (ax_value){AX_VALUE_TEXT, .text = setting});
}

ax_status ax_notice_other_order(ax_stage *stage, const ax_layout *const in[], int joined)
{
    for (int dim = 0; dim < in[0]->rank; dim++) {
        const ax_dim *ours = &in[0]->dims[dim];
        int twin = ax_layout_find(in[1], ours->name);
        ax_names first, second;
        ax_matching matching;
        if (dim == joined || twin == AX_NO_DIM || ax_dim_is_same(ours, &in[1]->dims[twin]))
            continue;
        AX_TRY(ax_dim_labels(ours, ax_arena_of(stage), &first, ax_error_of(stage)));
        AX_TRY(ax_dim_labels(&in[1]->dims[twin], ax_arena_of(stage), &second, ax_error_of(stage)));
        AX_TRY(ax_match_labels(first, second, ax_arena_of(stage), &matching, ax_error_of(stage)));
        if (matching.added.count == 0 && matching.removed.count == 0 && !ax_matching_is_identity(&matching))
            ax_notify(
                stage, "order_differs",
                "its inputs have the same labels along \"%.40s\" in another order, and pair by position; "
                "to pair them by label, put each through linear_transform(channels=[...]) first",
                ours->name);
    }
    return ax_status_of(stage);
}
