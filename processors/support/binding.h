/* For stages with a setting that has a value for each channel: `channels` says whose values they are. */
#ifndef AX_SUPPORT_BINDING_H
#define AX_SUPPORT_BINDING_H

#include "api/processor.h"

enum {
    AX_MISSING_IS_REFUSED,
    AX_MISSING_IS_ZERO
};

/* These two are rows for the members `ax_names channels` and `int on_missing`. */
#define AX_CHANNELS_SETTING(settings)                                                                        \
    {                                                                                                        \
        AX_FIELD(settings, channels),                                                                        \
            .preset = "none", .live = true,                                                                  \
            .help = "The labels that the values for each channel belong to. The input may then have them "   \
                    "in any order, and is put in this one. With none, values go by position."                \
    }
#define AX_ON_MISSING_SETTING(settings)                                                                      \
    {                                                                                                        \
        AX_FIELD(settings, on_missing),                                                                      \
            .preset = "refuse", .choices = AX_LIST("refuse", "zero"), .live = true,                          \
            .help = "When the input lacks one of its channels: refuse the chunk, or count that channel as "  \
                    "0, with a notice."                                                                      \
    }

/* For `key`, in a stage that passes each channel on, and so refuses one that it has no value for. */
static inline void ax_bind_each_channel(ax_state_key *key, ax_names channels, int on_missing)
{
    key->binding = (ax_binding){channels, key->binding.dim, on_missing == AX_MISSING_IS_ZERO, true};
}

/* Gives a vector the shape in which it broadcasts along `dim` of a row. Other shapes stay as they are. */
ax_numbers ax_numbers_along(ax_numbers numbers, const ax_layout *layout, int dim);

/* For `configure`: gives the notice bound_by_position if the labels along `dim` have changed under a setting
 * that goes by position. Labels that are bound never do. */
void ax_notice_positions(ax_stage *stage, const char *setting, const ax_layout *layout, int dim);

/* For `configure`, in a stage that pairs the elements of two inputs by position, as a difference between
 * mirrored channels needs. That may also be an accident, so this gives the notice order_differs if a
 * dimension has the same labels in another order. `joined` is one of the first input's that does not pair, or
 * AX_NO_DIM. */
AX_MUST_CHECK ax_status ax_notice_other_order(ax_stage *stage, const ax_layout *const in[], int joined);

#endif
