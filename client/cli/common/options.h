/* The groups of options that several commands share, and what they make of them. */
#ifndef AX_CLI_OPTIONS_H
#define AX_CLI_OPTIONS_H

#include <axdsp.h>

#include "formats/read/recording.h"
#include "formats/write/files.h"
#include "usage/command.h"

extern const ax_option ax_connection_options[], ax_pipeline_options[], ax_session_options[],
    ax_input_options[], ax_text_options[];

/* Connects as ax_connection_options say. `defaults` may give a timeout, addresses and an event handler. */
AX_MUST_CHECK ax_status ax_connect(const ax_arguments *arguments, axdsp_client_options defaults,
                                   axdsp_client **client, ax_error *error);

/* Reads the pipeline and its arrays. Its text is NULL if none was given. */
AX_MUST_CHECK ax_status ax_load_pipeline(const ax_arguments *arguments, axdsp_pipeline *pipeline,
                                         ax_error *error);

/* Protects every file that an option names as something to read. */
AX_MUST_CHECK ax_status ax_protect_option_files(const ax_arguments *arguments, ax_file_set *files,
                                                ax_error *error);

axdsp_session_options ax_session_options_of(const ax_arguments *arguments);
ax_read_options ax_read_options_of(const ax_arguments *arguments);

/* Splits NAME=FILE, where NAME is a word. Without one, `*name` is NULL and all of it is the file. */
AX_MUST_CHECK ax_status ax_split_named(ax_arena *arena, const char *text, const char **name,
                                       const char **path, ax_error *error);

/* Keeps names beyond the result of libaxdsp that they came in. */
AX_MUST_CHECK ax_status ax_copy_names(ax_arena *arena, axdsp_names from, axdsp_names *to, ax_error *error);

/* The position of `name` among a pipeline's inputs or outputs, or a usage error that lists them. */
AX_MUST_CHECK ax_status ax_find_port(axdsp_names ports, const char *kind, const char *name, size_t *index,
                                     ax_error *error);

/* The layout of what a reader delivers, with its dims in the order that the user gave. */
AX_MUST_CHECK ax_status ax_layout_of_reader(const ax_recording *reader, const char *key,
                                            const axdsp_layout **layout, ax_error *error);

#endif
