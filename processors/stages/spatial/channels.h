/* What the spatial stages share: a chunk seen as vectors of channels. */
#ifndef AX_STAGES_SPATIAL_CHANNELS_H
#define AX_STAGES_SPATIAL_CHANNELS_H

#include "support/along.h"
#include "support/channel_groups.h"

#define AX_CHANNEL_AXIS_SETTING(settings)                                                                    \
    {                                                                                                        \
        AX_FIELD(settings, axis),                                                                            \
            .preset = "none",                                                                                \
            .help = "The dimension of channels; by default the last that is not the chunk dimension."        \
    }

/* Maps `count` vectors of adjacent real values, one value a channel, to as many others. */
typedef ax_status ax_channel_map(ax_stage *stage, const void *instance, void *out, const void *in,
                                 size_t count);

/* Applies `map` along a chunk's dimension, which becomes `out_length` long. The two parts of complex data
 * are separate vectors. */
AX_MUST_CHECK ax_status ax_map_channels(ax_stage *stage, const ax_along *along, size_t out_length,
                                        ax_channel_map *map, const void *instance, void *out,
                                        const ax_chunk *in);

#endif
