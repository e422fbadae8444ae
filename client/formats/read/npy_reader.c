/* Bare arrays: NumPy's .npy files, and raw files that the user describes. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "formats/read/packed_samples.h"

enum {
    LARGEST_HEADER = 1 << 20
};

typedef struct {
    size_t rank;
    size_t shape[AX_MAX_RANK];
    bool fortran_order;
} array_shape;

typedef struct {
    ax_packed packed;
    uint64_t stated_rows;
} array_file;

/* The text after `'key':` in the header's dictionary, or "". */
static const char *find_entry(const char *header, const char *key)
{
    const char *entry = strstr(header, key);
    if (!entry || !(entry = strchr(entry, ':')))
        return "";
    return entry + 1 + strspn(entry + 1, " ");
}

static ax_status parse_shape(ax_recording *reader, const char *text, array_shape *array)
{
    if (*text++ != '(')
        return ax_recording_fail(reader, "its header gives no shape");
    while (*(text += strspn(text, " ,L")) != ')') {
        char *rest;
        if (!isdigit((unsigned char)*text))
            return ax_recording_fail(reader, "its header has a damaged shape");
        if (array->rank == AX_MAX_RANK)
            return ax_recording_fail(reader, "has more than %d dimensions", AX_MAX_RANK);
        array->shape[array->rank] = strtoull(text, &rest, 10);
        if (array->shape[array->rank++] > INT64_MAX)
            return ax_recording_fail(reader, "its header has a damaged shape");
        text = rest;
    }
    if (array->rank == 0)
        array->shape[array->rank++] = 1;
    return AX_OK;
}

static bool recognise_npy(const uint8_t *start)
{
    return memcmp(start, "\x93NUMPY", 6) == 0;
}

static ax_status read_header(ax_recording *reader, ax_encoding *encoding, array_shape *array)
{
    ax_source *source = &reader->source;
    AX_TRY(ax_source_fill(source, 12, 0, reader->error));
    if (source->available < 12 || !recognise_npy(source->bytes) || source->bytes[6] < 1 ||
        source->bytes[6] > 3)
        return ax_recording_fail(reader, "is not a .npy file of version 1, 2 or 3");
    size_t length_bytes = source->bytes[6] == 1 ? 2 : 4, length = 0;
    memcpy(&length, source->bytes + 8, length_bytes);
    ax_source_consume(source, 8 + length_bytes);
    AX_TRY(ax_source_fill(source, ax_size_min(length, LARGEST_HEADER), 0, reader->error));
    if (length > LARGEST_HEADER || source->available < length)
        return ax_recording_fail(reader, "its header is damaged or cut short");
    const char *header = ax_recording_text(reader, (const char *)source->bytes, length);
    if (!header)
        return reader->error->code;
    ax_source_consume(source, length);

    const char *entry = find_entry(header, "descr");
    char descriptor[16] = "";
    if (*entry == '\'' || *entry == '"')
        strncat(descriptor, entry + 1, ax_size_min(strcspn(entry + 1, "'\""), sizeof descriptor - 1));
    if (!ax_encoding_of_descriptor(descriptor, encoding))
        return ax_recording_fail(reader, "holds %s%s, not plain numbers", *descriptor ? "dtype " : "records",
                                 descriptor);
    entry = find_entry(header, "fortran_order");
    array->fortran_order = strncmp(entry, "True", 4) == 0;
    if (!array->fortran_order && strncmp(entry, "False", 5) != 0)
        return ax_recording_fail(reader, "its header does not give the order of its data");
    return parse_shape(reader, find_entry(header, "shape"), array);
}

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

static ax_status start_array(ax_recording *reader, ax_encoding encoding, const array_shape *array)
{
    array_file *file = reader->state = ax_recording_alloc(reader, 1, sizeof *file);
    if (!file)
        return reader->error->code;
    ax_packed *packed = &file->packed;
    file->stated_rows = array->shape[reader->time_dim];
    *packed = (ax_packed){.encoding = encoding, .lanes = 1, .rows = array->shape[reader->time_dim]};
    size_t width = 1;
    for (size_t dim = 0; dim < array->rank; dim++) {
        if (dim == reader->time_dim)
            continue;
        reader->shape[dim] = array->shape[dim];
        width = ax_size_multiply(width, array->shape[dim]);
        if ((dim < reader->time_dim) != array->fortran_order)
            packed->lanes = ax_size_multiply(packed->lanes, array->shape[dim]);
    }
    bool looks_transposed = !reader->options.dims && width > AX_SUSPICIOUS_WIDTH && width > packed->rows;
    if (looks_transposed && width > AX_MAX_WIDTH)
        return ax_recording_fail(reader,
                                 "would have %zu channels; if time runs along its rows, give --dims "
                                 "ch,time",
                                 width);
    if (looks_transposed)
        ax_recording_note(reader,
                          "is read as %zu samples of %zu channels; for the reverse give --dims ch,time",
                          (size_t)packed->rows, width);
    AX_TRY(ax_recording_list_signals(reader, width, 0));
    AX_TRY(ax_recording_choose(reader));
    if (array->fortran_order && array->rank > 2)
        reverse_row_order(reader);
    return ax_packed_start(reader, packed);
}

static ax_status open_npy(ax_recording *reader)
{
    ax_encoding encoding = {0};
    array_shape array = {0};
    AX_TRY(read_header(reader, &encoding, &array));
    AX_TRY(name_dims(reader, array.rank));
    return start_array(reader, encoding, &array);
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
    array_shape array = {.rank = 2, .shape = {options->channels, options->channels}};
    array.shape[reader->time_dim] = AX_ROWS_UNKNOWN;
    return start_array(reader, encoding, &array);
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

static ax_status read_array(ax_recording *reader, size_t rows, ax_sample_block *block)
{
    array_file *file = reader->state;
    AX_TRY(ax_packed_read(reader, &file->packed, rows, block));
    return block->rows == 0 && reader->rows_read == file->stated_rows ? check_end(reader, &file->packed)
                                                                      : AX_OK;
}

const ax_format ax_npy_format = {
    .name = "npy",
    .extensions = "npy",
    .recognise = recognise_npy,
    .open = open_npy,
    .read = read_array,
};

const ax_format ax_raw_format = {
    .name = "raw",
    .extensions = "raw bin",
    .open = open_raw,
    .read = read_array,
};
