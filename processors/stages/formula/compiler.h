/* Turns a formula into a graph of operations on real numbers. Complex numbers become pairs of those, whatever
 * is written twice becomes one node, and operations on plain numbers are worked out at once. */
#ifndef AX_STAGES_FORMULA_COMPILER_H
#define AX_STAGES_FORMULA_COMPILER_H

#include "api/processor.h"
#include "numerics/kernels/lanewise.h"

enum {
    AX_MOST_FORMULA_NODES = 2048,
    AX_NO_NODE = -1,
};

/* The series of rows that a formula reads. */
typedef enum {
    AX_SERIES_X,
    AX_SERIES_Y,
    AX_SERIES_OUT,
    AX_SERIES_COUNT,
} ax_series;

typedef enum {
    AX_NODE_NUMBER,
    AX_NODE_CONSTANT, /* one that has a value for each channel */
    AX_NODE_TIME,
    AX_NODE_SAMPLE,
    AX_NODE_OPERATION,
} ax_formula_node_kind;

typedef struct {
    ax_formula_node_kind kind;
    bool varies_by_element; /* otherwise it is a number, or follows from the time alone */
    double number;
    size_t constant; /* its position among the constants */
    ax_series series;
    size_t lag;
    unsigned part; /* 0 for real, 1 for imaginary */
    ax_lane_operation operation;
    size_t operand_count;
    int operands[AX_MOST_OPERANDS]; /* earlier nodes */
} ax_formula_node;

static inline bool ax_formula_follows_time(const ax_formula_node *node)
{
    return !node->varies_by_element && node->kind != AX_NODE_NUMBER;
}

/* Two nodes. A real number's imaginary part is AX_NO_NODE. */
typedef struct {
    int real, imaginary;
} ax_formula_value;

typedef struct {
    size_t node_count;
    ax_formula_node *nodes;
    ax_formula_value result;
    ax_formula_value remembered;    /* what `out` keeps of the result, if the formula reads it */
    size_t depths[AX_SERIES_COUNT]; /* the most rows that it looks back */
    bool reads_time;
} ax_formula_graph;

typedef struct {
    const char *name;
    ax_numbers numbers;
} ax_formula_constant;

/* What the names in a formula stand for. */
typedef struct {
    unsigned input_count;
    bool is_complex[AX_SERIES_COUNT]; /* the compiler finds that of `out` */
    size_t constant_count;
    const ax_formula_constant *constants;
} ax_formula_scope;

/* The graph lasts until the request ends. */
AX_MUST_CHECK ax_status ax_formula_compile(ax_stage *stage, const char *text, ax_formula_scope scope,
                                           ax_formula_graph *graph);

#endif
