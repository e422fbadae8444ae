/* What an output format implements, for one file of one layout. */
#ifndef AX_FORMATS_WRITE_ENCODER_H
#define AX_FORMATS_WRITE_ENCODER_H

#include "base/arena.h"
#include "formats/common/table_view.h"
#include "formats/write/sink.h"

typedef struct {
    ax_sink *sink;
    ax_table_view view; /* its `rows_seen` counts what has been appended */
    ax_arena arena;     /* lasts as long as the file */
    ax_sink *scratch;   /* closed with the file */
    bool of_epochs;     /* its first chunk names a trigger */
    void *state;
} ax_encoding_file;

/* Failures to write stay in the sink, where the caller looks for them. `begin` and `end` are optional. */
typedef struct {
    const char *name;
    const char *extensions; /* between spaces */
    bool rewrites;          /* as for ax_sink_open */
    ax_status (*begin)(ax_encoding_file *file, ax_error *error);
    ax_status (*append)(ax_encoding_file *file, const axdsp_chunk *chunk, ax_error *error);
    ax_status (*end)(ax_encoding_file *file, ax_error *error);
} ax_file_encoder;

extern const ax_file_encoder ax_csv_encoder, ax_tsv_encoder, ax_npy_encoder, ax_npz_encoder, ax_raw_encoder;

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
