/* Reads samples that lie packed in a file. In the common case a block points straight into the source. */
#include "formats/read/packed_samples.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "array/chunk.h"
#include "formats/read/events.h"

enum {
    CACHE_BYTES = 4 << 20
};

size_t ax_encoding_size(ax_encoding encoding)
{
    switch (encoding.packing) {
    case AX_PACKED_HALF:
        return 2;
    case AX_PACKED_INT24:
        return 3;
    case AX_PACKED_LONG_DOUBLE:
        return sizeof(long double) * (ax_dtype_is_complex(encoding.dtype) ? 2 : 1);
    default:
        return ax_dtype_size(encoding.dtype);
    }
}

bool ax_encoding_of_descriptor(const char *descriptor, ax_encoding *encoding)
{
    static const struct {
        const char *code;
        ax_dtype dtype;
        ax_packing packing;
    } known[] = {
        {"f4", AX_F32},
        {"f8", AX_F64},
        {"c8", AX_C64},
        {"c16", AX_C128},
        {"i1", AX_I8},
        {"i2", AX_I16},
        {"i4", AX_I32},
        {"i8", AX_I64},
        {"u1", AX_U8},
        {"u2", AX_U16},
        {"u4", AX_U32},
        {"u8", AX_U64},
        {"b1", AX_BOOL},
        {"f2", AX_F32, AX_PACKED_HALF},
        {"i3", AX_I32, AX_PACKED_INT24},
        {"f16", AX_F64, AX_PACKED_LONG_DOUBLE},
        {"c32", AX_C128, AX_PACKED_LONG_DOUBLE},
    };
    bool big_endian = *descriptor == '>';
    if (*descriptor && strchr("<>|=", *descriptor))
        descriptor++;
    for (size_t i = 0; i < AX_COUNT(known); i++) {
        if (strcmp(descriptor, known[i].code) == 0) {
            *encoding = (ax_encoding){known[i].dtype, known[i].packing, big_endian};
            return known[i].packing != AX_PACKED_LONG_DOUBLE || sizeof(long double) == 16;
        }
    }
    return false;
}

ax_dtype ax_scaled_dtype(const ax_recording *reader, size_t bits)
{
    const char *precision = reader->options.precision;
    return (precision ? strcmp(precision, "float32") == 0 : bits <= 16) ? AX_F32 : AX_F64;
}

static uint64_t bytes_of_samples(const ax_recording *reader, const ax_packed *packed)
{
    uint64_t others = reader->source.position + packed->lanes * packed->lane_header + packed->trailer;
    return ax_size_excess(reader->source.size, others);
}

uint64_t ax_packed_rows_present(const ax_recording *reader, const ax_packed *packed)
{
    return bytes_of_samples(reader, packed) / (reader->signal_count * ax_encoding_size(packed->encoding));
}

static ax_status count_rows(ax_recording *reader, ax_packed *packed, size_t row_bytes)
{
    uint64_t bytes = bytes_of_samples(reader, packed), present = bytes / row_bytes;
    bool short_of_rows = packed->rows != AX_ROWS_UNKNOWN && present < packed->rows;
    bool ragged = packed->rows == AX_ROWS_UNKNOWN && bytes % row_bytes != 0;
    if ((short_of_rows || ragged) && packed->lanes > 1)
        return ax_recording_fail(reader, "is truncated, and holds one channel after another, so that no row "
                                         "of it is sure to be whole");
    if (short_of_rows)
        AX_TRY(ax_recording_truncated(reader, "it holds %" PRIu64 " of %" PRIu64 " rows", present,
                                      packed->rows));
    if (ragged)
        AX_TRY(ax_recording_truncated(reader,
                                      "its %" PRIu64 " bytes are no whole number of rows of %zu channels",
                                      bytes, reader->signal_count));
    if (present < packed->rows)
        packed->rows = present;
    return AX_OK;
}

static ax_status plan_scaling(ax_recording *reader, ax_packed *packed)
{
    bool scaled = false;
    packed->gathers = reader->width != reader->signal_count;
    packed->are_neighbours = true;
    for (size_t i = 0; i < reader->width; i++) {
        const ax_recorded_signal *signal = &reader->signals[reader->chosen[i]];
        scaled |= signal->scale != 1 || signal->shift != 0;
        packed->gathers |= reader->chosen[i] != i;
        packed->are_neighbours &= reader->chosen[i] == reader->chosen[0] + i;
    }
    reader->stored_dtype = packed->encoding.dtype;
    if (!scaled)
        return AX_OK;
    reader->stored_dtype = ax_scaled_dtype(reader, 8 * ax_encoding_size(packed->encoding));
    packed->scales = ax_recording_alloc(reader, reader->width, sizeof(double));
    packed->shifts = ax_recording_alloc(reader, reader->width, sizeof(double));
    if (!packed->scales || !packed->shifts)
        return reader->error->code;
    for (size_t i = 0; i < reader->width; i++) {
        packed->scales[i] = reader->signals[reader->chosen[i]].scale;
        packed->shifts[i] = reader->signals[reader->chosen[i]].shift;
    }
    return AX_OK;
}

ax_status ax_packed_start(ax_recording *reader, ax_packed *packed)
{
    size_t row_bytes = reader->signal_count * ax_encoding_size(packed->encoding);
    if (packed->lanes > 1)
        AX_TRY(ax_source_make_seekable(&reader->source, reader->error));
    packed->start = reader->source.position;
    if (reader->source.seekable)
        AX_TRY(count_rows(reader, packed, row_bytes));
    reader->total_rows = packed->rows == AX_ROWS_UNKNOWN ? 0 : packed->rows;
    return plan_scaling(reader, packed);
}

/* Rows that lie one after another. */
static ax_status take_rows(ax_recording *reader, ax_packed *packed, size_t row_bytes, ax_sample_block *block)
{
    ax_source *source = &reader->source;
    size_t wanted = ax_size_multiply(block->rows, row_bytes);
    AX_TRY(ax_source_fill(source, reader->take_what_is_ready ? row_bytes : wanted, wanted, reader->error));
    block->rows = ax_size_min(block->rows, source->available / row_bytes);
    block->data = source->bytes;
    ax_source_consume(source, block->rows * row_bytes);
    if (block->rows > 0 || (packed->rows == AX_ROWS_UNKNOWN && source->available == 0))
        return AX_OK;
    packed->rows = reader->rows_read;
    return ax_recording_truncated(reader, "it breaks off after %" PRIu64 " rows", reader->rows_read);
}

/* Rows that are spread over lanes. A cache keeps the reads few and large. */
static ax_status gather_lanes(ax_recording *reader, ax_packed *packed, size_t row_bytes,
                              ax_sample_block *block)
{
    uint64_t first = reader->rows_read;
    size_t cell = row_bytes / packed->lanes;
    if (first + block->rows > packed->cache_first + packed->cache_rows) {
        size_t rows = ax_size_max(CACHE_BYTES / row_bytes / block->rows, 1) * block->rows;
        rows = ax_size_min(rows, packed->rows - first);
        if (rows > packed->cache_capacity) {
            packed->cache = ax_recording_alloc(reader, rows, row_bytes);
            packed->lane_buffer = ax_recording_alloc(reader, rows, row_bytes);
            if (!packed->cache || !packed->lane_buffer)
                return reader->error->code;
            packed->cache_capacity = rows;
        }
        for (size_t lane = 0; lane < packed->lanes; lane++) {
            uint64_t at =
                packed->start + (lane + 1) * packed->lane_header + (lane * packed->rows + first) * cell;
            AX_TRY(ax_source_read_at(&reader->source, at, packed->lane_buffer + lane * rows * cell,
                                     rows * cell, reader->error));
        }
        ax_transpose(packed->cache, packed->lane_buffer, packed->lanes, rows, cell);
        packed->cache_first = first;
        packed->cache_rows = rows;
    }
    block->data = packed->cache + (first - packed->cache_first) * row_bytes;
    return AX_OK;
}

static float widen_half(unsigned bits)
{
    int exponent = (int)(bits >> 10 & 31), fraction = (int)(bits & 1023);
    float size = exponent == 0    ? ldexpf((float)fraction, -24)
                 : exponent == 31 ? (fraction ? NAN : INFINITY)
                                  : ldexpf((float)(fraction + 1024), exponent - 25);
    return bits >> 15 ? -size : size;
}

/* Turns `count` stored elements into native ones of the encoding's dtype. */
static void unpack(ax_encoding encoding, void *out, const uint8_t *in, size_t count)
{
    size_t parts = ax_dtype_is_complex(encoding.dtype) ? 2 : 1, size = ax_encoding_size(encoding) / parts;
    for (size_t i = 0; i < count * parts; i++, in += size) {
        union {
            uint8_t bytes[16];
            long double wide;
        } part = {{0}};
        for (size_t j = 0; j < size; j++)
            part.bytes[j] = in[encoding.big_endian ? size - 1 - j : j];
        if (encoding.packing == AX_PACKED_HALF)
            ((float *)out)[i] = widen_half(part.bytes[0] | (unsigned)part.bytes[1] << 8);
        else if (encoding.packing == AX_PACKED_INT24)
            ((int32_t *)out)[i] = part.bytes[0] + part.bytes[1] * 256 + (int8_t)part.bytes[2] * 65536;
        else if (encoding.packing == AX_PACKED_LONG_DOUBLE)
            ((double *)out)[i] = (double)part.wide;
        else if (encoding.dtype == AX_BOOL)
            ((uint8_t *)out)[i] = part.bytes[0] != 0;
        else
            memcpy((uint8_t *)out + i * size, part.bytes, size);
    }
}

/* The form of most large recordings, such as those of Neuropixels, in one loop that the compiler vectorises.
 */
static void scale_int16(float *restrict out, const uint8_t *restrict in, const double *restrict scales,
                        const double *restrict shifts, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        int16_t stored;
        memcpy(&stored, in + i * sizeof stored, sizeof stored);
        out[i] = (float)(stored * scales[i] + shifts[i]);
    }
}

/* Works in slabs that stay in the first-level cache. */
static void scale_row(const ax_recording *reader, const ax_packed *packed, uint8_t *out, const uint8_t *in)
{
    enum {
        SLAB = 512
    };
    double values[SLAB];
    ax_dtype from = packed->encoding.dtype, to = reader->stored_dtype;
    for (size_t first = 0; first < reader->width; first += SLAB) {
        size_t count = ax_size_min(SLAB, reader->width - first);
        if (packed->are_neighbours)
            ax_dtype_convert(AX_F64, values, from, in + reader->chosen[first] * ax_dtype_size(from), count);
        else
            for (size_t i = 0; i < count; i++)
                values[i] = ax_dtype_read(from, in, reader->chosen[first + i]);
        for (size_t i = 0; i < count; i++)
            values[i] = values[i] * packed->scales[first + i] + packed->shifts[first + i];
        ax_dtype_convert(to, out + first * ax_dtype_size(to), AX_F64, values, count);
    }
}

static ax_status select_and_scale(ax_recording *reader, const ax_packed *packed, ax_sample_block *block)
{
    size_t size = ax_dtype_size(packed->encoding.dtype);
    size_t out_bytes = reader->width * ax_dtype_size(reader->stored_dtype);
    const uint8_t *in = block->data;
    uint8_t *out = ax_recording_room(reader, AX_ROOM_BLOCK, block->rows, out_bytes);
    if (!out)
        return reader->error->code;
    block->data = out;
    bool is_common =
        packed->are_neighbours && packed->encoding.dtype == AX_I16 && reader->stored_dtype == AX_F32;
    for (size_t row = 0; row < block->rows; row++, in += reader->signal_count * size, out += out_bytes) {
        if (packed->scales && is_common)
            scale_int16((float *)(void *)out, in + reader->chosen[0] * size, packed->scales, packed->shifts,
                        reader->width);
        else if (packed->scales)
            scale_row(reader, packed, out, in);
        else
            for (size_t i = 0; i < reader->width; i++)
                memcpy(out + i * size, in + reader->chosen[i] * size, size);
    }
    return AX_OK;
}

static ax_status find_events(ax_recording *reader, ax_dtype dtype, const ax_sample_block *block)
{
    for (size_t i = 0; i < reader->marker_count; i++) {
        size_t index = reader->markers[i];
        const ax_recorded_signal *signal = &reader->signals[index];
        for (size_t row = 0; row < block->rows; row++) {
            double stored = ax_dtype_read(dtype, block->data, row * reader->signal_count + index);
            double code = round(stored * signal->scale + signal->shift);
            if (code != signal->last_mark)
                AX_TRY(ax_event_from_value(reader, index, (double)(reader->rows_read + row), code));
        }
    }
    return AX_OK;
}

ax_status ax_packed_read(ax_recording *reader, ax_packed *packed, size_t rows, ax_sample_block *block)
{
    ax_encoding encoding = packed->encoding;
    size_t row_bytes = reader->signal_count * ax_encoding_size(encoding);
    block->rows = ax_size_min(rows, packed->rows - reader->rows_read);
    if (block->rows == 0)
        return AX_OK;
    AX_TRY((packed->lanes > 1 ? gather_lanes : take_rows)(reader, packed, row_bytes, block));
    if (encoding.big_endian || encoding.packing != AX_PACKED_PLAIN || encoding.dtype == AX_BOOL) {
        void *native = ax_recording_room(reader, AX_ROOM_STORED, block->rows,
                                         reader->signal_count * ax_dtype_size(encoding.dtype));
        if (!native)
            return reader->error->code;
        unpack(encoding, native, block->data, block->rows * reader->signal_count);
        block->data = native;
    }
    AX_TRY(find_events(reader, encoding.dtype, block));
    return packed->scales || packed->gathers ? select_and_scale(reader, packed, block) : AX_OK;
}
