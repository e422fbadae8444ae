/* Runs a formula's program over rows, a tile of elements at a time. */
#ifndef AX_STAGES_FORMULA_TILES_H
#define AX_STAGES_FORMULA_TILES_H

#include "stages/formula/program.h"

/* The rows of a series: `depth` earlier ones, and those of this call. */
typedef struct {
    ax_dtype dtype;
    size_t depth;
    const char *past, *data;
    size_t ring_rows; /* if not 0, `data` holds only the newest so many, with row i at i % ring_rows */
} ax_series_rows;

/* Where one result goes. It comes from two of the program's results, unless it is real. */
typedef struct {
    ax_dtype dtype;
    const int *places;
    char *data;
    size_t ring_rows; /* as for a series */
} ax_formula_target;

typedef struct {
    size_t rows, width;
    ax_series_rows series[AX_SERIES_COUNT]; /* `out` may read what a target has been given for earlier rows */

    /* For each source that follows from the time, at that source's position: a number for each row. */
    const double *const *by_row;

    size_t target_count;
    const ax_formula_target *targets;
} ax_formula_work;

/* If the formula reads its own output, each row is a tile, and costs a few vectors however narrow. */
static inline double ax_formula_row_cost(const ax_formula_program *program, size_t width, bool recurs)
{
    return program->cost * (double)(recurs ? ax_size_max(width, 32) : width);
}

AX_MUST_CHECK ax_status ax_formula_run_tiles(ax_stage *stage, const ax_formula_program *program,
                                             const ax_formula_work *work);

#endif
