/* Says in words how one layout differs from another. */
#include "array/hash.h"

#include <string.h>

#include "base/text.h"

const char *ax_reset_reason_name(ax_reset_reason reason)
{
    static const char *const names[AX_RESET_REASON_COUNT] = {
        "unspecified", "first", "key",   "dims", "shape",    "labels",
        "rate",        "axis",  "dtype", "gap",  "settings", "requested",
    };
    return names[(unsigned)reason < AX_RESET_REASON_COUNT ? reason : AX_RESET_NONE];
}

AX_PRINTF(3, 4) static bool found(ax_layout_change *change, ax_reset_reason reason, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    ax_text_vformat(change->detail, sizeof change->detail, format, arguments);
    va_end(arguments);
    change->reason = reason;
    return true;
}

static bool explain_column(const char *dim, const ax_column *before, const ax_column *after, size_t count,
                           ax_layout_change *change)
{
    for (size_t i = 0; i < count; i++) {
        ax_cell_buffer old_buffer, new_buffer;
        const char *old_text = ax_column_text(before, i, old_buffer);
        const char *new_text = ax_column_text(after, i, new_buffer);
        if (strcmp(old_text, new_text) == 0)
            continue;
        const char *old_quote = before->dtype == AX_TEXT ? "\"" : "";
        const char *new_quote = after->dtype == AX_TEXT ? "\"" : "";
        return found(change, AX_RESET_LABELS, "%.40s[%zu]%s%.40s %s%.64s%s became %s%.64s%s", dim, i,
                     after->name[0] ? "." : "", after->name, old_quote, old_text, old_quote, new_quote,
                     new_text, new_quote);
    }
    return false;
}

static bool explain_coords(const char *dim, const ax_coords *before, const ax_coords *after,
                           ax_layout_change *change)
{
    if (before->fingerprint == after->fingerprint)
        return false;
    size_t count = ax_size_min(ax_coords_count(before), ax_coords_count(after));
    for (size_t i = 0; i < after->column_count; i++) {
        const ax_column *column = &after->columns[i];
        const ax_column *old_column = ax_coords_column(before, column->name);
        if (old_column && explain_column(dim, old_column, column, count, change))
            return true;
    }
    if (strcmp(before->unit, after->unit) != 0)
        return found(change, AX_RESET_AXIS, "the unit of %.40s, \"%.40s\", became \"%.40s\"", dim,
                     before->unit, after->unit);
    return found(change, AX_RESET_LABELS, "the coordinates of %.40s have other columns or dims", dim);
}

static bool explain_kind(const ax_dim *before, const ax_dim *after, ax_layout_change *change)
{
    static const char *const kinds[] = {"no axis", "a linear axis", "a coordinate axis"};
    ax_axis_kind old_kind = before->axis.kind, new_kind = after->axis.kind;
    if (old_kind == new_kind)
        return false;
    ax_reset_reason reason =
        old_kind == AX_AXIS_LINEAR || new_kind == AX_AXIS_LINEAR ? AX_RESET_AXIS : AX_RESET_LABELS;
    return found(change, reason, "%.40s had %s and now has %s", after->name, kinds[old_kind],
                 kinds[new_kind]);
}

static bool explain_streaming_dim(const ax_dim *before, const ax_dim *after, ax_layout_change *change)
{
    if (before->axis.kind != AX_AXIS_LINEAR && after->axis.kind != AX_AXIS_LINEAR)
        return false;
    if (explain_kind(before, after, change))
        return true;
    return before->axis.gain != after->axis.gain &&
           found(change, AX_RESET_RATE, "the rate of %.40s, %s Hz, became %s Hz", after->name,
                 ax_text_of_number(1 / before->axis.gain).text, ax_text_of_number(1 / after->axis.gain).text);
}

static bool explain_fixed_dim(const ax_dim *before, const ax_dim *after, ax_layout_change *change)
{
    const ax_axis *old_axis = &before->axis, *new_axis = &after->axis;
    if (before->length != after->length)
        return found(change, AX_RESET_SHAPE, "the length of %.40s, %zu, became %zu", after->name,
                     before->length, after->length);
    if (explain_kind(before, after, change))
        return true;
    if (new_axis->kind == AX_AXIS_COORDINATE)
        return explain_coords(after->name, old_axis->coords, new_axis->coords, change);
    bool gain_differs = old_axis->gain != new_axis->gain;
    return (gain_differs || old_axis->offset != new_axis->offset) &&
           found(change, AX_RESET_AXIS, "the %s of %.40s, %s, became %s", gain_differs ? "gain" : "offset",
                 after->name, ax_text_of_number(gain_differs ? old_axis->gain : old_axis->offset).text,
                 ax_text_of_number(gain_differs ? new_axis->gain : new_axis->offset).text);
}

static const char *chunk_dim_name(const ax_layout *layout)
{
    return layout->chunk_dim == AX_NO_DIM ? "none" : layout->dims[layout->chunk_dim].name;
}

static bool explain_dim_names(const ax_layout *before, const ax_layout *after, ax_hash_rule rule,
                              ax_layout_change *change)
{
    bool same = before->rank == after->rank;
    for (int i = 0; same && i < after->rank; i++)
        same = strcmp(before->dims[i].name, after->dims[i].name) == 0;
    if (!same && !rule.chunk_dim_only)
        return found(change, AX_RESET_DIMS, "the dims %.110s became %.110s", ax_layout_summarise(before).text,
                     ax_layout_summarise(after).text);
    bool one_lacks_it = (before->chunk_dim == AX_NO_DIM) != (after->chunk_dim == AX_NO_DIM);
    return (one_lacks_it || strcmp(chunk_dim_name(before), chunk_dim_name(after)) != 0) &&
           found(change, AX_RESET_DIMS, "the chunk dimension, %.40s, became %.40s", chunk_dim_name(before),
                 chunk_dim_name(after));
}

static bool explain_dims(const ax_layout *before, const ax_layout *after, ax_hash_rule rule,
                         ax_layout_change *change)
{
    for (int i = 0; i < after->rank; i++) {
        if (rule.chunk_dim_only && i != after->chunk_dim)
            continue;
        const ax_dim *old_dim = &before->dims[rule.chunk_dim_only ? before->chunk_dim : i];
        bool differs = ax_hash_streams_dim(after, rule, i)
                           ? explain_streaming_dim(old_dim, &after->dims[i], change)
                           : explain_fixed_dim(old_dim, &after->dims[i], change);
        if (differs) {
            change->dim = i;
            return true;
        }
    }
    return false;
}

ax_layout_change ax_layout_explain(const ax_layout *before, const ax_layout *after, ax_hash_rule rule)
{
    ax_layout_change change = {.dim = AX_NO_DIM};
    if (rule.include_key && strcmp(before->key, after->key) != 0)
        found(&change, AX_RESET_KEY, "the key \"%.100s\" became \"%.100s\"", before->key, after->key);
    else if (!explain_dim_names(before, after, rule, &change) &&
             !explain_dims(before, after, rule, &change) && before->dtype != after->dtype)
        found(&change, AX_RESET_DTYPE, "%s became %s", ax_dtype_name(before->dtype),
              ax_dtype_name(after->dtype));
    return change;
}
