/* What people and scripts read: messages and a progress bar on standard error, JSON on standard output. */
#ifndef AX_CLI_COMMON_CONSOLE_H
#define AX_CLI_COMMON_CONSOLE_H

#include "base/status.h"
#include "formats/common/json_values.h"

typedef struct {
    char text[1000];
} ax_printable_text;

/* The text with its control characters as "?", so that a file cannot steer a terminal. */
ax_printable_text ax_printable(const char *text);

/* One line of printable text, above the progress bar. */
void ax_say(const char *format, ...) AX_PRINTF(1, 2);

/* Draws the bar if standard error is a terminal, at most ten times a second. A negative share is unknown. */
void ax_show_progress(double share, double signal_seconds, double elapsed);
void ax_hide_progress(void);

/* Takes `document` over. */
AX_MUST_CHECK ax_status ax_print_json(json_t *document, ax_error *error);

#endif
