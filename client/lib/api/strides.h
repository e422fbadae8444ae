/* Brings samples that lie at any strides into row-major order. */
#ifndef AX_CLIENT_API_STRIDES_H
#define AX_CLIENT_API_STRIDES_H

#include "array/chunk.h"

/* `strides` has the bytes between neighbours for each of the layout's dims. Unless the data is row-major
 * already, the chunk gets a copy in the arena, of at most `max_bytes`. */
AX_MUST_CHECK ax_status ax_chunk_gather(ax_chunk *chunk, const ptrdiff_t *strides, size_t max_bytes,
                                        ax_arena *arena, ax_error *error);

#endif
