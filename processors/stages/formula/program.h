/* Orders part of a formula's graph into steps, each a call of one kernel on a tile of elements.
 *
 * Steps read and write numbered places. The first places are the sources, which something else fills. A tile
 * is so small that all the places stay in the CPU's nearest cache. */
#ifndef AX_STAGES_FORMULA_PROGRAM_H
#define AX_STAGES_FORMULA_PROGRAM_H

#include "stages/formula/compiler.h"

enum {
    AX_TILE_BYTES = 2048
};

typedef struct {
    ax_lane_kernel *kernel;
    uint16_t out, in[AX_MOST_OPERANDS];
} ax_formula_step;

typedef struct {
    ax_formula_node node;
    int id; /* of that node in the graph */

    /* Of a number or a constant: its values over one row and a tile more, as if rows followed. */
    const char *values;
} ax_formula_source;

typedef struct {
    const ax_lanewise_kernels *kernels;
    ax_dtype dtype; /* float32 or float64 */
    size_t source_count, step_count, place_count;
    ax_formula_source *sources;
    ax_formula_step *steps;
    int *results; /* the place of each root; no step but its own writes there */
    double cost;  /* for each element, as ax_spend counts */
} ax_formula_program;

/* Fills a zeroed program that gives the nodes `roots`, of which any may be AX_NO_NODE. With `by_element`,
 * whatever follows from the time alone is left out, and is a source. Sources are left without values. */
AX_MUST_CHECK ax_status ax_formula_schedule(ax_stage *stage, const ax_formula_graph *graph, const int *roots,
                                            size_t root_count, bool by_element, ax_dtype dtype,
                                            ax_formula_program *program);

#endif
