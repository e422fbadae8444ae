/* Decides which files feed which inputs of a pipeline. */
#ifndef AX_CLI_RUN_INPUT_WIRING_H
#define AX_CLI_RUN_INPUT_WIRING_H

#include "cli/run/feed.h"
#include "formats/write/files.h"
#include "usage/arguments.h"

/* The options that name what feeds the inputs, beside the operands. */
extern const ax_option ax_wiring_options[];

/* Makes a feed for each input, which may be left with no file. It inspects every file, and protects them all.
 * The first feed of recordings reads their events if an input takes them, or with `wants_markers`. Call
 * ax_feeds_close whatever the result. */
AX_MUST_CHECK ax_status ax_feeds_open(const ax_arguments *arguments, axdsp_names inputs, bool wants_markers,
                                      ax_file_set *files, ax_feed **feeds, ax_error *error);

/* The first feed that has neither a file nor triggers, or NULL. */
ax_feed *ax_first_unfed(ax_feed *feeds, size_t count);

#endif
