/* Configures a formula for its inputs: its constants, its programs, its output and its state. */
#include "stages/formula/formula.h"

#include <string.h>

#include "array/matching.h"
#include "stages/formula/syntax.h"
#include "support/binding.h"
#include "support/positions.h"

enum {
    MOST_CONSTANTS = 256
};

const ax_setting ax_fixed_formula_table[] = {
    AX_BUFFER_DUR_SETTING(ax_formula_settings),
    AX_TOLERANCE_SETTING(ax_formula_settings),
    AX_OVERFLOW_SETTING(ax_formula_settings),
    {0},
};

static ax_status read_constant(ax_stage *stage, const ax_named_value *given, ax_formula_constant *constant)
{
    static const char *const reserved[] = {"x", "y", "out", "t"};
    for (size_t i = 0; i < AX_COUNT(reserved); i++) {
        if (strcmp(given->name, reserved[i]) == 0)
            return ax_fail(stage, "a constant cannot be called %s, which has a meaning in formulas",
                           reserved[i]);
    }
    constant->name = given->name;
    if (ax_value_numbers(ax_arena_of(stage), &given->value, &constant->numbers, ax_error_of(stage)) != AX_OK)
        return ax_error_prefix(ax_error_of(stage), "the constant %.64s: ", given->name);
    for (size_t i = 0; i < constant->numbers.count; i++) {
        if (isnan(constant->numbers.values[i]))
            return ax_fail(stage, "the constant %.64s must be made of numbers; element %zu is NaN",
                           given->name, i);
    }
    return AX_OK;
}

static ax_status make_scope(ax_stage *stage, const ax_value *given, ax_formula_scope *scope)
{
    *scope = (ax_formula_scope){ax_connected_inputs(stage)};
    if (given->kind == AX_VALUE_NONE)
        return AX_OK;
    if (given->kind != AX_VALUE_MAP || given->map.count > MOST_CONSTANTS)
        return ax_fail(stage, "constants=%s must be a map of up to %d names, such as {decay=0.99}",
                       ax_value_summarise(given).text, MOST_CONSTANTS);
    ax_formula_constant *constants = ax_scratch(stage, given->map.count, sizeof *constants);
    for (size_t i = 0; constants && i < given->map.count; i++)
        AX_TRY(read_constant(stage, &given->map.entries[i], &constants[i]));
    scope->constant_count = given->map.count;
    scope->constants = constants;
    return ax_status_of(stage);
}

ax_status ax_formula_check(ax_stage *stage, const void *settings)
{
    const ax_formula_settings *given = settings;
    ax_formula_scope scope;
    AX_TRY(make_scope(stage, &given->constants, &scope));
    return ax_formula_compile(stage, given->formula, scope, &(ax_formula_graph){0});
}

/* Gives each number and constant of a program its values. */
static ax_status fill_sources(ax_stage *stage, ax_formula_program *program, const ax_formula_scope *scope,
                              const ax_layout *out)
{
    size_t size = ax_dtype_size(program->dtype);
    for (size_t i = 0; i < program->source_count; i++) {
        const ax_formula_node *node = &program->sources[i].node;
        const double *row = &node->number;
        size_t period = 1;
        if (node->kind == AX_NODE_CONSTANT) {
            const ax_formula_constant *constant = &scope->constants[node->constant];
            AX_TRY(ax_spend(stage, 64.0 * (double)out->width));
            ax_numbers numbers = ax_numbers_along(constant->numbers, out, ax_layout_channel_dim(out));
            row = ax_spread_over_row(stage, out, constant->name, &numbers);
            period = ax_size_max(out->width, 1);
        } else if (node->kind != AX_NODE_NUMBER) {
            continue;
        }
        size_t count = period + AX_TILE_BYTES / size;
        char *values = ax_derived(stage, count, size);
        if (!values)
            return ax_status_of(stage);
        for (size_t at = 0; at < count; at += period)
            ax_dtype_convert(program->dtype, values + at * size, AX_F64, row,
                             ax_size_min(period, count - at));
        program->sources[i].values = values;
    }
    return AX_OK;
}

/* The program by time has a result for each source of the other. It reads the times as its x. */
static ax_status schedule_by_time(ax_stage *stage, ax_formula *self, const ax_formula_graph *graph)
{
    const ax_formula_program *reader = &self->by_element;
    int *roots = ax_scratch(stage, reader->source_count, sizeof *roots);
    if (!roots)
        return ax_status_of(stage);
    for (size_t i = 0; i < reader->source_count; i++)
        roots[i] = ax_formula_follows_time(&reader->sources[i].node) ? reader->sources[i].id : AX_NO_NODE;
    AX_TRY(ax_formula_schedule(stage, graph, roots, reader->source_count, false, AX_F64, &self->by_time));
    for (size_t i = 0; i < self->by_time.source_count; i++) {
        ax_formula_node *node = &self->by_time.sources[i].node;
        if (node->kind == AX_NODE_TIME)
            *node = (ax_formula_node){AX_NODE_SAMPLE, .series = AX_SERIES_X};
    }
    return AX_OK;
}

static ax_status schedule(ax_stage *stage, ax_formula *self, const ax_formula_graph *graph,
                          const ax_formula_scope *scope)
{
    /* In float32, times would lose their fractions, and a slow recursion its small steps. */
    bool needs_doubles = graph->reads_time || graph->depths[AX_SERIES_OUT];
    const int roots[] = {graph->result.real, graph->result.imaginary, graph->remembered.real,
                         graph->remembered.imaginary};
    AX_TRY(ax_formula_schedule(stage, graph, roots, graph->depths[AX_SERIES_OUT] ? 4 : 2, true,
                               needs_doubles ? AX_F64 : ax_dtype_of_part(self->out->dtype),
                               &self->by_element));
    if (graph->reads_time)
        AX_TRY(schedule_by_time(stage, self, graph));
    AX_TRY(fill_sources(stage, &self->by_time, scope, self->out));
    return fill_sources(stage, &self->by_element, scope, self->out);
}

static ax_status declare_state(ax_stage *stage, ax_formula *self, const ax_formula_graph *graph,
                               const ax_layout *const in[], bool reads_y)
{
    static const char *const names[] = {"past_x", "past_y", "past_out"};
    self->series[AX_SERIES_OUT].dtype = ax_dtype_common(self->out->dtype, AX_F64);
    for (unsigned port = 0; port < ax_connected_inputs(stage); port++)
        self->series[port].dtype = in[port]->dtype;
    for (ax_series each = AX_SERIES_X; each < AX_SERIES_COUNT; each++) {
        self->series[each].depth = graph->depths[each];
        ax_dtype dtype = self->series[each].dtype;
        ax_per_channel shape = {.starts_as_first_row = each != AX_SERIES_OUT};
        if (graph->depths[each])
            self->histories[each] =
                reads_y ? ax_history_new(stage, names[each], dtype, self->out->width, graph->depths[each])
                        : ax_channel_history(stage, names[each], dtype, shape, graph->depths[each]);
    }
    if (graph->reads_time)
        self->clock = ax_state(stage, "clock", AX_F64, 2);
    if (!reads_y)
        ax_mark_state_shared(stage);
    return ax_status_of(stage);
}

ax_status ax_formula_configure(ax_stage *stage, const char *text, const ax_formula_settings *given,
                               ax_formula *self, const ax_layout *const in[])
{
    ax_formula_scope scope;
    AX_TRY(make_scope(stage, &given->constants, &scope));
    if (scope.input_count == 2) {
        ax_pairing_rules rules = {given->buffer_dur, given->tolerance, 1e-6, given->on_overflow};
        AX_TRY(ax_pairing_configure(stage, &self->pairing, rules, in));
        if (!in[0] || !in[1])
            return AX_OK;
    }
    ax_layout draft = *in[0];
    bool reads_y = scope.input_count == 2 && ax_formula_mentions(text, "y");
    if (reads_y) {
        AX_TRY(ax_broadcast_configure(stage, in, &self->broadcast, &draft));
        AX_TRY(ax_notice_other_order(stage, in, AX_NO_DIM));
    }
    for (unsigned port = 0; port < (reads_y ? 2 : 1); port++) {
        scope.is_complex[port] = ax_dtype_is_complex(in[port]->dtype);
        draft.dtype = ax_dtype_of_part(ax_dtype_common(draft.dtype, in[port]->dtype));
    }
    ax_formula_graph graph;
    AX_TRY(ax_formula_compile(stage, text, scope, &graph));
    if (graph.reads_time && draft.chunk_dim == AX_NO_DIM)
        return ax_require_chunk_dim(stage, in[0], NULL);
    if (graph.result.imaginary != AX_NO_NODE)
        draft.dtype = ax_dtype_common(draft.dtype, AX_C64);
    self->out = ax_set_output(stage, 0, &draft);
    if (!self->out)
        return ax_status_of(stage);
    AX_TRY(schedule(stage, self, &graph, &scope));
    /* Each row has a time, and a value for each part of the formula that follows it. */
    if (graph.reads_time)
        ax_expect_scratch(stage, 0, (1 + self->by_element.source_count) * sizeof(double));
    double row_cost =
        ax_formula_row_cost(&self->by_element, self->out->width, graph.depths[AX_SERIES_OUT] > 0);
    ax_expect_work(stage, row_cost + self->by_time.cost, 1);
    ax_fact_integer(stage, "steps", (int64_t)self->by_element.step_count);
    ax_fact_number(stage, "work_per_element", self->by_element.cost);
    return declare_state(stage, self, &graph, in, reads_y);
}
