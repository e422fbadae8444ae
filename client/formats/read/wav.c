/* WAV, and the other sound files that libsndfile reads. Integer samples are scaled to run from -1 to 1. */
#include <inttypes.h>
#include <sndfile.h>
#include <string.h>
#include <unistd.h>

#include "formats/common/system.h"
#include "formats/read/container.h"

static bool recognise(const uint8_t *start)
{
    return (memcmp(start + 8, "WAVE", 4) == 0 && start[0] == 'R') || memcmp(start, "fLaC", 4) == 0;
}

static ax_status open_wav(ax_recording *reader)
{
    AX_TRY(ax_source_make_seekable(&reader->source, reader->error));
    /* libsndfile gets a descriptor of its own, since it closes it on failure whatever it is told. */
    int descriptor = lseek(reader->source.descriptor, 0, SEEK_SET) == 0 ? dup(reader->source.descriptor) : -1;
    if (descriptor < 0)
        return ax_system_error(reader->error, "cannot read");
    SF_INFO info = {0};
    if (!(reader->state = sf_open_fd(descriptor, SFM_READ, &info, SF_TRUE)))
        return ax_recording_fail(reader, "is no sound file that can be read: %s", sf_strerror(NULL));
    int encoding = info.format & SF_FORMAT_SUBMASK;
    reader->stored_dtype = encoding == SF_FORMAT_PCM_32 || encoding == SF_FORMAT_DOUBLE ? AX_F64 : AX_F32;
    reader->total_rows = info.frames == SF_COUNT_MAX ? 0 : (uint64_t)info.frames;
    double rate = info.samplerate;
    AX_TRY(ax_check_sound_container(reader, &rate));
    AX_TRY(ax_recording_list_signals(reader, (size_t)info.channels, rate));
    return ax_recording_choose(reader);
}

static ax_status read_wav(ax_recording *reader, size_t rows, ax_sample_block *block)
{
    size_t size = ax_dtype_size(reader->stored_dtype);
    void *frames = ax_recording_room(reader, AX_ROOM_STORED, rows, reader->signal_count * size);
    char *out = ax_recording_room(reader, AX_ROOM_BLOCK, rows, reader->width * size);
    if (!frames || !out)
        return reader->error->code;
    sf_count_t count = reader->stored_dtype == AX_F32
                           ? sf_readf_float(reader->state, frames, (sf_count_t)rows)
                           : sf_readf_double(reader->state, frames, (sf_count_t)rows);
    if (count < 0 || sf_error(reader->state) != SF_ERR_NO_ERROR)
        return ax_recording_fail(reader, "is damaged: %s", sf_strerror(reader->state));
    if (count == 0 && reader->rows_read < reader->total_rows)
        return ax_recording_truncated(reader, "it breaks off after %" PRIu64 " rows", reader->rows_read);
    block->rows = (size_t)count;
    bool gathers = reader->options.select || reader->options.exclude;
    block->data = gathers ? out : frames;
    for (size_t row = 0; gathers && row < block->rows; row++)
        for (size_t i = 0; i < reader->width; i++, out += size)
            memcpy(out, (char *)frames + (row * reader->signal_count + reader->chosen[i]) * size, size);
    return AX_OK;
}

static void close_wav(ax_recording *reader)
{
    sf_close(reader->state);
}

const ax_format ax_wav_format = {
    .name = "wav",
    .extensions = "wav w64 rf64 flac aif aiff",
    .recognise = recognise,
    .open = open_wav,
    .read = read_wav,
    .close = close_wav,
};
