/* The units of a stream's channels. */
#include "formats/common/units.h"

#include <string.h>

#include "base/text.h"
#include "formats/common/json_values.h"
#include "formats/common/system.h"

/* A new reference to what is known once `unit` has been seen as well. */
static json_t *agree(json_t *known, const char *unit)
{
    return !known                                         ? ax_json_text(unit)
           : ax_same_unit(json_string_value(known), unit) ? json_incref(known)
                                                          : json_string("");
}

ax_status ax_units_add(ax_units *units, const char *label, const char *unit, ax_error *error)
{
    json_t *shared = agree(units->shared, unit);
    if (!shared || (!units->by_label && !(units->by_label = json_object()))) {
        json_decref(shared);
        return ax_error_no_memory(error);
    }
    json_decref(units->shared);
    units->shared = shared;
    if (label && json_object_set_new_nocheck(units->by_label, label,
                                             agree(json_object_get(units->by_label, label), unit)) != 0)
        return ax_error_no_memory(error);
    return AX_OK;
}

ax_status ax_units_merge(ax_units *units, const ax_units *more, ax_error *error)
{
    const char *label;
    json_t *unit;
    json_object_foreach(more->by_label, label, unit)
    {
        AX_TRY(ax_units_add(units, label, json_string_value(unit), error));
    }
    units->of_density |= more->of_density;
    return more->shared ? ax_units_add(units, NULL, json_string_value(more->shared), error) : AX_OK;
}

void ax_units_free(ax_units *units)
{
    json_decref(units->by_label);
    json_decref(units->shared);
    *units = (ax_units){0};
}

static ax_label spell(const ax_units *units, const json_t *known)
{
    ax_label out = {""};
    const char *unit = known ? json_string_value(known) : "";
    if (*unit)
        ax_text_format(out.text, sizeof out.text,
                       !units->of_density    ? "%s"
                       : strpbrk(unit, "/ ") ? "(%s)²/Hz"
                                             : "%s²/Hz",
                       unit);
    return out;
}

ax_label ax_shared_unit(const ax_units *units)
{
    return spell(units, units->shared);
}

ax_label ax_channel_unit(const ax_units *units, const ax_table_view *view, size_t index)
{
    ax_label shared = ax_shared_unit(units);
    size_t dim = ax_view_channel_dim(view);
    if (*shared.text || dim == view->spec.rank)
        return shared;
    return spell(units, json_object_get(units->by_label, ax_view_element_label(view, dim, index).text));
}
