/* Settings that pick channels: by index, by label, or by a regular expression over the labels. */
#ifndef AX_SUPPORT_CHANNEL_LIST_H
#define AX_SUPPORT_CHANNEL_LIST_H

#include "api/processor.h"

/* For `check`: the setting is none, or a list of indices, labels and patterns. */
AX_MUST_CHECK ax_status ax_check_channel_list(ax_stage *stage, const char *setting, const ax_value *list);

/* A flag for each of `channels`, set for those that the list picks, until the request ends. Text is a label
 * if a channel has it, and otherwise a pattern. Fails, returning NULL, for an entry that picks nothing. */
AX_MUST_CHECK bool *ax_pick_channels(ax_stage *stage, const char *setting, const ax_value *list,
                                     const ax_dim *dim, size_t channels);

/* The one channel that an index or a label stands for. Refuses a label that two channels have. */
AX_MUST_CHECK ax_status ax_pick_channel(ax_stage *stage, const char *setting, const ax_value *entry,
                                        const ax_dim *dim, size_t channels, size_t *index);

/* Refuses a number from `setting` that is not the index of one of `channels`. */
AX_MUST_CHECK ax_status ax_channel_index(ax_stage *stage, const char *setting, double number, size_t channels,
                                         size_t *index);

/* The channels' labels, or their indices as text if they have none, until the request ends; or NULL. */
AX_MUST_CHECK const char *const *ax_channel_names(ax_stage *stage, const ax_dim *dim, size_t channels);

#endif
