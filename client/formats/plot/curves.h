/* Keeps the mean row of each label, for streams whose rows are themselves curves over time or frequency:
 * epochs, averages, and a lone spectrum. */
#ifndef AX_FORMATS_PLOT_CURVES_H
#define AX_FORMATS_PLOT_CURVES_H

#include "base/arena.h"
#include "formats/common/table_view.h"

enum {
    AX_MOST_CURVE_LABELS = 12
};

typedef struct {
    const char *label;
    double count; /* of the epochs behind it */
    double *mean; /* a row */
} ax_curve_set;

/* Zeroed, it has none. */
typedef struct {
    size_t count;
    ax_curve_set sets[AX_MOST_CURVE_LABELS]; /* in the order of their labels */
    bool has_labels, has_more_labels;
    double *row;
} ax_curves;

/* `data` is as ax_view_data gives it, and `view` is the same each time. Rows that are no curves are ignored.
 */
AX_MUST_CHECK ax_status ax_curves_add(ax_curves *curves, const ax_table_view *view, const axdsp_chunk *chunk,
                                      const char *data, ax_arena *arena, ax_error *error);

#endif
