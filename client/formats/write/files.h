/* All the files of one run. None appears until all are whole, none replaces an input, and no two collide. */
#ifndef AX_FORMATS_WRITE_FILES_H
#define AX_FORMATS_WRITE_FILES_H

#include "base/arena.h"
#include "formats/write/sink.h"

/* Start with {.arena = a}. Paths that are given outlive it. */
typedef struct {
    ax_arena *arena;
    const char **inputs;
    size_t input_count;
    struct ax_output_file {
        const char *path; /* changes if the file is published as partial */
        ax_sink *sink;
        const char *deferred_text;
    } * outputs;
    size_t output_count;
} ax_file_set;

/* Records a file that must never be replaced. Accepts NULL, and "-" for standard input. */
AX_MUST_CHECK ax_status ax_files_protect(ax_file_set *files, const char *path, ax_error *error);

/* Opens a sink that the set owns. Whoever writes it also finishes it. */
AX_MUST_CHECK ax_status ax_files_create(ax_file_set *files, const char *path, bool rewrites, ax_sink **sink,
                                        ax_error *error);

/* The same for a picture, whose name must not promise another format than SVG. */
AX_MUST_CHECK ax_status ax_files_create_plot(ax_file_set *files, const char *path, ax_sink **sink,
                                             ax_error *error);

/* Stands in a deferred text for its file's name, without the folder and the extension. */
#define AX_OWN_STEM "\001"

/* Gives all the text of a file that names its companions. Their names are not final until they are published,
 * so that is when the text is written. */
AX_MUST_CHECK ax_status ax_files_defer(ax_file_set *files, ax_sink *sink, const char *text, ax_error *error);

/* Finishes one of the set's sinks, unless its text is deferred. */
AX_MUST_CHECK ax_status ax_files_finish(ax_file_set *files, ax_sink *sink, ax_error *error);

/* Makes the finished files appear: if `partial`, as NAME.partial.EXT, so that no whole result is lost. */
AX_MUST_CHECK ax_status ax_files_publish(ax_file_set *files, bool partial, ax_error *error);

/* The path of one of the set's sinks. */
const char *ax_files_path(const ax_file_set *files, const ax_sink *sink);

/* Discards whatever is not published. */
void ax_files_close(ax_file_set *files);

/* The length of a path without its extension and the dot. */
int ax_stem_length(const char *path);

/* NAME.EXT as NAME.TAG.EXT, or NULL with an error. */
AX_MUST_CHECK const char *ax_tag_path(ax_arena *arena, const char *path, const char *tag, ax_error *error);

#endif
