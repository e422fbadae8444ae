/* The options that say how to read recordings, and the layout of what is read. */
#ifndef AX_CLI_COMMON_INPUT_OPTIONS_H
#define AX_CLI_COMMON_INPUT_OPTIONS_H

#include <axdsp.h>

#include "formats/read/recording.h"
#include "usage/arguments.h"

extern const ax_option ax_input_options[], ax_text_options[];

ax_read_options ax_read_options_of(const ax_arguments *arguments);

/* The layout of a recording's chunks, in the order of dimensions that the user described. */
AX_MUST_CHECK ax_status ax_layout_of_reader(const ax_recording *reader, const char *key,
                                            const axdsp_layout **layout, ax_error *error);

#endif
