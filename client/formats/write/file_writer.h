/* Writes one output of a pipeline. A change of layout starts a new part: NAME.part2.EXT, and so on. */
#ifndef AX_FORMATS_WRITE_FILE_WRITER_H
#define AX_FORMATS_WRITE_FILE_WRITER_H

#include "formats/write/encoder.h"
#include "formats/write/event_table.h"

typedef struct {
    ax_sink *sink;              /* NULL if the output is only counted */
    const axdsp_layout *layout; /* NULL if it never became known */
    uint64_t rows;
    double start; /* the time of the first row */
} ax_written_part;

typedef struct {
    ax_file_set *files;
    const char *path;
    const ax_file_encoder *encoder;
    const ax_output_context *context;
    bool tabulates_sparse; /* may be set before the first chunk, to write events as a table */
    ax_event_table table;
    const axdsp_layout *rowless; /* of the last chunk without rows */
    ax_encoding_file file;
    ax_written_part *parts;
    size_t part_count;
} ax_file_writer;

/* With no `path` it only counts. With no `format`, the path's extension chooses; a stream's is CSV.
 * `context` outlives the writer. */
AX_MUST_CHECK ax_status ax_file_writer_open(ax_file_writer *writer, ax_file_set *files, const char *path,
                                            const char *format, const ax_output_context *context,
                                            ax_error *error);
AX_MUST_CHECK ax_status ax_file_writer_append(ax_file_writer *writer, const axdsp_chunk *chunk,
                                              ax_error *error);

/* Refuses a layout that the format cannot hold, so that a run need not wait for its first chunk to fail. */
AX_MUST_CHECK ax_status ax_file_writer_check(const ax_file_writer *writer, const axdsp_layout *layout,
                                             ax_error *error);

/* Passes on what a stream has gathered. */
AX_MUST_CHECK ax_status ax_file_writer_flush(ax_file_writer *writer, ax_error *error);

/* If no chunk came, the file has `expected` as its layout, and no rows; with no layout there is no file. */
AX_MUST_CHECK ax_status ax_file_writer_finish(ax_file_writer *writer, const axdsp_layout *expected,
                                              ax_error *error);

/* Gives the name that one more part would have if such a file exists, and otherwise NULL. */
AX_MUST_CHECK ax_status ax_file_writer_find_old_part(const ax_file_writer *writer, const char **path,
                                                     ax_error *error);

void ax_file_writer_close(ax_file_writer *writer);

#endif
