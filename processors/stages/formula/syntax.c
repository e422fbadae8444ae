/* Parses formulas by precedence climbing. The grammar is Python's, except that ^ is a power, and that & and |
 * bind as loosely as `and` and `or`. */
#include "stages/formula/syntax.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"
#define WORD_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_" DIGITS

typedef enum {
    BINDS_OR = 1,
    BINDS_AND,
    BINDS_NOT,
    BINDS_COMPARISON,
    BINDS_SUM,
    BINDS_PRODUCT,
    BINDS_SIGN,
    BINDS_POWER,
} precedence;

typedef struct {
    const char *spelling, *function;
    precedence binds;
} operator_row;

/* Of two spellings that start alike, the longer comes first. */
static const operator_row infixes[] = {
    {"**", "power", BINDS_POWER},
    {"^", "power", BINDS_POWER},
    {"*", "multiply", BINDS_PRODUCT},
    {"//", "floor_divide", BINDS_PRODUCT},
    {"/", "divide", BINDS_PRODUCT},
    {"%", "mod", BINDS_PRODUCT},
    {"+", "add", BINDS_SUM},
    {"-", "subtract", BINDS_SUM},
    {"<=", "less_equal", BINDS_COMPARISON},
    {"<", "less", BINDS_COMPARISON},
    {">=", "greater_equal", BINDS_COMPARISON},
    {">", "greater", BINDS_COMPARISON},
    {"==", "equal", BINDS_COMPARISON},
    {"!=", "not_equal", BINDS_COMPARISON},
    {"&", "logical_and", BINDS_AND},
    {"and", "logical_and", BINDS_AND},
    {"|", "logical_or", BINDS_OR},
    {"or", "logical_or", BINDS_OR},
    {0},
};

static const operator_row prefixes[] = {
    {"-", "negative", BINDS_SIGN},
    {"+", "positive", BINDS_SIGN},
    {"~", "logical_not", BINDS_SIGN},
    {"not", "logical_not", BINDS_NOT},
    {0},
};

typedef struct {
    const char *text, *at; /* `at` is never on a space */
    ax_terms terms;
    size_t depth;
    ax_arena *arena;
    ax_error *error;
} formula_parser;

ax_status ax_formula_error(ax_error *error, size_t column, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    ax_error_vset(error, AX_INVALID_ARGUMENT, "bad_formula", format, arguments);
    va_end(arguments);
    return ax_error_prefix(error, "formula, column %zu: ", column);
}

/* Bytes are characters here, as the first one outside ASCII is an error. */
static size_t column_of(const formula_parser *self)
{
    return (size_t)(self->at - self->text) + 1;
}

static void advance(formula_parser *self, size_t length)
{
    self->at += length;
    self->at += strspn(self->at, " \t\r\n");
}

static bool accept_mark(formula_parser *self, char mark)
{
    if (*self->at != mark)
        return false;
    advance(self, 1);
    return true;
}

static ax_status refuse_next(formula_parser *self, const char *expected)
{
    if (*self->at == '\0')
        return ax_formula_error(self->error, column_of(self), "expected %s, but the formula ends", expected);
    size_t length = ax_size_max(strspn(self->at, WORD_LETTERS), 1);
    while ((self->at[length] & 0xc0) == 0x80)
        length++;
    return ax_formula_error(self->error, column_of(self), "expected %s, but found \"%.*s\"%s", expected,
                            (int)ax_size_min(length, 32), self->at,
                            *self->at & 0x80 ? ", which is not ASCII" : "");
}

static ax_status add_term(formula_parser *self, ax_term term)
{
    ax_term *items =
        ax_arena_grow(self->arena, self->terms.items, self->terms.count, sizeof term, self->error);
    if (!items)
        return AX_RESOURCE_EXHAUSTED;
    items[self->terms.count++] = term;
    self->terms.items = items;
    return AX_OK;
}

static const operator_row *next_operator(const formula_parser *self, const operator_row *rows)
{
    size_t word = strspn(self->at, WORD_LETTERS);
    for (; rows->spelling; rows++) {
        size_t length = strlen(rows->spelling);
        if (strncmp(self->at, rows->spelling, length) == 0 && (word == 0 || word == length))
            return rows;
    }
    return NULL;
}

static ax_status parse_number(formula_parser *self)
{
    ax_term term = {AX_TERM_NUMBER, column_of(self)};
    char *end;
    term.number = strtod(self->at, &end);
    if (end == self->at)
        return refuse_next(self, "a number");
    if (!isfinite(term.number))
        return ax_formula_error(self->error, term.column, "this number is too large");
    if (*end == 'j' || *end == 'J') {
        term.kind = AX_TERM_IMAGINARY;
        end++;
    }
    advance(self, (size_t)(end - self->at));
    return add_term(self, term);
}

/* What follows the bracket in x[-2]. */
static ax_status parse_lag(formula_parser *self, ax_term *term)
{
    size_t column = column_of(self);
    bool is_earlier = accept_mark(self, '-');
    size_t digits = strspn(self->at, DIGITS);
    if (digits == 0)
        return refuse_next(self, "a whole number of rows, as in x[-2]");
    unsigned long long lag = strtoull(self->at, NULL, 10);
    if (lag > 0 && !is_earlier)
        return ax_formula_error(self->error, column,
                                "a later row is not known yet; %.32s[-1] is the one before", term->name);
    if (lag > AX_MOST_LAG)
        return ax_formula_error(self->error, column, "a formula may look back %d rows at most", AX_MOST_LAG);
    advance(self, digits);
    term->kind = AX_TERM_EARLIER;
    term->lag = (size_t)lag;
    return accept_mark(self, ']') ? AX_OK : refuse_next(self, "\"]\"");
}

static ax_status parse_expression(formula_parser *self, precedence least);

static ax_status parse_arguments(formula_parser *self, ax_term *term)
{
    term->kind = AX_TERM_CALL;
    if (accept_mark(self, ')'))
        return AX_OK;
    do {
        AX_TRY(parse_expression(self, BINDS_OR));
        term->argument_count++;
    } while (accept_mark(self, ','));
    return accept_mark(self, ')') ? AX_OK : refuse_next(self, "an operator, \",\" or \")\"");
}

static ax_status parse_name(formula_parser *self)
{
    size_t length = strspn(self->at, WORD_LETTERS);
    if (length == 0)
        return refuse_next(self, "a number, a name or \"(\"");
    ax_term term = {AX_TERM_NAME, column_of(self),
                    ax_arena_substring(self->arena, self->at, length, self->error)};
    if (!term.name)
        return AX_RESOURCE_EXHAUSTED;
    advance(self, length);
    if (*self->at == '.')
        return ax_formula_error(self->error, column_of(self),
                                "a name has no \".\"; write sin(x) for np.sin(x), and real(x) for x.real");
    if (accept_mark(self, '('))
        AX_TRY(parse_arguments(self, &term));
    else if (accept_mark(self, '['))
        AX_TRY(parse_lag(self, &term));
    return add_term(self, term);
}

static ax_status parse_operand(formula_parser *self)
{
    const operator_row *prefix = next_operator(self, prefixes);
    if (prefix) {
        ax_term call = {AX_TERM_CALL, column_of(self), prefix->function, .argument_count = 1};
        advance(self, strlen(prefix->spelling));
        AX_TRY(parse_expression(self, prefix->binds));
        return add_term(self, call);
    }
    if (accept_mark(self, '(')) {
        AX_TRY(parse_expression(self, BINDS_OR));
        return accept_mark(self, ')') ? AX_OK : refuse_next(self, "an operator or \")\"");
    }
    return strspn(self->at, DIGITS ".") ? parse_number(self) : parse_name(self);
}

/* An operand, with all the operators after it that bind at least as tightly as `least`. */
static ax_status parse_expression(formula_parser *self, precedence least)
{
    if (self->depth++ > AX_MOST_FORMULA_DEPTH)
        return ax_formula_error(self->error, column_of(self), "a formula may nest %d deep at most",
                                AX_MOST_FORMULA_DEPTH);
    AX_TRY(parse_operand(self));
    bool follows_comparison = false;
    for (const operator_row *infix; (infix = next_operator(self, infixes)) && infix->binds >= least;) {
        ax_term call = {AX_TERM_CALL, column_of(self), infix->function, .argument_count = 2};
        if (follows_comparison && infix->binds == BINDS_COMPARISON)
            return ax_formula_error(self->error, call.column,
                                    "comparisons do not chain; write a < b and b < c");
        follows_comparison = infix->binds == BINDS_COMPARISON;
        advance(self, strlen(infix->spelling));
        /* Powers group from the right, and all others from the left. */
        AX_TRY(parse_expression(self, infix->binds == BINDS_POWER ? BINDS_POWER : infix->binds + 1));
        AX_TRY(add_term(self, call));
    }
    self->depth--;
    return AX_OK;
}

ax_status ax_formula_parse(const char *text, ax_arena *arena, ax_terms *terms, ax_error *error)
{
    if (strnlen(text, AX_MOST_FORMULA_BYTES + 1) > AX_MOST_FORMULA_BYTES)
        return ax_formula_error(error, AX_MOST_FORMULA_BYTES + 1, "a formula may have %d characters at most",
                                AX_MOST_FORMULA_BYTES);
    formula_parser self = {text, text, .arena = arena, .error = error};
    advance(&self, 0);
    AX_TRY(parse_expression(&self, BINDS_OR));
    *terms = self.terms;
    return *self.at ? refuse_next(&self, "an operator") : AX_OK;
}

bool ax_formula_mentions(const char *text, const char *name)
{
    for (size_t length; *(text += strcspn(text, WORD_LETTERS)); text += length) {
        length = strspn(text, WORD_LETTERS);
        if (length == strlen(name) && memcmp(text, name, length) == 0)
            return true;
    }
    return false;
}
