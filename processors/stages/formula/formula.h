/* A stage that works out a formula: what expr, multiply and divide share. */
#ifndef AX_STAGES_FORMULA_FORMULA_H
#define AX_STAGES_FORMULA_FORMULA_H

#include "stages/formula/tiles.h"
#include "support/broadcast.h"
#include "support/pairing.h"

typedef struct {
    const char *formula;
    ax_value constants;
    ax_names channels;
    double buffer_dur, tolerance;
    int on_missing, on_overflow;
} ax_formula_settings;

typedef struct {
    ax_pairing pairing;     /* only with two inputs */
    ax_broadcast broadcast; /* only if the formula reads y */
    const ax_layout *out;

    ax_formula_program by_element;
    ax_formula_program by_time; /* gives the sources of the other that follow from the time alone */
    double *clock; /* a time, and how many rows have passed since; NULL unless the formula reads t */

    ax_series_rows series[AX_SERIES_COUNT]; /* their types and depths */
    ax_history *histories[AX_SERIES_COUNT];
} ax_formula;

/* The settings of a stage whose formula is fixed. */
extern const ax_setting ax_fixed_formula_table[];

ax_status ax_formula_check(ax_stage *stage, const void *settings);
ax_status ax_formula_configure(ax_stage *stage, const char *text, const ax_formula_settings *given,
                               ax_formula *self, const ax_layout *const in[]);
ax_status ax_formula_run(ax_stage *stage, const void *instance, unsigned port, const ax_chunk *in);
ax_status ax_formula_finish(ax_stage *stage, const void *instance);

#define AX_FORMULA_DESCRIPTOR                                                                                \
    .settings_size = sizeof(ax_formula_settings), .instance_size = sizeof(ax_formula), .inputs = 2,          \
    .takes = {AX_TAKES_COMPLEX, AX_TAKES_COMPLEX}, .state_version = 1, .run = ax_formula_run,                \
    .finish = ax_formula_finish

#define AX_BROADCAST_DETAILS                                                                                 \
    "Rows pair by their times, as in concat, and the output has the first input's axes and attrs. "          \
    "Dimensions match by name, and an input is repeated along one that it lacks or where its length is 1."

#endif
