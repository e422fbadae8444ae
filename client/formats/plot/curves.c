/* Keeps the mean row of each label. */
#include "formats/plot/curves.h"

#include <string.h>

enum {
    WIDEST_ROW = 1 << 20
};

/* Gives NULL for a label too many. */
static ax_status find_set(ax_curves *curves, const char *label, size_t width, ax_arena *arena,
                          ax_curve_set **set, ax_error *error)
{
    size_t place = 0;
    while (place < curves->count && strverscmp(curves->sets[place].label, label) < 0)
        place++;
    *set = &curves->sets[place];
    if (place < curves->count && strcmp((*set)->label, label) == 0)
        return AX_OK;
    if (curves->count == AX_MOST_CURVE_LABELS) {
        curves->has_more_labels = true;
        *set = NULL;
        return AX_OK;
    }
    ax_curve_set fresh = {ax_arena_text(arena, label, error), 0,
                          ax_arena_zeroed(arena, width, sizeof(double), error)};
    if (!fresh.label || !fresh.mean)
        return error->code;
    memmove(*set + 1, *set, (curves->count++ - place) * sizeof fresh);
    **set = fresh;
    return AX_OK;
}

ax_status ax_curves_add(ax_curves *curves, const ax_table_view *view, const axdsp_chunk *chunk,
                        const char *data, ax_arena *arena, ax_error *error)
{
    const axdsp_column *labels = ax_row_column(chunk, "label"), *counts = ax_row_column(chunk, "count");
    size_t rows = ax_view_rows(view, chunk);
    if (rows == 0 || view->width == 0 || view->width > WIDEST_ROW ||
        ax_view_numeric_dim(view) == view->spec.rank)
        return AX_OK;
    const char *const *texts = labels && labels->dtype == AXDSP_TEXT ? labels->values : NULL;
    curves->has_labels = texts != NULL;
    if (!curves->has_labels && view->rows_seen + rows > 1) {
        curves->count = 0; /* spectra over time make a heat map */
        return AX_OK;
    }
    if (!curves->row && !(curves->row = ax_arena_alloc(arena, view->width, 2 * sizeof(double), error)))
        return error->code;
    bool is_average = counts && counts->dtype == AXDSP_INT64; /* each row replaces its label's earlier one */
    for (size_t row = 0; row < rows; row++) {
        ax_curve_set *set;
        AX_TRY(find_set(curves, texts ? texts[row] : "", view->width, arena, &set, error));
        if (!set)
            continue;
        ax_view_magnitudes(view, data + row * view->width * view->element_bytes, 1, curves->row);
        set->count = is_average ? (double)((const int64_t *)counts->values)[row] : set->count + 1;
        for (size_t i = 0; i < view->width; i++)
            set->mean[i] =
                is_average ? curves->row[i] : set->mean[i] + (curves->row[i] - set->mean[i]) / set->count;
    }
    return AX_OK;
}
