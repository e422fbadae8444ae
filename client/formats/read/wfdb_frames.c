/* Decodes the storage formats of WFDB's signal files. */
#include "formats/read/wfdb_frames.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "formats/common/system.h"

enum {
    DIFFERENCES = 8 /* the format in which each byte is the step from the signal's last sample */
};

/* A group of `bytes` bytes holds `samples` samples of `bits` bits. FLAC has no groups. */
typedef struct wfdb_storage {
    int format, bits;
    size_t bytes, samples;
} wfdb_storage;

static const wfdb_storage storages[] = {
    {8, 8, 1, 1},  {16, 16, 2, 1},  {24, 24, 3, 1},  {32, 32, 4, 1},  {61, 16, 2, 1},
    {80, 8, 1, 1}, {160, 16, 2, 1}, {212, 12, 3, 2}, {310, 10, 4, 3}, {311, 10, 4, 3},
    {508, 8},      {516, 16},       {524, 24},
};

/* The bits of sample `index` of a group, whose bytes make `word` when read as a little-endian number. */
static uint32_t extract(int format, uint32_t word, size_t index)
{
    switch (format) {
    case 61: /* big-endian */
        return word << 8 | word >> 8;
    case 80: /* offset binary */
        return word ^ 0x80;
    case 160:
        return word ^ 0x8000;
    case 212: /* the middle byte holds the high bits of both samples */
        return index == 0 ? word : (word >> 4 & 0xF00) | word >> 16;
    case 310: /* the third sample lies in the top five bits of two 16-bit halves */
        return index < 2 ? word >> (1 + 16 * index) : (word >> 11 & 31) | word >> 27 << 5;
    case 311:
        return word >> 10 * index;
    default:
        return word;
    }
}

static int32_t extend_sign(uint32_t code, int bits)
{
    int64_t sign = (int64_t)1 << (bits - 1);
    return (int32_t)(((code & (2 * sign - 1)) ^ sign) - sign);
}

/* The last group of a file may be cut short after the samples that it holds. */
static uint64_t samples_in(const wfdb_storage *storage, uint64_t bytes)
{
    uint64_t rest = bytes % storage->bytes, in_rest = rest * 8 / (uint64_t)storage->bits;
    return bytes / storage->bytes * storage->samples + (storage->format == 310 ? rest / 2 : in_rest);
}

static ax_status open_flac(ax_recording *reader, ax_wfdb_frames *file)
{
    SF_INFO info = {0};
    int descriptor = dup(file->source.descriptor);
    if (descriptor < 0)
        return ax_system_error(reader->error, "cannot read");
    if (!(file->flac = sf_open_fd(descriptor, SFM_READ, &info, SF_TRUE)))
        return ax_recording_fail(reader, "is no FLAC file that can be read: %s", sf_strerror(NULL));
    size_t per_frame = file->signals->per_frame;
    sf_count_t offset = (sf_count_t)file->signals->offset; /* here it counts samples */
    for (size_t i = 0; i < file->signal_count; i++)
        if ((size_t)info.channels != file->signal_count || file->signals[i].per_frame != per_frame)
            return ax_recording_fail(reader, "its %d channels are not the signals of the header",
                                     info.channels);
    if (offset > 0 && sf_seek(file->flac, offset, SEEK_SET) < 0)
        return ax_recording_fail(reader, "ends before its offset");
    file->frames = (uint64_t)(info.frames - offset) / per_frame;
    return AX_OK;
}

ax_status ax_wfdb_frames_open(ax_recording *reader, const char *path, const ax_wfdb_signal *signals,
                              size_t count, ax_arena *arena, ax_wfdb_frames *file)
{
    *file = (ax_wfdb_frames){.signals = signals, .signal_count = count};
    for (size_t i = 0; i < AX_COUNT(storages); i++)
        file->storage = storages[i].format == signals->format ? &storages[i] : file->storage;
    if (!file->storage)
        return ax_recording_fail(reader, "is in the format %d, which WFDB does not define", signals->format);
    for (size_t i = 0; i < count; i++) {
        if (signals[i].format != signals->format)
            return ax_recording_fail(reader, "is given both the formats %d and %d", signals->format,
                                     signals[i].format);
        file->frame_size += signals[i].per_frame;
    }
    file->invalid_code =
        signals->format == DIFFERENCES ? INT64_MIN : -((int64_t)1 << (file->storage->bits - 1));
    file->codes = ax_arena_zeroed(arena, file->frame_size, sizeof *file->codes, reader->error);
    file->scratch = ax_arena_zeroed(arena, file->frame_size, sizeof *file->scratch, reader->error);
    file->sums = ax_arena_zeroed(arena, count, sizeof *file->sums, reader->error);
    if (!file->codes || !file->scratch || !file->sums)
        return reader->error->code;
    for (size_t i = 0, end = 0; i < count; i++)
        file->codes[(end += signals[i].per_frame) - 1] = signals[i].first_value;
    AX_TRY(ax_source_open(&file->source, path, reader->error));
    if (!file->source.seekable)
        return ax_recording_fail(reader, "is no ordinary file");
    if (file->storage->bytes == 0)
        return open_flac(reader, file);
    uint64_t offset = ax_size_min(signals->offset, file->source.size);
    file->frames = samples_in(file->storage, file->source.size - offset) / file->frame_size;
    return ax_source_seek(&file->source, offset, reader->error);
}

static ax_status next_code(ax_recording *reader, ax_wfdb_frames *file, int32_t *code)
{
    const wfdb_storage *storage = file->storage;
    if (file->spare_count == 0) {
        uint32_t word = 0;
        if (file->source.available < storage->bytes)
            AX_TRY(ax_source_fill(&file->source, storage->bytes, 0, reader->error));
        size_t size = ax_size_min(storage->bytes, file->source.available);
        if (size == 0)
            return ax_recording_fail(reader, "ends in frame %" PRIu64, file->frames_read);
        for (size_t i = 0; i < size; i++)
            word |= (uint32_t)file->source.bytes[i] << 8 * i;
        ax_source_consume(&file->source, size);
        for (size_t i = storage->samples; i-- > 0;)
            file->spares[file->spare_count++] = extend_sign(extract(storage->format, word, i), storage->bits);
    }
    *code = file->spares[--file->spare_count];
    return AX_OK;
}

/* FLAC holds one sample of every signal at a time, and libsndfile gives each in the top bits of an int. */
static ax_status next_flac_frame(ax_recording *reader, ax_wfdb_frames *file)
{
    size_t per_frame = file->signals->per_frame;
    if (sf_readf_int(file->flac, file->scratch, (sf_count_t)per_frame) != (sf_count_t)per_frame)
        return ax_recording_fail(reader, "is damaged in frame %" PRIu64, file->frames_read);
    for (size_t i = 0; i < file->frame_size; i++)
        file->codes[i] = file->scratch[i % per_frame * file->signal_count + i / per_frame] /
                         (1 << (32 - file->storage->bits));
    return AX_OK;
}

ax_status ax_wfdb_frames_next(ax_recording *reader, ax_wfdb_frames *file)
{
    if (++file->frames_read > file->frames)
        return AX_OK;
    if (file->flac)
        AX_TRY(next_flac_frame(reader, file));
    int32_t *code = file->codes;
    for (size_t signal = 0; signal < file->signal_count; signal++) {
        size_t per_frame = file->signals[signal].per_frame;
        uint32_t last = (uint32_t)code[per_frame - 1];
        for (size_t i = 0; i < per_frame; i++, code++) {
            if (!file->flac)
                AX_TRY(next_code(reader, file, code));
            if (file->storage->format == DIFFERENCES)
                *code = extend_sign(last += (uint32_t)*code, 32);
            file->sums[signal] += (uint32_t)*code;
        }
    }
    return AX_OK;
}

void ax_wfdb_frames_close(ax_wfdb_frames *file)
{
    if (file->flac)
        sf_close(file->flac);
    ax_source_close(&file->source);
    *file = (ax_wfdb_frames){0};
}
