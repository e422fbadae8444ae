/* Walks the chunks of a sound file, to find where its samples should end and what lies beyond. */
#include "formats/read/container.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum {
    MOST_CHUNKS = 4096,
    LARGEST_HEADER = 24,
    DS64_DATA_LENGTH = 28, /* where RF64 keeps the length of its samples */
};

typedef struct {
    const char *magic, *samples; /* how the file and its chunk of samples begin */
    size_t first_chunk, name_bytes, length_bytes, alignment;
    bool big_endian, length_counts_header, has_ds64;
} container;

static const container containers[] = {
    {"RIFF", "data", 12, 4, 4, 2},
    {"RIFX", "data", 12, 4, 4, 2, .big_endian = true},
    {"RF64", "data", 12, 4, 4, 2, .has_ds64 = true},
    {"riff", "data", 40, 16, 8, 8, .length_counts_header = true},
    {"FORM", "SSND", 12, 4, 4, 2, .big_endian = true},
};

typedef struct {
    uint8_t name[4];
    uint64_t start, length; /* of its contents */
    bool exists;            /* the file has room for its header */
} chunk;

static uint64_t decode(const uint8_t *bytes, size_t count, bool big_endian)
{
    uint64_t number = 0;
    for (size_t i = 0; i < count; i++)
        number = number << 8 | bytes[big_endian ? i : count - 1 - i];
    return number;
}

static ax_status read_chunk(ax_recording *reader, const container *kind, uint64_t position, chunk *out)
{
    uint8_t header[LARGEST_HEADER];
    size_t size = kind->name_bytes + kind->length_bytes;
    *out = (chunk){.start = position + size, .exists = position + size <= reader->source.size};
    if (!out->exists)
        return AX_OK;
    AX_TRY(ax_source_read_at(&reader->source, position, header, size, reader->error));
    memcpy(out->name, header, sizeof out->name);
    out->length = decode(header + kind->name_bytes, kind->length_bytes, kind->big_endian);
    if (kind->length_counts_header)
        out->length = out->length > size ? out->length - size : 0;
    return AX_OK;
}

static bool fits(const ax_recording *reader, const chunk *it)
{
    return it->exists && it->length <= reader->source.size - it->start;
}

/* Where the next chunk begins, after one that fits. */
static uint64_t padded_end(const container *kind, const chunk *it)
{
    return (it->start + it->length + kind->alignment - 1) / kind->alignment * kind->alignment;
}

/* Leaves `exists` false if there is no such chunk. */
static ax_status find_chunk(ax_recording *reader, const container *kind, const char *name, chunk *found)
{
    uint64_t position = kind->first_chunk;
    for (size_t i = 0; i < MOST_CHUNKS; i++, position = padded_end(kind, found)) {
        AX_TRY(read_chunk(reader, kind, position, found));
        if (memcmp(found->name, name, sizeof found->name) == 0)
            return AX_OK;
        if (!fits(reader, found))
            break;
    }
    found->exists = false;
    return AX_OK;
}

/* Whether the file ends at `position`, or goes on with a chunk or with a tag that a music player added. */
static ax_status find_metadata(ax_recording *reader, const container *kind, uint64_t position, bool *found)
{
    chunk next;
    AX_TRY(read_chunk(reader, kind, position, &next));
    bool is_named = true;
    for (size_t i = 0; i < sizeof next.name; i++)
        is_named &= next.name[i] >= ' ' && next.name[i] <= '~';
    *found |= !next.exists || (is_named && fits(reader, &next)) || memcmp(next.name, "ID3", 3) == 0 ||
              memcmp(next.name, "TAG", 3) == 0 || memcmp(next.name, "APET", 4) == 0;
    return AX_OK;
}

/* A recorder that was killed has not brought the header up to date. */
static ax_status check_beyond(ax_recording *reader, const container *kind, const chunk *samples)
{
    uint64_t end = samples->start + samples->length;
    bool is_metadata = false;
    AX_TRY(find_metadata(reader, kind, padded_end(kind, samples), &is_metadata));
    AX_TRY(find_metadata(reader, kind, end, &is_metadata)); /* some writers leave the padding out */
    if (is_metadata)
        return AX_OK;
    if (samples->length == 0 && reader->total_rows > 0)
        ax_recording_note(reader, "its header gives no length, so it is read to its end");
    else if (reader->options.allow_truncated)
        ax_recording_note(reader, "%" PRIu64 " bytes beyond the length in its header are not read",
                          reader->source.size - end);
    else
        return ax_recording_fail(
            reader,
            "has %" PRIu64 " bytes beyond the %" PRIu64 " that its header states, as if it was "
            "never closed; --allow-truncated reads the stated part, and --format raw can "
            "read all",
            reader->source.size - end, samples->length);
    return AX_OK;
}

/* A program that wrote to a pipe leaves a length near the largest signed or unsigned one. */
static bool is_placeholder(const container *kind, uint64_t length)
{
    if (kind->length_bytes == 8 || kind->has_ds64)
        return length > INT64_MAX / 2;
    return (length >= 0x7EFF0000 && length <= 0x80010000) || length >= 0xFFFF0000;
}

/* AIFF's COMM chunk gives the rate as an 80-bit float, which libsndfile cuts to a whole number. */
static ax_status read_aiff_rate(ax_recording *reader, const container *kind, double *rate)
{
    enum {
        RATE_AT = 8,
        EXPONENT_BIAS = 16383 + 63,
    };
    chunk common;
    uint8_t bytes[10];
    AX_TRY(find_chunk(reader, kind, "COMM", &common));
    if (!fits(reader, &common) || common.length < RATE_AT + sizeof bytes)
        return AX_OK;
    AX_TRY(ax_source_read_at(&reader->source, common.start + RATE_AT, bytes, sizeof bytes, reader->error));
    *rate = ldexp((double)decode(bytes + 2, 8, true), (int)decode(bytes, 2, true) - EXPONENT_BIAS);
    return AX_OK;
}

ax_status ax_check_sound_container(ax_recording *reader, double *rate)
{
    uint8_t start[DS64_DATA_LENGTH + 8];
    if (reader->source.size < sizeof start)
        return AX_OK;
    AX_TRY(ax_source_read_at(&reader->source, 0, start, sizeof start, reader->error));
    const container *kind = NULL;
    for (size_t i = 0; i < AX_COUNT(containers); i++)
        kind = memcmp(start, containers[i].magic, 4) == 0 ? &containers[i] : kind;
    chunk samples = {0};
    if (kind)
        AX_TRY(find_chunk(reader, kind, kind->samples, &samples));
    if (!kind || !samples.exists)
        return AX_OK;
    if (strcmp(kind->magic, "FORM") == 0)
        AX_TRY(read_aiff_rate(reader, kind, rate));
    if (kind->has_ds64 && memcmp(start + kind->first_chunk, "ds64", 4) == 0)
        samples.length = decode(start + DS64_DATA_LENGTH, 8, false);
    if (fits(reader, &samples))
        return check_beyond(reader, kind, &samples);
    if (is_placeholder(kind, samples.length))
        return AX_OK;
    return ax_recording_truncated(reader, "it holds %" PRIu64 " of %" PRIu64 " bytes of samples",
                                  reader->source.size - samples.start, samples.length);
}
