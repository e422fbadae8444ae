/* Works a formula's terms out on a stack of nodes, and expands each function by its definition. */
#include "stages/formula/compiler.h"

#include <string.h>

#include "base/text.h"
#include "stages/formula/functions.h"
#include "stages/formula/syntax.h"

enum {
    ZERO_NODE = 0,        /* every graph starts with the number 0 */
    MOST_TERMS = 32768,   /* with all functions expanded */
    MOST_MULTIPLIED = 16, /* whole powers up to this are products; beyond it they would lose digits */
};

/* After a failure, which the stage remembers, every function below gives ZERO_NODE. */
typedef struct {
    ax_stage *stage;
    ax_formula_scope scope;
    ax_formula_graph *graph;
    size_t column; /* of the user's term that is being compiled */
    size_t term_count;
} formula_compiler;

static const struct {
    const char *name;
    double value;
} named_numbers[] = {{"pi", M_PI}, {"e", M_E}, {"inf", INFINITY}, {"nan", NAN}};

static const char *const series_names[] = {"x", "y", "out"};

static bool has_failed(const formula_compiler *self)
{
    return ax_status_of(self->stage) != AX_OK;
}

static ax_formula_value real_value(int node)
{
    return (ax_formula_value){node, AX_NO_NODE};
}

AX_PRINTF(2, 3) static ax_formula_value refuse(formula_compiler *self, const char *format, ...)
{
    char cause[320];
    va_list arguments;
    va_start(arguments, format);
    ax_text_vformat(cause, sizeof cause, format, arguments);
    va_end(arguments);
    if (!has_failed(self))
        ax_formula_error(ax_error_of(self->stage), self->column, "%s", cause);
    return real_value(ZERO_NODE);
}

static ax_formula_value refuse_size(formula_compiler *self)
{
    return refuse(self, "by here the formula takes more than %d operations; split it between two stages",
                  AX_MOST_FORMULA_NODES);
}

static bool same_node(const ax_formula_node *a, const ax_formula_node *b)
{
    bool same_number = (a->number == b->number && signbit(a->number) == signbit(b->number)) ||
                       (isnan(a->number) && isnan(b->number));
    return a->kind == b->kind && a->operation == b->operation &&
           memcmp(a->operands, b->operands, sizeof a->operands) == 0 && same_number &&
           a->constant == b->constant && a->series == b->series && a->lag == b->lag && a->part == b->part;
}

static int add_node(formula_compiler *self, ax_formula_node node)
{
    ax_formula_graph *graph = self->graph;
    if (ax_spend(self->stage, 32.0 * (double)graph->node_count) != AX_OK)
        return ZERO_NODE;
    for (size_t i = 0; i < graph->node_count; i++) {
        if (same_node(&graph->nodes[i], &node))
            return (int)i;
    }
    if (graph->node_count == AX_MOST_FORMULA_NODES)
        return refuse_size(self).real;
    graph->nodes[graph->node_count] = node;
    return (int)graph->node_count++;
}

static int add_number(formula_compiler *self, double number)
{
    return add_node(self, (ax_formula_node){AX_NODE_NUMBER, .number = number});
}

/* Of the real parts of the operands. */
static int add_operation(formula_compiler *self, ax_lane_operation operation,
                         const ax_formula_value *operands, size_t count)
{
    ax_formula_node node = {AX_NODE_OPERATION, .operation = operation, .operand_count = count};
    double lanes[AX_MOST_OPERANDS][AX_WIDEST_VECTOR_BYTES / sizeof(double)] = {0};
    bool all_are_numbers = true;
    for (size_t i = 0; i < count; i++) {
        const ax_formula_node *operand = &self->graph->nodes[operands[i].real];
        node.operands[i] = operands[i].real;
        node.varies_by_element |= operand->varies_by_element;
        all_are_numbers &= operand->kind == AX_NODE_NUMBER;
        lanes[i][0] = operand->number;
    }
    if (!all_are_numbers)
        return add_node(self, node);
    /* The library's power is exact where it can be, as for 2^20. */
    if (operation == AX_LANE_POWER)
        return add_number(self, pow(lanes[0][0], lanes[1][0]));
    ax_lanewise_kernels_for(ax_simd_of(self->stage), AX_F64)
        ->operations[operation](lanes[0], lanes[0], lanes[1], lanes[2], lanes[3], 1);
    return add_number(self, lanes[0][0]);
}

static ax_formula_value read_series(formula_compiler *self, ax_series series, size_t lag)
{
    if (series == AX_SERIES_Y && self->scope.input_count < 2)
        return refuse(self, "y is the second input, and there is none; write (a, b) | expr(...)");
    if (series == AX_SERIES_OUT && lag == 0)
        return refuse(self, "out is not known yet; out[-1] is the result of the row before");
    self->graph->depths[series] = ax_size_max(self->graph->depths[series], lag);
    ax_formula_node node = {AX_NODE_SAMPLE, true, .series = series, .lag = lag};
    ax_formula_value value = real_value(add_node(self, node));
    node.part = 1;
    if (self->scope.is_complex[series])
        value.imaginary = add_node(self, node);
    return value;
}

static const ax_formula_function *find_function(const char *name)
{
    const ax_formula_function *function = ax_formula_functions;
    while (function->name && strcmp(function->name, name) != 0)
        function++;
    return function->name ? function : NULL;
}

static ax_formula_value read_named_number(formula_compiler *self, const char *name)
{
    ax_suggestion suggestion = {.typed = name};
    for (size_t i = 0; i < AX_COUNT(named_numbers); i++) {
        if (strcmp(named_numbers[i].name, name) == 0)
            return real_value(add_number(self, named_numbers[i].value));
    }
    if (find_function(name))
        return refuse(self, "%s is a function, and needs its arguments in brackets", name);
    for (size_t i = 0; i < self->scope.constant_count; i++)
        ax_suggestion_consider(&suggestion, self->scope.constants[i].name);
    return refuse(self, "\"%.64s\" is not x, y, out, t or one of the constants%s", name, suggestion.hint);
}

/* A name in the user's formula. */
static ax_formula_value read_name(formula_compiler *self, const ax_term *term)
{
    for (ax_series series = AX_SERIES_X; series < AX_SERIES_COUNT; series++) {
        if (strcmp(series_names[series], term->name) == 0)
            return read_series(self, series, term->lag);
    }
    if (term->kind == AX_TERM_EARLIER)
        return refuse(self, "only x, y and out have earlier rows, and \"%.64s\" has none", term->name);
    if (strcmp(term->name, "t") == 0) {
        self->graph->reads_time = true;
        return real_value(add_node(self, (ax_formula_node){AX_NODE_TIME}));
    }
    for (size_t i = 0; i < self->scope.constant_count; i++) {
        const ax_formula_constant *constant = &self->scope.constants[i];
        if (strcmp(constant->name, term->name) != 0)
            continue;
        return real_value(constant->numbers.rank == 0
                              ? add_number(self, constant->numbers.values[0])
                              : add_node(self, (ax_formula_node){AX_NODE_CONSTANT, true, .constant = i}));
    }
    return read_named_number(self, term->name);
}

/* A name in a function's definition. */
static ax_formula_value read_argument(formula_compiler *self, const char *name,
                                      const ax_formula_value *arguments)
{
    if (name[1])
        return read_named_number(self, name);
    if (name[0] <= 'c')
        return arguments[name[0] - 'a'];
    ax_formula_value argument = arguments[(name[0] - 'p') / 2];
    if ((name[0] - 'p') % 2 == 0)
        return real_value(argument.real);
    return real_value(argument.imaginary == AX_NO_NODE ? ZERO_NODE : argument.imaginary);
}

/* `arguments` is NULL for the user's formula, and otherwise those of the function that `text` defines. */
static ax_formula_value compile_text(formula_compiler *self, const char *text,
                                     const ax_formula_value *arguments);

static ax_formula_value whole_power(formula_compiler *self, ax_formula_value base, int exponent)
{
    if (exponent == 0 || exponent == 1)
        return exponent ? base : compile_text(self, base.imaginary == AX_NO_NODE ? "1" : "1 + 0j", &base);
    ax_formula_value factors[] = {whole_power(self, base, exponent < 0 ? -exponent : exponent / 2), base};
    return compile_text(self, exponent < 0 ? "1 / a" : exponent % 2 ? "a * a * b" : "a * a", factors);
}

static ax_formula_value apply(formula_compiler *self, const ax_formula_function *function,
                              ax_formula_value *arguments)
{
    if (function->operation == AX_LANE_WHERE && arguments[0].imaginary != AX_NO_NODE)
        arguments[0] = compile_text(self, "a != 0", arguments);
    if (function->operation == AX_LANE_POWER && arguments[1].imaginary == AX_NO_NODE) {
        const ax_formula_node *node = &self->graph->nodes[arguments[1].real];
        double exponent = node->kind == AX_NODE_NUMBER ? node->number : NAN;
        if (exponent == 0.5)
            return compile_text(self, "sqrt(a)", arguments);
        if (exponent == rint(exponent) && fabs(exponent) <= MOST_MULTIPLIED)
            return whole_power(self, arguments[0], (int)exponent);
    }
    for (size_t i = 0; i < function->argument_count; i++) {
        if (arguments[i].imaginary == AX_NO_NODE)
            continue;
        return function->of_complex
                   ? compile_text(self, function->of_complex, arguments)
                   : refuse(self, "%s takes real numbers, and is given a complex one; use abs or real on it",
                            function->name);
    }
    if (function->of_real)
        return compile_text(self, function->of_real, arguments);
    if (function->operation == AX_LANE_NONE)
        return (ax_formula_value){arguments[0].real, arguments[1].real};
    return real_value(add_operation(self, function->operation, arguments, function->argument_count));
}

static ax_formula_value call(formula_compiler *self, const ax_term *term, ax_formula_value *arguments,
                             bool is_by_user)
{
    const ax_formula_function *function = find_function(term->name);
    if (!function || (is_by_user && term->name[0] == '_')) {
        ax_suggestion suggestion = {.typed = term->name};
        for (function = ax_formula_functions; function->name; function++) {
            if (function->name[0] != '_')
                ax_suggestion_consider(&suggestion, function->name);
        }
        return refuse(self, "there is no function called \"%.64s\"%s", term->name, suggestion.hint);
    }
    if (term->argument_count != function->argument_count)
        return refuse(self, "%s takes %zu argument%s, and is given %zu", function->name,
                      function->argument_count, function->argument_count == 1 ? "" : "s",
                      term->argument_count);
    return apply(self, function, arguments);
}

static ax_formula_value compile_text(formula_compiler *self, const char *text,
                                     const ax_formula_value *arguments)
{
    ax_terms terms;
    if (has_failed(self) ||
        ax_formula_parse(text, ax_arena_of(self->stage), &terms, ax_error_of(self->stage)) != AX_OK)
        return real_value(ZERO_NODE);
    self->term_count += terms.count;
    if (self->term_count > MOST_TERMS)
        return refuse_size(self);
    ax_formula_value *stack = ax_scratch(self->stage, terms.count, sizeof *stack), *top = stack;
    for (const ax_term *term = terms.items; !has_failed(self) && term < terms.items + terms.count; term++) {
        if (!arguments)
            self->column = term->column;
        top -= term->argument_count;
        if (term->kind == AX_TERM_CALL)
            *top = call(self, term, top, !arguments);
        else if (term->kind == AX_TERM_NUMBER)
            *top = real_value(add_number(self, term->number));
        else if (term->kind == AX_TERM_IMAGINARY)
            *top = (ax_formula_value){ZERO_NODE, add_number(self, term->number)};
        else
            *top = arguments ? read_argument(self, term->name, arguments) : read_name(self, term);
        top++;
    }
    return has_failed(self) ? real_value(ZERO_NODE) : stack[0];
}

/* A result that is not finite is not remembered, so that its channel recovers. */
static ax_formula_value remember(formula_compiler *self, ax_formula_value result)
{
    ax_formula_value choices[] = {result, read_series(self, AX_SERIES_OUT, 1)};
    return result.imaginary == AX_NO_NODE ? real_value(add_operation(self, AX_LANE_FINITE_OR, choices, 2))
                                          : compile_text(self, "where(isfinite(a), a, b)", choices);
}

ax_status ax_formula_compile(ax_stage *stage, const char *text, ax_formula_scope scope,
                             ax_formula_graph *graph)
{
    *graph = (ax_formula_graph){1, ax_scratch(stage, AX_MOST_FORMULA_NODES, sizeof *graph->nodes)};
    if (!graph->nodes)
        return ax_status_of(stage);
    graph->nodes[ZERO_NODE] = (ax_formula_node){AX_NODE_NUMBER};
    formula_compiler self = {stage, scope, graph};
    graph->result = compile_text(&self, text, NULL);
    if (has_failed(&self) || graph->depths[AX_SERIES_OUT] == 0)
        return ax_status_of(stage);
    if (graph->result.imaginary != AX_NO_NODE && !scope.is_complex[AX_SERIES_OUT]) {
        scope.is_complex[AX_SERIES_OUT] = true;
        return ax_formula_compile(stage, text, scope, graph);
    }
    graph->remembered = remember(&self, graph->result);
    return ax_status_of(stage);
}
