/* Groups of channels, by a column of the channel map or by their indices. */
#ifndef AX_SUPPORT_CHANNEL_GROUPS_H
#define AX_SUPPORT_CHANNEL_GROUPS_H

#include "api/processor.h"

#define AX_NO_GROUP SIZE_MAX

typedef struct {
    size_t count;
    const size_t *group_of; /* for each channel, below `count` or AX_NO_GROUP; lasts for the request */
} ax_channel_groups;

/* For `check`: channel_groups is none, a column's name, a list of those, or lists of indices. */
AX_MUST_CHECK ax_status ax_check_channel_groups(ax_stage *stage, const ax_value *setting);

/* With none, all `channels` of the dimension are one group. */
AX_MUST_CHECK ax_status ax_resolve_channel_groups(ax_stage *stage, const ax_value *setting, const ax_dim *dim,
                                                  size_t channels, ax_channel_groups *groups);

#endif
