/* Reads the header of a .npy array, and its elements one by one. */
#include "formats/read/npy_array.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "formats/common/decoding.h"

enum {
    LARGEST_HEADER = 1 << 20,
    LONGEST_TEXT = 1 << 20,
};

/* The text after `'key':` in the header's dictionary, or "". */
static const char *find_entry(const char *header, const char *key)
{
    const char *entry = strstr(header, key);
    if (!entry || !(entry = strchr(entry, ':')))
        return "";
    return entry + 1 + strspn(entry + 1, " ");
}

static ax_status parse_shape(ax_recording *reader, const char *text, ax_npy_array *array)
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

bool ax_npy_recognise(const uint8_t *start)
{
    return memcmp(start, "\x93NUMPY", 6) == 0;
}

ax_status ax_npy_open(ax_recording *reader, ax_source *source, ax_npy_array *array)
{
    *array = (ax_npy_array){.source = source};
    AX_TRY(ax_source_fill(source, 12, 0, reader->error));
    if (source->available < 12 || !ax_npy_recognise(source->bytes) || source->bytes[6] < 1 ||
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
    if (*entry == '\'' || *entry == '"')
        strncat(array->descriptor, entry + 1,
                ax_size_min(strcspn(entry + 1, "'\""), sizeof array->descriptor - 1));
    array->holds_numbers = ax_encoding_of_descriptor(array->descriptor, &array->encoding);
    entry = find_entry(header, "fortran_order");
    array->fortran_order = strncmp(entry, "True", 4) == 0;
    if (!array->fortran_order && strncmp(entry, "False", 5) != 0)
        return ax_recording_fail(reader, "its header does not give the order of its data");
    return parse_shape(reader, find_entry(header, "shape"), array);
}

ax_status ax_npy_next_number(ax_recording *reader, ax_npy_array *array, bool consume, double *number)
{
    *number = NAN;
    if (!array->source)
        return AX_OK;
    ax_encoding encoding = array->encoding;
    if (!array->holds_numbers || encoding.big_endian || encoding.packing != AX_PACKED_PLAIN ||
        ax_dtype_is_complex(encoding.dtype))
        return ax_recording_fail(reader, "has an array of dtype \"%s\" where plain numbers belong",
                                 array->descriptor);
    size_t size = ax_dtype_size(encoding.dtype);
    AX_TRY(ax_source_fill(array->source, size, 0, reader->error));
    if (array->source->available < size)
        return AX_OK;
    *number = ax_dtype_read(encoding.dtype, array->source->bytes, 0);
    ax_source_consume(array->source, consume ? size : 0);
    return AX_OK;
}

ax_status ax_npy_next_text(ax_recording *reader, ax_npy_array *array, ax_arena *arena, const char **text)
{
    bool is_wide = strncmp(array->descriptor, "<U", 2) == 0;
    size_t length = strtoul(array->descriptor + 2, NULL, 10), size = is_wide ? 4 * length : length;
    if ((!is_wide && strncmp(array->descriptor, "|S", 2) != 0) || length > LONGEST_TEXT)
        return ax_recording_fail(reader, "has an array of dtype \"%s\" where text belongs",
                                 array->descriptor);
    AX_TRY(ax_source_fill(array->source, size, 0, reader->error));
    if (array->source->available < size)
        return ax_recording_fail(reader, "has an array of text that ends too early");
    const char *bytes = (const char *)array->source->bytes;
    *text = is_wide ? ax_decode_text(arena, "UTF-32LE", 4, bytes, size, reader->error)
                    : ax_clean_text(arena, bytes, strnlen(bytes, size), reader->error);
    ax_source_consume(array->source, size);
    return *text ? AX_OK : reader->error->code;
}

ax_status ax_npy_follow_times(ax_recording *reader, ax_npy_array *times, double origin, double scale,
                              size_t *rows)
{
    for (size_t taken = 0; taken < *rows; taken++) {
        uint64_t row = reader->rows_read + taken;
        double time;
        AX_TRY(ax_npy_next_number(reader, times, false, &time));
        if (!isfinite(time = (time - origin) * scale))
            return ax_recording_fail(reader, "gives no time for row %" PRIu64, row);
        bool is_off_grid = fabs(time - ax_recording_time_of_row(reader, (double)row)) > 0.5 / reader->rate;
        if (is_off_grid && taken > 0) {
            *rows = taken;
            break;
        }
        if (is_off_grid || row == 0)
            ax_recording_anchor(reader, time);
        ax_source_consume(times->source, ax_dtype_size(times->encoding.dtype));
    }
    return AX_OK;
}
