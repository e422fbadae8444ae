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
