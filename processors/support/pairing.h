/* Pairs the rows of two inputs that have the same times, for concat, align_along_axis, add and difference. */
#ifndef AX_SUPPORT_PAIRING_H
#define AX_SUPPORT_PAIRING_H

#include "support/backlog.h"

#define AX_BUFFER_DUR_SETTING(settings)                                                                      \
    {                                                                                                        \
        AX_FIELD(settings, buffer_dur),                                                                      \
            .preset = "10", .min = 0, .max = 1e9, .unit = "s", .live = true,                                 \
            .help = "How far one input may run ahead of the other. Memory is taken only as it fills."        \
    }

#define AX_TOLERANCE_SETTING(settings)                                                                       \
    {                                                                                                        \
        AX_FIELD(settings, tolerance), .preset = "none", .min = 0, .max = INFINITY, .unit = "s",             \
                                       .live = true,                                                         \
                                       .help = "Rows pair while their times differ by no more than this; "   \
                                               "inf pairs them in order of arrival. "                        \
                                               "With none, the inputs must start on the same grid of "       \
                                               "samples, and stay within half a sample."                     \
    }

typedef struct {
    double buffer_dur, tolerance, gain_rtol;
    int on_overflow;
} ax_pairing_rules;

typedef struct {
    ax_pairing_rules rules;
    ax_backlog backlogs[AX_MAX_PORTS];
    int64_t *has_paired;
} ax_pairing;

/* Gets the oldest `count` rows of each input, which pair. */
typedef ax_status ax_pair_handler(ax_stage *stage, const void *instance, const ax_rows rows[], size_t count);

/* Refuses inputs whose chunk dimensions or rates differ. Leaves the scope at AX_KEEP_WITH_LAYOUT. */
AX_MUST_CHECK ax_status ax_pairing_configure(ax_stage *stage, ax_pairing *pairing, ax_pairing_rules rules,
                                             const ax_layout *const in[]);

/* Takes a chunk, and hands on every run of pairs. Rows that can have no partner are dropped, with a notice.
 */
AX_MUST_CHECK ax_status ax_pairing_run(ax_stage *stage, const ax_pairing *pairing, unsigned port,
                                       const ax_chunk *in, ax_pair_handler *handle, const void *instance);

/* For `finish`: gives a notice for the rows that have found no partner. */
ax_status ax_pairing_finish(ax_stage *stage, const ax_pairing *pairing);

/* Fails unless the inputs have dims of the same names, in any order, and the same chunk dimension. */
AX_MUST_CHECK ax_status ax_require_same_dims(ax_stage *stage, const ax_layout *const in[]);

#endif
