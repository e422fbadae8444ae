/* The settings of the stages that join two inputs along an axis, and the coordinates that result. */
#ifndef AX_STAGES_COMBINE_JOINED_AXIS_H
#define AX_STAGES_COMBINE_JOINED_AXIS_H

#include "api/processor.h"

#define AX_JOIN_SETTINGS(settings)                                                                           \
    {AX_FIELD(settings, relabel_axis), .preset = "true", .live = true,                                       \
     .help = "Adds label_a or label_b to each label, so that all stay distinct."},                           \
        {AX_FIELD(settings, label_a), .preset = "_a", .live = true,                                          \
         .help = "The suffix for the first input's labels; on a new dimension, its label."},                 \
        {AX_FIELD(settings, label_b), .preset = "_b", .live = true,                                          \
         .help = "The same for the second input."},                                                          \
        {AX_FIELD(settings, assert_identical_shared_axes), .preset = "false", .live = true,                  \
         .help = "Refuses inputs whose other axes differ."},                                                 \
    {                                                                                                        \
        AX_FIELD(settings, new_key), .preset = "none", .live = true,                                         \
                                     .help = "The output's key; none for the first input's."                 \
    }

/* Hands those settings on, in a composite's text. */
#define AX_JOIN_ARGUMENTS                                                                                    \
    "relabel_axis=$relabel_axis, label_a=$label_a, label_b=$label_b, new_key=$new_key, "                     \
    "assert_identical_shared_axes=$assert_identical_shared_axes"

/* These return drafts in the request's arena, or NULL on failure. */

/* The elements of two one-dimensional coordinates, with every column that either has. `suffixes` is NULL,
 * or has one for each side's labels. */
const ax_coords *ax_join_coords(ax_stage *stage, const ax_coords *const sides[],
                                const char *const suffixes[]);

/* `coords`, which may be NULL, with a column for each of `differences`: an attr's value on either side, as
 * a list of two. The sides have `lengths` elements along `dim`. */
const ax_coords *ax_add_attr_columns(ax_stage *stage, const ax_coords *coords, const char *dim,
                                     const size_t lengths[], ax_map differences);

#endif
