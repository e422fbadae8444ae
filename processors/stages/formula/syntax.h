/* Reads a formula's text into terms, in the order in which a stack would work them out. */
#ifndef AX_STAGES_FORMULA_SYNTAX_H
#define AX_STAGES_FORMULA_SYNTAX_H

#include <stdbool.h>

#include "base/arena.h"

enum {
    AX_MOST_FORMULA_BYTES = 4096,
    AX_MOST_FORMULA_DEPTH = 64,
    AX_MOST_LAG = 1000000,
};

typedef enum {
    AX_TERM_NUMBER,
    AX_TERM_IMAGINARY, /* a number that ends in j */
    AX_TERM_NAME,
    AX_TERM_EARLIER, /* name[-lag] */
    AX_TERM_CALL,    /* takes its arguments from the stack; an operator is a call of NumPy's name for it */
} ax_term_kind;

typedef struct {
    ax_term_kind kind;
    size_t column; /* from 1 */
    const char *name;
    double number;
    size_t lag, argument_count;
} ax_term;

typedef struct {
    size_t count;
    const ax_term *items;
} ax_terms;

/* Checks the grammar alone, and knows no names. An error's message starts with the column. */
AX_MUST_CHECK ax_status ax_formula_parse(const char *text, ax_arena *arena, ax_terms *terms, ax_error *error);

/* Whether the text has this name as a whole word. */
bool ax_formula_mentions(const char *text, const char *name);

/* Sets the error of a formula, with that column before its message. */
ax_status ax_formula_error(ax_error *error, size_t column, const char *format, ...) AX_PRINTF(3, 4);

#endif
