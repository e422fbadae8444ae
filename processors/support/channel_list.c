/* Finds the channels that a setting names. */
#include "support/channel_list.h"

#include <string.h>

#include "support/labels.h"
#include "support/pattern.h"

/* The operations that all the patterns of one setting may take. */
#define PATTERN_ALLOWANCE 5e8

ax_status ax_check_channel_list(ax_stage *stage, const char *setting, const ax_value *list)
{
    bool valid = list->kind == AX_VALUE_NONE || list->kind == AX_VALUE_LIST ||
                 (list->kind == AX_VALUE_TENSOR && list->tensor->rank == 1 && list->tensor->dtype != AX_BOOL);
    for (size_t i = 0; list->kind == AX_VALUE_LIST && i < list->list.count; i++) {
        double number;
        const ax_value *entry = &list->list.items[i];
        valid = valid && (ax_value_text(entry) || ax_value_number(entry, &number));
    }
    return valid ? AX_OK
                 : ax_fail(stage, "%s is %s, but must be a list of indices or labels", setting,
                           ax_value_summarise(list).text);
}

ax_status ax_channel_index(ax_stage *stage, const char *setting, double number, size_t channels,
                           size_t *index)
{
    if (!(number >= 0 && number < (double)channels) || number != floor(number))
        return ax_fail(stage, "%s holds %g, but an index is a whole number from 0 and below the %zu channels",
                       setting, number, channels);
    *index = (size_t)number;
    return AX_OK;
}

static const char *const *text_labels(const ax_dim *dim)
{
    const ax_column *column = ax_label_column(ax_dim_coords(dim));
    return column && column->dtype == AX_TEXT ? column->values : NULL;
}

/* Sets `matches` for the channels that have exactly this label, and counts them. */
static size_t match_exactly(ax_stage *stage, const char *label, const ax_dim *dim, bool *matches)
{
    const char *const *labels = text_labels(dim);
    size_t count = 0;
    if (!labels || ax_spend(stage, (double)dim->length * (50 + (double)strlen(label))) != AX_OK)
        return 0;
    for (size_t i = 0; i < dim->length; i++) {
        matches[i] = strcmp(labels[i], label) == 0;
        count += matches[i];
    }
    return count;
}

static ax_status pick_by_text(ax_stage *stage, const char *setting, const char *text, const ax_dim *dim,
                              bool *matches, bool *picked, double *allowance)
{
    const char *const *labels = text_labels(dim);
    bool found = false;
    if (match_exactly(stage, text, dim, matches) == 0 && labels && ax_status_of(stage) == AX_OK)
        AX_TRY(ax_match_pattern(stage, setting, text, labels, dim->length, matches, allowance));
    AX_TRY(ax_status_of(stage));
    for (size_t i = 0; labels && i < dim->length; i++) {
        picked[i] |= matches[i];
        found |= matches[i];
    }
    return found ? AX_OK
                 : ax_fail(stage,
                           "%s holds \"%.80s\", which is no label of \"%s\", and matches none as a regular "
                           "expression, such as EOG.*",
                           setting, text, dim->name);
}

bool *ax_pick_channels(ax_stage *stage, const char *setting, const ax_value *list, const ax_dim *dim,
                       size_t channels)
{
    bool *picked = ax_scratch(stage, channels, 2 * sizeof *picked);
    if (!picked)
        return NULL;
    memset(picked, 0, channels * sizeof *picked);
    double allowance = PATTERN_ALLOWANCE;
    size_t count = list->kind == AX_VALUE_LIST     ? list->list.count
                   : list->kind == AX_VALUE_TENSOR ? list->tensor->shape[0]
                                                   : 0;
    for (size_t i = 0; i < count; i++) {
        double number = 0;
        size_t index = 0;
        if (list->kind == AX_VALUE_TENSOR) {
            number = ax_dtype_read(list->tensor->dtype, list->tensor->data, i);
        } else if (!ax_value_number(&list->list.items[i], &number)) {
            if (pick_by_text(stage, setting, ax_value_text(&list->list.items[i]), dim, picked + channels,
                             picked, &allowance) != AX_OK)
                return NULL;
            continue;
        }
        if (ax_channel_index(stage, setting, number, channels, &index) != AX_OK)
            return NULL;
        picked[index] = true;
    }
    return picked;
}

ax_status ax_pick_channel(ax_stage *stage, const char *setting, const ax_value *entry, const ax_dim *dim,
                          size_t channels, size_t *index)
{
    double number;
    if (ax_value_number(entry, &number))
        return ax_channel_index(stage, setting, number, channels, index);
    const char *label = ax_value_text(entry), *const *labels = text_labels(dim);
    if (!label)
        return ax_fail(stage, "%s holds %s, but a channel is an index or a label", setting,
                       ax_value_summarise(entry).text);
    AX_TRY(ax_spend(stage, (double)channels * (50 + (double)strlen(label))));
    size_t count = 0;
    for (size_t i = 0; labels && i < channels; i++) {
        if (strcmp(labels[i], label) == 0 && count++ == 0)
            *index = i;
    }
    if (count != 1)
        return ax_fail(stage, "%s holds \"%.80s\", which is %s of \"%s\"", setting, label,
                       count ? "the label of several channels" : "no label", dim->name);
    return AX_OK;
}

const char *const *ax_channel_names(ax_stage *stage, const ax_dim *dim, size_t channels)
{
    const ax_column *column = ax_label_column(ax_dim_coords(dim));
    if (column)
        return ax_column_labels(stage, column, channels);
    int64_t *indices = ax_scratch(stage, channels, sizeof *indices);
    if (!indices)
        return NULL;
    for (size_t i = 0; i < channels; i++)
        indices[i] = (int64_t)i;
    return ax_column_labels(stage, &(ax_column){"", AX_I64, indices}, channels);
}
