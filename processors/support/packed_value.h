/* Values as bytes, so that a stage can keep attrs and triggers in its state, which holds no pointers.
 * The encoding is part of the snapshot format. */
#ifndef AX_SUPPORT_PACKED_VALUE_H
#define AX_SUPPORT_PACKED_VALUE_H

#include "api/processor.h"

enum {
    AX_MOST_PACKED_BYTES = 1 << 20
};

/* Adds a value to a queue of bytes, and fails if the queue then holds more than AX_MOST_PACKED_BYTES. */
AX_MUST_CHECK ax_status ax_pack(ax_stage *stage, ax_history *bytes, const ax_value *value);

/* Reads a value into the request's arena, from bytes that may be anything. No bytes are none. */
AX_MUST_CHECK ax_status ax_unpack(ax_stage *stage, const void *bytes, size_t size, ax_value *value);

#endif
