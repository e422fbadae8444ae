/* What add and difference share. */
#ifndef AX_STAGES_COMBINE_SUM_H
#define AX_STAGES_COMBINE_SUM_H

#include "support/broadcast.h"
#include "support/pairing.h"

typedef struct {
    double buffer_dur, tolerance;
    int on_overflow;
} ax_sum_settings;

typedef struct {
    ax_pairing pairing;
    double sign; /* of the second input */
    ax_broadcast broadcast;
} ax_sum;

extern const ax_setting ax_sum_table[];

ax_status ax_sum_configure(ax_stage *stage, const ax_sum_settings *given, double sign, ax_sum *self,
                           const ax_layout *const in[]);
ax_status ax_sum_run(ax_stage *stage, const void *instance, unsigned port, const ax_chunk *in);
ax_status ax_sum_finish(ax_stage *stage, const void *instance);

#define AX_SUM_DETAILS                                                                                       \
    "Rows pair by their times, as in concat, and the output has the first input's axes and attrs. The "      \
    "inputs have the "                                                                                       \
    "same dims, in any order; a dimension of length 1 in the second is repeated along the first's."

#define AX_SUM_DESCRIPTOR                                                                                    \
    .details = AX_SUM_DETAILS, .settings = ax_sum_table, .settings_size = sizeof(ax_sum_settings),           \
    .instance_size = sizeof(ax_sum), .inputs = 2, .takes = {AX_TAKES_COMPLEX, AX_TAKES_COMPLEX},             \
    .state_version = 1, .run = ax_sum_run, .finish = ax_sum_finish

#endif
