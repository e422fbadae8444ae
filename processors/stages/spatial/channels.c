/* Brings a dimension's elements side by side. */
#include "stages/spatial/channels.h"

ax_status ax_map_channels(ax_stage *stage, const ax_along *along, size_t out_length, ax_channel_map *map,
                          const void *instance, void *out, const ax_chunk *in)
{
    ax_dtype dtype = in->layout->dtype;
    size_t blocks = ax_along_blocks(along, in), size = ax_dtype_size(ax_dtype_of_part(dtype));
    size_t inner = along->inner * (ax_dtype_is_complex(dtype) ? 2 : 1);
    if (blocks == 0 || inner == 0 || out_length == 0)
        return AX_OK;
    if (inner == 1)
        return map(stage, instance, out, in->data, blocks);
    void *vectors = ax_scratch(stage, blocks * inner * along->length, size);
    void *mapped = ax_scratch(stage, blocks * inner * out_length, size);
    AX_TRY(ax_status_of(stage));
    ax_transpose_blocks(vectors, in->data, blocks, along->length, inner, size);
    AX_TRY(map(stage, instance, mapped, vectors, blocks * inner));
    ax_transpose_blocks(out, mapped, blocks, inner, out_length, size);
    return AX_OK;
}
