/* Small operations on UTF-8 text. */
#ifndef AX_BASE_TEXT_H
#define AX_BASE_TEXT_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

#include "base/attributes.h"

/* Whether the bytes are well-formed UTF-8 with no NUL among them. */
bool ax_text_is_valid(const char *bytes, size_t size);

/* Like snprintf, but the result is always valid UTF-8: each stray byte, as of a cut character,
 * becomes '?'. Returns the length written. `size` is at least 1. */
size_t ax_text_format(char *buffer, size_t size, const char *format, ...) AX_PRINTF(3, 4);
size_t ax_text_vformat(char *buffer, size_t size, const char *format, va_list arguments) AX_PRINTF(3, 0);

/* Adds to the string in `buffer`, as far as it fits. */
void ax_text_append(char *buffer, size_t size, const char *format, ...) AX_PRINTF(3, 4);

/* The shortest decimal form that reads back as `number`. */
typedef struct {
    char text[32];
} ax_number_text;
ax_number_text ax_text_of_number(double number);

/* Finds the valid name that is nearest to a mistyped one. Start with {.typed = name}. */
typedef struct {
    const char *typed;
    const char *best; /* NULL while no candidate is close */
    size_t distance;
    char hint[96]; /* "" or `; did you mean "best"?`, to end a message with */
} ax_suggestion;
void ax_suggestion_consider(ax_suggestion *suggestion, const char *candidate);

#endif
