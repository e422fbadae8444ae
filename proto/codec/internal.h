/* What the files of the codec share among themselves. */
#ifndef AX_CODEC_INTERNAL_H
#define AX_CODEC_INTERNAL_H

#include <pb_decode.h>

#include "codec/fields.h"

enum {
    AX_MAX_ITEMS = 65536, /* in a list that is not data: stages, names, attrs and the like */
    AX_MAX_ROW_AXES = 8,
    AX_MAX_AXES = AX_MAX_RANK + AX_MAX_EXTRA_AXES + AX_MAX_ROW_AXES,
};

/* The longest dimension. Only an array without elements could claim more. */
#define AX_MAX_LENGTH UINT32_MAX

/* reader.c */

/* Walks over the fields of a message that nanopb has accepted. */
typedef struct {
    pb_istream_t stream;
    uint32_t tag;
    pb_wire_type_t wire_type;
    ax_bytes value; /* without its tag and length */
} ax_field_walk;
ax_field_walk ax_field_walk_start(ax_bytes message);
bool ax_field_walk_next(ax_field_walk *walk);

/* As ax_read_bytes, but never a copy. */
ax_bytes ax_read_span(ax_reader *reader, ax_field field);

/* writer.c */

/* The half of ax_slot_callback that writes. */
bool ax_write_slot(ax_writer *writer, const pb_field_t *field);

/* Writes the start of a nested message: its first field, with a length that counts `rest` more bytes. */
void ax_write_prefix(ax_writer *writer, uint32_t tag, uint32_t first_tag, ax_slot first, size_t rest);

/* value.c */

/* Checks a dtype from outside. */
ax_dtype ax_read_dtype(ax_reader *reader, unsigned number);

/* The bytes of exactly `count` valid elements, or NULL after a failure. */
const void *ax_read_elements(ax_reader *reader, ax_field field, ax_dtype dtype, size_t count);

/* Reads up to AX_MAX_RANK lengths, and returns how many. */
size_t ax_read_shape(ax_reader *reader, ax_field field, size_t *shape);

/* layout.c */

/* The plain form of an Axis. */
typedef struct {
    const char *name;
    ax_axis axis;
    ax_bytes message;
} ax_wire_axis;

/* A Layout, and what it may state on behalf of its chunk. */
typedef struct {
    /* Given to the reader. */
    bool is_request; /* then an undeclared chunk dimension is the receiver's to guess */
    ax_names streaming_dims;
    uint32_t traits;
    ax_layout_table *table; /* whose recent layouts to use and add to, or NULL */
    bool has_rows;          /* then `rows` overrides the shape */

    const ax_layout *layout;
    size_t rows;
    double offset;
    size_t row_axis_count;
    const ax_wire_axis *row_axes;
} ax_wire_layout;

extern const ax_message_type ax_wire_axis_type, ax_wire_layout_type;

/* Reads a list of axes, whose coordinates must fit a chunk of `rows` rows. */
ax_wire_axis *ax_read_axes(ax_reader *reader, ax_field field, const ax_layout *layout, size_t rows,
                           const ax_layout_table *table, size_t *count);

/* Whether coordinates run along the layout's chunk dimension. */
bool ax_axis_runs_along_rows(const ax_axis *axis, const ax_layout *layout);

/* Freezes a draft for as long as the transaction lasts. NULL after a failure. */
const ax_layout *ax_read_freeze(ax_reader *reader, const ax_layout *draft);

/* layout_table.c */

/* A layout that came lately. Its bytes, and those of its axes, are its own. */
typedef struct ax_recent_layout {
    ax_bytes message;
    const ax_layout *layout;
    size_t stated_rows;
    double stated_offset;
    bool had_row_axes; /* then the layout alone does not stand for the bytes */
    size_t axis_count;
    ax_wire_axis axes[]; /* those with coordinates, which are the layout's frozen ones */
} ax_recent_layout;

/* Copies `recent`, with those of `axes` that the layout keeps, in the place of the oldest. */
AX_MUST_CHECK ax_status ax_layout_table_remember(ax_layout_table *table, ax_transaction *transaction,
                                                 const ax_recent_layout *recent, const ax_wire_axis *axes,
                                                 size_t axis_count);

/* chunk.c */

/* An ax_chunk. To write one, the writer's context is the name of its input or output. */
extern const ax_message_type ax_request_chunk_type, ax_reply_chunk_type;

/* pipeline.c */

/* An ax_named_layout. To read one of a request, the reader's context is the streaming_dims. */
extern const ax_message_type ax_request_named_layout_type, ax_reply_named_layout_type;
extern const ax_message_type ax_stage_report_type, ax_processor_info_type;

/* request.c and response.c */

extern const ax_message_type ax_header_type, ax_snapshot_part_type;

/* Each reads and writes a whole ax_request or ax_response, but reads no header. */
extern const ax_message_type ax_request_types[AX_CALL_COUNT];
extern const ax_message_type ax_response_types[AX_CALL_COUNT];

#endif
