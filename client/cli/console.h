/* What people and scripts read: messages and a progress bar on standard error, JSON on standard output. */
#ifndef AX_CLI_CONSOLE_H
#define AX_CLI_CONSOLE_H

#include <axdsp.h>
#include <jansson.h>

#include "base/status.h"

/* One line, above the progress bar. Control characters become "?", so that a file cannot steer a terminal. */
void ax_say(const char *format, ...) AX_PRINTF(1, 2);

/* Draws the bar if standard error is a terminal, at most ten times a second. A negative share is unknown. */
void ax_show_progress(double share, double signal_seconds, double elapsed);
void ax_hide_progress(void);

/* These give a new reference, or NULL without memory, which fails whatever it is packed into. */
json_t *ax_json_text(const char *text); /* any bytes; NULL is null */
json_t *ax_json_number(double number);  /* null unless it is finite */
json_t *ax_json_value(const axdsp_value *value);
json_t *ax_json_map(axdsp_map map);
json_t *ax_json_layout(const axdsp_layout *layout); /* NULL is null */

/* Takes `item` over. On failure it frees the array too, and leaves NULL. */
void ax_json_append(json_t **array, json_t *item);

/* Takes `document` over. */
AX_MUST_CHECK ax_status ax_print_json(json_t *document, ax_error *error);

#endif
