/* The options that give a pipeline, its arrays and its session, and the names of its ports. */
#ifndef AX_CLI_COMMON_PIPELINE_OPTIONS_H
#define AX_CLI_COMMON_PIPELINE_OPTIONS_H

#include <axdsp.h>

#include "formats/write/files.h"
#include "usage/arguments.h"

extern const ax_option ax_pipeline_options[], ax_policy_options[];

/* Reads the pipeline and its arrays. Its text is NULL if none was given. */
AX_MUST_CHECK ax_status ax_load_pipeline(const ax_arguments *arguments, axdsp_pipeline *pipeline,
                                         ax_error *error);

/* Reads NAME=FILE: an array of numbers, or a list of labels. Gives the file's path too. */
AX_MUST_CHECK ax_status ax_load_named_array(ax_arena *arena, const char *text, axdsp_named_value *entry,
                                            const char **path, ax_error *error);

axdsp_session_options ax_session_options_of(const ax_arguments *arguments);

/* Protects every file that an option names as something to read. */
AX_MUST_CHECK ax_status ax_protect_option_files(const ax_arguments *arguments, ax_file_set *files,
                                                ax_error *error);

/* Splits NAME=FILE. Of a plain FILE, the name is NULL. */
AX_MUST_CHECK ax_status ax_split_named(ax_arena *arena, const char *text, const char **name,
                                       const char **path, ax_error *error);

/* Finds `name` among a pipeline's inputs, outputs or stages, which `kind` says. */
AX_MUST_CHECK ax_status ax_find_port(axdsp_names ports, const char *kind, const char *name, size_t *index,
                                     ax_error *error);

/* Keeps the names of a result beyond the next call. */
AX_MUST_CHECK ax_status ax_copy_names(ax_arena *arena, axdsp_names from, axdsp_names *to, ax_error *error);

#endif
