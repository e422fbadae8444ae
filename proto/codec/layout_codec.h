/* Layouts and their axes on the wire. */
#ifndef AX_CODEC_LAYOUT_CODEC_H
#define AX_CODEC_LAYOUT_CODEC_H

#include "codec/fields.h"

extern const ax_message_type ax_layout_type; /* const ax_layout *: the object is the pointer */

/* What a Layout message leaves out: the form (bits 0 and 1), and which further dimensions stream (bit 8 + i
 * for dimension i). A format that must give a layout back exactly stores this number beside the message. */
uint32_t ax_layout_traits(const ax_layout *layout);
AX_MUST_CHECK ax_status ax_layout_decode(const ax_decoder *decoder, ax_bytes message, uint32_t traits,
                                         const ax_layout **layout);

/* A Layout, given its traits (see ax_layout_traits), or NULL if the field is absent. */
const ax_layout *ax_read_layout(ax_reader *reader, ax_field field, uint32_t traits);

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

#endif
