/* Reads the attr "trigger" of a chunk. */
#include "epoch.h"

#include <math.h>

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
