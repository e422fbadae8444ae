/* Reads the attr "trigger" of a chunk. */
#include "formats/common/epoch.h"

#include <math.h>
#include <stdlib.h>

#include "formats/common/json_values.h"

static double number_of(const axdsp_value *value)
{
    if (value && value->kind == AXDSP_VALUE_INTEGER)
        return (double)value->integer;
    return value && value->kind == AXDSP_VALUE_NUMBER ? value->number : NAN;
}

bool ax_epoch_of_chunk(const axdsp_chunk *chunk, ax_epoch *epoch)
{
    const axdsp_value *trigger = axdsp_map_find(chunk->attrs, "trigger");
    if (!trigger || trigger->kind != AXDSP_VALUE_MAP)
        return false;
    const axdsp_value *period = axdsp_map_find(trigger->map, "period");
    bool has_period = period && period->kind == AXDSP_VALUE_LIST && period->list.count == 2;
    *epoch = (ax_epoch){number_of(axdsp_map_find(trigger->map, "timestamp")),
                        has_period ? number_of(&period->list.items[1]) : NAN,
                        axdsp_map_find(trigger->map, "value")};
    return isfinite(epoch->time);
}

const char *ax_value_as_label(const axdsp_value *value, ax_arena *arena, ax_error *error)
{
    if (!value || value->kind == AXDSP_VALUE_NONE)
        return "";
    if (value->kind == AXDSP_VALUE_TEXT || value->kind == AXDSP_VALUE_WORD)
        return ax_arena_text(arena, value->text, error);
    json_t *json = ax_json_value(value);
    char *dumped = json ? json_dumps(json, JSON_ENCODE_ANY | JSON_COMPACT | JSON_REAL_PRECISION(15)) : NULL;
    const char *text = dumped ? ax_arena_text(arena, dumped, error) : NULL;
    if (!dumped)
        ax_error_no_memory(error);
    free(dumped);
    json_decref(json);
    return text;
}
