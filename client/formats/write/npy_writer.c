/* Writes .npy and raw files. A file can grow only along its slowest dimension: a chunk dimension that comes
 * last stays last, in Fortran order, and one in the middle moves to the front. */
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "formats/write/encoder.h"

const char *ax_npy_descriptor(axdsp_dtype dtype)
{
    static const char *const descriptors[] = {"",    "<f4", "<f8", "<c8", "<c16", "|i1", "<i2",
                                              "<i4", "<i8", "|u1", "<u2", "<u4",  "<u8", "|b1"};
    return descriptors[dtype];
}

ax_npy_header ax_make_npy_header(const char *descriptor, size_t rank, const size_t *shape, bool fortran_order)
{
    enum {
        PREFIX = 10,
        ROOM = AX_NPY_HEADER_BYTES - PREFIX
    };
    ax_npy_header header = {{'\x93', 'N', 'U', 'M', 'P', 'Y', 1, 0, ROOM & 255, ROOM >> 8}};
    char *text = header.bytes + PREFIX;
    ax_text_format(text, ROOM, "{'descr': '%s', 'fortran_order': %s, 'shape': (", descriptor,
                   fortran_order ? "True" : "False");
    for (size_t dim = 0; dim < rank; dim++)
        ax_text_append(text, ROOM, "%zu, ", shape[dim]);
    ax_text_append(text, ROOM, "), }");
    size_t length = strlen(text);
    memset(text + length, ' ', ROOM - length);
    text[ROOM - 1] = '\n';
    return header;
}

static bool is_fortran(const ax_table_view *view)
{
    return view->spec.rank > 1 && view->chunk_dim == view->spec.rank - 1;
}

/* Reverses the dimensions within each row, in place. `state` holds one row. */
static ax_status reverse_rows(ax_encoding_file *file, char *data, size_t rows, ax_error *error)
{
    const ax_table_view *view = &file->view;
    size_t size = view->element_bytes;
    if (!file->state && !(file->state = ax_arena_alloc(&file->arena, view->width, size, error)))
        return error->code;
    for (size_t row = 0; row < rows; row++, data += view->width * size) {
        memcpy(file->state, data, view->width * size);
        for (size_t i = 0; i < view->width; i++) {
            size_t rest = i, place = 0;
            for (size_t dim = view->chunk_dim; dim-- > 0; rest /= view->spec.shape[dim])
                place = place * view->spec.shape[dim] + rest % view->spec.shape[dim];
            memcpy(data + place * size, (char *)file->state + i * size, size);
        }
    }
    return AX_OK;
}

static ax_status begin_npy(ax_encoding_file *file, ax_error *error)
{
    (void)error;
    ax_sink_write(file->sink, &(ax_npy_header){{0}}, sizeof(ax_npy_header));
    return AX_OK;
}

static ax_status append_rows(ax_encoding_file *file, const axdsp_chunk *chunk, bool reversed, ax_error *error)
{
    ax_table_view *view = &file->view;
    const void *data = ax_view_data(view, chunk, error);
    if (!data)
        return error->code;
    if (reversed && data == view->buffer)
        AX_TRY(reverse_rows(file, view->buffer, chunk->rows, error));
    ax_sink_write(file->sink, data, ax_view_rows(view, chunk) * view->width * view->element_bytes);
    return AX_OK;
}

static ax_status append_npy(ax_encoding_file *file, const axdsp_chunk *chunk, ax_error *error)
{
    return append_rows(file, chunk, is_fortran(&file->view) && file->view.spec.rank > 2, error);
}

static ax_status append_raw(ax_encoding_file *file, const axdsp_chunk *chunk, ax_error *error)
{
    return append_rows(file, chunk, false, error);
}

static ax_status end_npy(ax_encoding_file *file, ax_error *error)
{
    (void)error;
    const ax_table_view *view = &file->view;
    size_t shape[AXDSP_MAX_RANK + 1], rank = is_fortran(view) ? 0 : 1;
    for (size_t dim = 0; dim < view->spec.rank; dim++)
        if (dim != view->chunk_dim)
            shape[rank++] = view->spec.shape[dim];
    shape[is_fortran(view) ? rank++ : 0] = view->rows_seen;
    ax_npy_header header =
        ax_make_npy_header(ax_npy_descriptor(view->spec.dtype), rank, shape, is_fortran(view));
    ax_sink_patch(file->sink, 0, &header, sizeof header);
    return AX_OK;
}

const ax_file_encoder ax_npy_encoder = {"npy", "npy", true, false, begin_npy, append_npy, end_npy};
const ax_file_encoder ax_raw_encoder = {"raw", "raw bin dat", false, false, NULL, append_raw, NULL};
