/* The units of a stream's channels. Chunks carry none, so they go from the recordings to the outputs here. */
#ifndef AX_FORMATS_COMMON_UNITS_H
#define AX_FORMATS_COMMON_UNITS_H

#include <jansson.h>

#include "formats/common/table_view.h"

/* Zeroed, it knows no unit. */
typedef struct {
    json_t *by_label; /* "" where channels of one label disagree */
    json_t *shared;   /* the same for all channels */
    bool of_density;  /* the values are squared, and divided by a frequency */
} ax_units;

/* `label` may be NULL, and `unit` "". */
AX_MUST_CHECK ax_status ax_units_add(ax_units *units, const char *label, const char *unit, ax_error *error);
AX_MUST_CHECK ax_status ax_units_merge(ax_units *units, const ax_units *more, ax_error *error);
void ax_units_free(ax_units *units);

/* The unit of all channels, or "" if they have several or none. */
ax_label ax_shared_unit(const ax_units *units);

/* The unit of element `index` of the view's channel dimension, or "". */
ax_label ax_channel_unit(const ax_units *units, const ax_table_view *view, size_t index);

#endif
