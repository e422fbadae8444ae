/* Leaves out the nodes that no root needs, joins products to their sums, and reuses places. */
#include "stages/formula/program.h"

/* What the scheduler knows of one node. */
typedef struct {
    ax_formula_node node;
    size_t readers; /* that have no step yet; a root has one for ever */
    bool is_source, is_root;
    uint16_t place;
} node_plan;

static double cost_of(ax_lane_operation operation)
{
    if (operation == AX_LANE_FMOD)
        return 1000;
    /* From here on in the list are series, which unusual numbers take to the maths library. */
    return operation >= AX_LANE_HYPOT ? 100 : 4;
}

static void count_readers(node_plan *plans, size_t count)
{
    for (size_t id = count; id-- > 0;) {
        const node_plan *plan = &plans[id];
        for (size_t i = 0; plan->readers && !plan->is_source && i < plan->node.operand_count; i++)
            plans[plan->node.operands[i]].readers++;
    }
}

static bool is_lone_product(const node_plan *plan)
{
    return !plan->is_source && plan->node.operation == AX_LANE_MULTIPLY && plan->readers == 1;
}

/* Makes one step of a sum and the products that nothing else reads, which saves a pass over the tile. */
static void join_products(node_plan *plans, ax_formula_node *sum)
{
    bool adds = sum->operation == AX_LANE_ADD;
    int left = sum->operands[0], right = sum->operands[1];
    const int *a = plans[left].node.operands, *b = plans[right].node.operands;
    bool joins_left = is_lone_product(&plans[left]), joins_right = is_lone_product(&plans[right]);
    if (joins_left && joins_right)
        *sum = (ax_formula_node){.operation =
                                     adds ? AX_LANE_PRODUCT_PLUS_PRODUCT : AX_LANE_PRODUCT_MINUS_PRODUCT,
                                 4,
                                 {a[0], a[1], b[0], b[1]}};
    else if (joins_left)
        *sum = (ax_formula_node){
            .operation = adds ? AX_LANE_PRODUCT_PLUS : AX_LANE_PRODUCT_MINUS, 3, {a[0], a[1], right}};
    else if (joins_right)
        *sum = (ax_formula_node){
            .operation = adds ? AX_LANE_PRODUCT_PLUS : AX_LANE_MINUS_PRODUCT, 3, {b[0], b[1], left}};
    plans[left].readers -= joins_left;
    plans[right].readers -= joins_right;
}

static ax_status list_sources(ax_stage *stage, node_plan *plans, size_t count, ax_formula_program *program)
{
    for (size_t id = 0; id < count; id++) {
        program->source_count += plans[id].readers && plans[id].is_source;
        program->step_count += plans[id].readers && !plans[id].is_source;
    }
    program->sources = ax_derived(stage, program->source_count, sizeof *program->sources);
    for (size_t id = 0; program->sources && id < count; id++) {
        if (plans[id].readers && plans[id].is_source) {
            plans[id].place = (uint16_t)program->place_count++;
            program->sources[plans[id].place] = (ax_formula_source){plans[id].node, (int)id};
        }
    }
    program->cost = 4.0 * (double)program->source_count;
    return ax_status_of(stage);
}

static ax_status list_steps(ax_stage *stage, node_plan *plans, size_t count, ax_formula_program *program)
{
    uint16_t *spare = ax_scratch(stage, count, sizeof *spare);
    ax_formula_step *step = program->steps = ax_derived(stage, program->step_count, sizeof *step);
    for (size_t id = 0, spare_count = 0; step && id < count; id++) {
        node_plan *plan = &plans[id];
        if (!plan->readers || plan->is_source)
            continue;
        for (size_t i = 0; i < plan->node.operand_count; i++) {
            node_plan *operand = &plans[plan->node.operands[i]];
            step->in[i] = operand->place;
            if (--operand->readers == 0 && !operand->is_source)
                spare[spare_count++] = operand->place;
        }
        plan->place = spare_count && !plan->is_root ? spare[--spare_count] : (uint16_t)program->place_count++;
        step->out = plan->place;
        step->kernel = program->kernels->operations[plan->node.operation];
        program->cost += cost_of(plan->node.operation);
        step++;
    }
    return ax_status_of(stage);
}

ax_status ax_formula_schedule(ax_stage *stage, const ax_formula_graph *graph, const int *roots,
                              size_t root_count, bool by_element, ax_dtype dtype, ax_formula_program *program)
{
    size_t count = graph->node_count;
    node_plan *plans = ax_scratch(stage, count, sizeof *plans);
    program->results = ax_derived(stage, root_count, sizeof *program->results);
    if (!program->results)
        return ax_status_of(stage);
    program->kernels = ax_lanewise_kernels_for(ax_simd_of(stage), dtype);
    program->dtype = dtype;
    for (size_t id = 0; id < count; id++) {
        const ax_formula_node *node = &graph->nodes[id];
        plans[id] = (node_plan){*node, .is_source = node->kind != AX_NODE_OPERATION ||
                                                    node->varies_by_element != by_element};
    }
    for (size_t i = 0; i < root_count; i++) {
        if (roots[i] != AX_NO_NODE) {
            plans[roots[i]].readers = 1;
            plans[roots[i]].is_root = true;
        }
    }
    count_readers(plans, count);
    for (node_plan *plan = plans; plan < plans + count; plan++) {
        bool is_sum = plan->node.operation == AX_LANE_ADD || plan->node.operation == AX_LANE_SUBTRACT;
        if (is_sum && plan->readers && !plan->is_source)
            join_products(plans, &plan->node);
    }
    AX_TRY(list_sources(stage, plans, count, program));
    AX_TRY(list_steps(stage, plans, count, program));
    for (size_t i = 0; i < root_count; i++)
        program->results[i] = roots[i] == AX_NO_NODE ? 0 : plans[roots[i]].place;
    return AX_OK;
}
