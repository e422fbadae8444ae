/* Tensors, values and maps on the wire. */
#ifndef AX_CODEC_VALUE_CODEC_H
#define AX_CODEC_VALUE_CODEC_H

#include "codec/fields.h"

extern const ax_message_type ax_value_type;       /* ax_value */
extern const ax_message_type ax_named_value_type; /* ax_named_value */
extern const ax_message_type ax_map_type;         /* ax_map, as a ValueMap */
extern const ax_message_type ax_tensor_type;      /* ax_tensor */

/* Repeated NamedValue, whose names must differ. */
ax_map ax_read_map(ax_reader *reader, ax_field field);
ax_slot ax_slot_map(ax_map map);

/* Checks a dtype from outside. */
ax_dtype ax_read_dtype(ax_reader *reader, unsigned number);

/* The bytes of exactly `count` valid elements, or NULL after a failure. */
const void *ax_read_elements(ax_reader *reader, ax_field field, ax_dtype dtype, size_t count);

/* Reads up to AX_MAX_RANK lengths, and returns how many. */
size_t ax_read_shape(ax_reader *reader, ax_field field, size_t *shape);

#endif
