/* The functions that a formula may call. */
#ifndef AX_STAGES_FORMULA_FUNCTIONS_H
#define AX_STAGES_FORMULA_FUNCTIONS_H

#include "numerics/kernels/lanewise.h"

/* Most functions are themselves formulas, of the arguments a, b and c. There, a = p + iq and b = r + is.
 * The compiler itself knows `complex`, which joins two parts. */
typedef struct {
    const char *name; /* one that starts with _ serves other functions, and not users */
    size_t argument_count;
    const char *of_real;    /* NULL if `operation` does it */
    const char *of_complex; /* if any argument is complex; NULL to refuse that */
    ax_lane_operation operation;
} ax_formula_function;

/* Ended by a zeroed row. */
extern const ax_formula_function ax_formula_functions[];

#endif
