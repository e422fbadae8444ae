/* Reads the channel_groups setting. */
#include "support/channel_groups.h"

#include <string.h>

#include "support/channel_list.h"
#include "support/labels.h"

static bool is_index_list(const ax_value *value)
{
    double number;
    for (size_t i = 0; value->kind == AX_VALUE_LIST && i < value->list.count; i++) {
        if (!ax_value_number(&value->list.items[i], &number))
            return false;
    }
    return value->kind == AX_VALUE_LIST || (value->kind == AX_VALUE_TENSOR && value->tensor->rank == 1);
}

static bool names_columns(const ax_value *setting)
{
    return ax_value_text(setting) ||
           (setting->kind == AX_VALUE_LIST && setting->list.count && ax_value_text(&setting->list.items[0]));
}

ax_status ax_check_channel_groups(ax_stage *stage, const ax_value *setting)
{
    bool valid = setting->kind == AX_VALUE_NONE || ax_value_text(setting) || setting->kind == AX_VALUE_LIST ||
                 (setting->kind == AX_VALUE_TENSOR && setting->tensor->rank == 2);
    for (size_t i = 0; setting->kind == AX_VALUE_LIST && i < setting->list.count; i++) {
        const ax_value *item = &setting->list.items[i];
        valid = valid && (names_columns(setting) ? ax_value_text(item) != NULL : is_index_list(item));
    }
    if (!valid)
        return ax_fail(stage,
                       "channel_groups is %s, but must be a column's name, a list of such names, or lists of "
                       "indices such as [[0, 1], [2, 3]]",
                       ax_value_summarise(setting).text);
    return AX_OK;
}

/* Splits each group by the channels' values in one column. */
static ax_status split_by_column(ax_stage *stage, const ax_column *column, size_t channels, size_t *group_of,
                                 size_t *count)
{
    const ax_label_place *sorted = ax_sort_labels(stage, ax_column_labels(stage, column, channels), channels);
    /* For each group so far: the label that it last met, as a place in `sorted`, and the group that that
     * made. */
    struct {
        size_t place, group;
    } *met = ax_scratch(stage, *count, sizeof *met);
    if (!met)
        return ax_status_of(stage);
    memset(met, 0xff, *count * sizeof *met);
    *count = 0;
    for (size_t i = 0, place = 0; i < channels; i++) {
        size_t *group = &group_of[sorted[i].index];
        place = strcmp(sorted[i].label, sorted[place].label) == 0 ? place : i;
        if (met[*group].place != place) {
            met[*group].place = place;
            met[*group].group = (*count)++;
        }
        *group = met[*group].group;
    }
    return AX_OK;
}

static ax_status group_by_indices(ax_stage *stage, const ax_value *setting, size_t channels, size_t *group_of,
                                  size_t *count)
{
    bool is_list = setting->kind == AX_VALUE_LIST;
    for (size_t i = 0; i < channels; i++)
        group_of[i] = AX_NO_GROUP;
    *count = 0;
    for (size_t item = 0; item < (is_list ? setting->list.count : 1); item++) {
        ax_numbers numbers;
        AX_TRY(ax_value_numbers(ax_arena_of(stage), is_list ? &setting->list.items[item] : setting, &numbers,
                                ax_error_of(stage)));
        for (size_t i = 0; i < numbers.count; i++) {
            size_t channel = 0;
            AX_TRY(ax_channel_index(stage, "channel_groups", numbers.values[i], channels, &channel));
            if (group_of[channel] != AX_NO_GROUP)
                return ax_fail(stage, "channel_groups holds channel %zu twice; groups may not overlap",
                               channel);
            *count += i % numbers.shape[numbers.rank - 1] == 0;
            group_of[channel] = *count - 1;
        }
    }
    return AX_OK;
}

ax_status ax_resolve_channel_groups(ax_stage *stage, const ax_value *setting, const ax_dim *dim,
                                    size_t channels, ax_channel_groups *groups)
{
    size_t *group_of = ax_arena_zeroed(ax_arena_of(stage), channels, sizeof *group_of, ax_error_of(stage));
    AX_TRY(ax_status_of(stage));
    *groups = (ax_channel_groups){channels > 0, group_of};
    if (setting->kind == AX_VALUE_NONE)
        return AX_OK;
    if (!names_columns(setting))
        return group_by_indices(stage, setting, channels, group_of, &groups->count);
    bool is_list = setting->kind == AX_VALUE_LIST;
    for (size_t i = 0; i < (is_list ? setting->list.count : 1); i++) {
        const char *field = ax_value_text(is_list ? &setting->list.items[i] : setting);
        const ax_column *column = ax_require_field(stage, dim, "channel_groups", field);
        if (!column)
            return ax_status_of(stage);
        AX_TRY(split_by_column(stage, column, channels, group_of, &groups->count));
    }
    return AX_OK;
}
