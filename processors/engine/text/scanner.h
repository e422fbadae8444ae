/* Reads the tokens and values of pipeline text. parse.c reads its lines. */
#ifndef AX_ENGINE_TEXT_SCANNER_H
#define AX_ENGINE_TEXT_SCANNER_H

#include "array/value.h"

/* Named values, with where in the text each one starts. */
typedef struct {
    ax_map map;
    const char **places;
} ax_pairs;

typedef struct {
    const char *text, *at;
    const ax_map *variables; /* what `$name` stands for; NULL in a user's text */
    ax_arena *arena;
    ax_error *error;
} ax_scanner;

/* Skips spaces and comments, and with `lines` line ends too. Returns the next character. */
char ax_scan_space(ax_scanner *scanner, bool lines);

/* Takes `wanted` if it is next on this line. */
bool ax_scan_take(ax_scanner *scanner, char wanted);

/* Takes a name, or fails saying that `what` was expected. */
AX_MUST_CHECK ax_status ax_scan_name(ax_scanner *scanner, const char *what, const char **name);

AX_MUST_CHECK ax_status ax_scan_value(ax_scanner *scanner, ax_value *value);

/* Takes name=value pairs, and the `closer` after them. */
AX_MUST_CHECK ax_status ax_scan_pairs(ax_scanner *scanner, char closer, ax_pairs *pairs);

/* Fails, saying what was expected and what stands there instead. */
ax_status ax_scan_expected(const ax_scanner *scanner, const char *what);

/* Puts the line and column of `place`, which points into `text`, before the error's message. */
ax_status ax_error_locate(ax_error *error, const char *text, const char *place);

/* The length of the name that `text` starts with: a letter or _, then letters, digits and _. */
size_t ax_name_length(const char *text);

#endif
