/* What a chunk that a sampler cut says about its trigger. */
#ifndef AX_FORMATS_COMMON_EPOCH_H
#define AX_FORMATS_COMMON_EPOCH_H

#include <axdsp.h>

#include "base/arena.h"

typedef struct {
    double time;              /* of the trigger */
    double end;               /* of the period, from that time; NaN if it is not given */
    const axdsp_value *value; /* lasts as long as the chunk; NULL if it is not given */
} ax_epoch;

/* Whether a chunk is an epoch, or was computed from one. If so, describes it. */
bool ax_epoch_of_chunk(const axdsp_chunk *chunk, ax_epoch *epoch);

/* A trigger's value as text: "" for none or NULL, and JSON for anything but text. Returns NULL with an error.
 */
AX_MUST_CHECK const char *ax_value_as_label(const axdsp_value *value, ax_arena *arena, ax_error *error);

#endif
