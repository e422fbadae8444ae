/* What an output format implements, for one file of one layout. */
#ifndef AX_FORMATS_WRITE_ENCODER_H
#define AX_FORMATS_WRITE_ENCODER_H

#include "formats/common/table_view.h"
#include "formats/common/units.h"
#include "formats/write/files.h"

/* An event of the recording, on the clock of the chunks. */
typedef struct {
    double time;
    const char *label;
} ax_marker;

/* What is known about an output beyond its chunks. Markers may be added until the file ends. */
typedef struct {
    ax_units units;
    size_t marker_count;
    ax_marker *markers;
} ax_output_context;

/* A value that each row has beside its data and time, such as an epoch's label. */
typedef struct {
    const char *axis, *column; /* the column's name is "" for a plain list */
    axdsp_dtype dtype;
    const void *values; /* for the chunk that is being appended */
} ax_row_field;

enum {
    AX_MOST_ROW_FIELDS = 16
};

typedef struct {
    ax_file_set *files; /* for a format that has further files */
    const ax_output_context *context;
    ax_sink *sink;
    ax_table_view view;                       /* its `rows_seen` counts what has been appended */
    ax_arena arena;                           /* lasts as long as the file */
    ax_sink *scratch[AX_MOST_ROW_FIELDS + 3]; /* closed with the file */
    bool of_epochs;                           /* its first chunk names a trigger */
    bool of_events;                           /* its rows are the events of a sparse output */
    bool has_times; /* otherwise its rows are told apart by a field, as averages are by their label */
    size_t field_count;
    ax_row_field fields[AX_MOST_ROW_FIELDS];
    void *state;
} ax_encoding_file;

/* Failures to write stay in the sink, where the caller looks for them. All but `append` are optional. */
typedef struct {
    const char *name;
    const char *extensions; /* between spaces */
    bool rewrites;          /* as for ax_sink_open */
    bool holds_fields;
    ax_status (*begin)(ax_encoding_file *file, ax_error *error);
    ax_status (*append)(ax_encoding_file *file, const axdsp_chunk *chunk, ax_error *error);
    ax_status (*end)(ax_encoding_file *file, ax_error *error);
    ax_status (*check)(const axdsp_layout *layout, ax_error *error); /* that the format can hold it */
} ax_file_encoder;

extern const ax_file_encoder ax_csv_encoder, ax_tsv_encoder, ax_npy_encoder, ax_npz_encoder, ax_raw_encoder,
    ax_brainvision_encoder;

/* Every header is this long, so that it can be written again once the shape is known. */
enum {
    AX_NPY_HEADER_BYTES = 320
};
typedef struct {
    char bytes[AX_NPY_HEADER_BYTES];
} ax_npy_header;

/* `descriptor` is NumPy's, such as "<f4". */
ax_npy_header ax_make_npy_header(const char *descriptor, size_t rank, const size_t *shape,
                                 bool fortran_order);
const char *ax_npy_descriptor(axdsp_dtype dtype);

#endif
