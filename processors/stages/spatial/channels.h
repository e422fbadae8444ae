/* What the spatial stages share: groups of channels, and a chunk seen as vectors of channels. */
#ifndef AX_STAGES_SPATIAL_CHANNELS_H
#define AX_STAGES_SPATIAL_CHANNELS_H

#include "support/along.h"

#define AX_NO_GROUP SIZE_MAX

#define AX_CHANNEL_AXIS_SETTING(settings)                                                                    \
    {                                                                                                        \
        AX_FIELD(settings, axis),                                                                            \
            .preset = "none",                                                                                \
            .help = "The dimension of channels; by default the last that is not the chunk dimension."        \
    }

typedef struct {
    size_t count;
    const size_t *group_of; /* for each channel, below `count` or AX_NO_GROUP; lasts for the request */
} ax_channel_groups;

/* For `check`: channel_groups is none, a column's name, a list of those, or lists of indices. */
AX_MUST_CHECK ax_status ax_check_channel_groups(ax_stage *stage, const ax_value *setting);

/* With none, all `channels` of the dimension are one group. */
AX_MUST_CHECK ax_status ax_resolve_channel_groups(ax_stage *stage, const ax_value *setting, const ax_dim *dim,
                                                  size_t channels, ax_channel_groups *groups);

/* Maps `count` vectors of adjacent real values, one value a channel, to as many others. */
typedef ax_status ax_channel_map(ax_stage *stage, const void *instance, void *out, const void *in,
                                 size_t count);

/* Applies `map` along a chunk's dimension, which becomes `out_length` long. The two parts of complex data
 * are separate vectors. */
AX_MUST_CHECK ax_status ax_map_channels(ax_stage *stage, const ax_along *along, size_t out_length,
                                        ax_channel_map *map, const void *instance, void *out,
                                        const ax_chunk *in);

#endif
