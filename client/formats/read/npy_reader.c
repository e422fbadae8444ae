/* Bare arrays: NumPy's .npy files, and raw files that the user describes. */
#include "formats/read/npy_reader.h"

#include <string.h>

static ax_status name_dims(ax_recording *reader, size_t rank)
{
    static const char *const usual[AX_MAX_RANK] = {"time", "ch", "2", "3", "4", "5", "6", "7"};
    const char *const *names = usual;
    size_t count = rank;
    if (reader->options.dims) {
        if (!(names = ax_split_list(&reader->arena, reader->options.dims, &count, reader->error)))
            return reader->error->code;
    } else if (rank > 2 && !reader->options.plain_array) {
        return ax_recording_fail(reader, "has %zu dimensions; name them, as in --dims time,freq,ch", rank);
    }
    if (count != rank)
        return ax_recording_fail(reader, "has %zu dimensions, but --dims names %zu", rank, count);
    reader->rank = reader->time_dim = rank;
    for (size_t i = 0; i < rank; i++) {
        reader->dims[i] = names[i];
        if (strcmp(names[i], "time") == 0)
            reader->time_dim = i;
    }
    return reader->time_dim < rank ? AX_OK : ax_recording_fail(reader, "--dims must call one dimension time");
}

/* In Fortran order the dimensions within a row are stored in reverse. */
static void reverse_row_order(ax_recording *reader)
{
    for (size_t i = 0; i < reader->width; i++) {
        size_t rest = i, stored = 0;
        for (size_t dim = reader->rank; dim-- > 0;) {
            if (dim != reader->time_dim) {
                stored = stored * reader->shape[dim] + rest % reader->shape[dim];
                rest /= reader->shape[dim];
            }
        }
        reader->chosen[i] = stored;
    }
}

ax_status ax_array_list_signals(ax_recording *reader, const ax_npy_array *array, ax_array_file *file)
{
    if (!array->holds_numbers)
        return ax_recording_fail(reader, "holds %s%s, not plain numbers",
                                 *array->descriptor ? "dtype " : "records", array->descriptor);
    bool dims_are_known = reader->options.dims || reader->rank > 0;
    if (reader->rank == 0)
        AX_TRY(name_dims(reader, array->rank));
    ax_packed *packed = &file->packed;
    file->stated_rows = array->shape[reader->time_dim];
    *packed = (ax_packed){.encoding = array->encoding, .lanes = 1, .rows = array->shape[reader->time_dim]};
    size_t width = 1;
    for (size_t dim = 0; dim < array->rank; dim++) {
        if (dim == reader->time_dim)
            continue;
        reader->shape[dim] = array->shape[dim];
        width = ax_size_multiply(width, array->shape[dim]);
        if ((dim < reader->time_dim) != array->fortran_order)
            packed->lanes = ax_size_multiply(packed->lanes, array->shape[dim]);
    }
    bool looks_transposed = !dims_are_known && width > AX_SUSPICIOUS_WIDTH && width > packed->rows;
    if (looks_transposed && width > AX_MAX_WIDTH)
        return ax_recording_fail(reader,
                                 "would have %zu channels; if time runs along its rows, give --dims "
                                 "ch,time",
                                 width);
    if (looks_transposed)
        ax_recording_note(reader,
                          "is read as %zu samples of %zu channels; for the reverse give --dims ch,time",
                          (size_t)packed->rows, width);
    return ax_recording_list_signals(reader, width, 0);
}

ax_status ax_array_start(ax_recording *reader, const ax_npy_array *array, ax_array_file *file)
{
    AX_TRY(ax_recording_choose(reader));
    if (array->fortran_order && array->rank > 2)
        reverse_row_order(reader);
    return ax_packed_start(reader, &file->packed);
}

static ax_status open_array(ax_recording *reader, const ax_npy_array *array)
{
    ax_array_file *file = reader->state = ax_recording_alloc(reader, 1, sizeof *file);
    if (!file)
        return reader->error->code;
    AX_TRY(ax_array_list_signals(reader, array, file));
    return ax_array_start(reader, array, file);
}

static ax_status open_npy(ax_recording *reader)
{
    ax_npy_array array;
    AX_TRY(ax_npy_open(reader, &reader->source, &array));
    return open_array(reader, &array);
}

static ax_status open_raw(ax_recording *reader)
{
    const ax_read_options *options = &reader->options;
    if (!options->dtype || !options->channels)
        return ax_recording_fail(reader, "a raw file needs --dtype and --channels, as in --dtype int16 "
                                         "--channels 64 (for text, give --format text)");
    const char *descriptor = strcmp(options->dtype, "int24") == 0     ? "i3"
                             : strcmp(options->dtype, "float16") == 0 ? "f2"
                                                                      : options->dtype;
    ax_encoding encoding = {0};
    if (!ax_encoding_of_descriptor(descriptor, &encoding))
        AX_TRY(ax_dtype_of_name(descriptor, &encoding.dtype, reader->error));
    AX_TRY(ax_source_skip(&reader->source, options->skip_bytes, reader->error));
    AX_TRY(name_dims(reader, 2));
    ax_npy_array array = {.rank = 2,
                          .shape = {options->channels, options->channels},
                          .holds_numbers = true,
                          .encoding = encoding};
    array.shape[reader->time_dim] = AX_ROWS_UNKNOWN;
    return open_array(reader, &array);
}

/* Each np.save to an open file adds an array. Nobody sees the notes of a plain array, so that is refused. */
static ax_status check_end(ax_recording *reader, const ax_packed *packed)
{
    static const char problem[] = "goes on after its array, as if several were saved into it";
    ax_source *source = &reader->source;
    uint64_t bytes = packed->rows * reader->signal_count * ax_encoding_size(packed->encoding);
    if (!source->seekable)
        AX_TRY(ax_source_fill(source, 1, 1, reader->error));
    if (source->seekable ? source->size <= packed->start + bytes : source->available == 0)
        return AX_OK;
    if (reader->options.plain_array)
        return ax_recording_fail(reader, "%s", problem);
    ax_recording_note(reader, "%s; only the first is read", problem);
    return AX_OK;
}

ax_status ax_array_read(ax_recording *reader, ax_array_file *file, size_t rows, ax_sample_block *block)
{
    AX_TRY(ax_packed_read(reader, &file->packed, rows, block));
    return block->rows == 0 && reader->rows_read == file->stated_rows ? check_end(reader, &file->packed)
                                                                      : AX_OK;
}

static ax_status read_array(ax_recording *reader, size_t rows, ax_sample_block *block)
{
    return ax_array_read(reader, reader->state, rows, block);
}

const ax_format ax_npy_format = {
    .name = "npy",
    .extensions = "npy",
    .recognise = ax_npy_recognise,
    .open = open_npy,
    .read = read_array,
};

const ax_format ax_raw_format = {
    .name = "raw",
    .extensions = "raw bin",
    .open = open_raw,
    .read = read_array,
};
