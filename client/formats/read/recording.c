/* Finds a file's format, and does what is the same for all formats. */
#include "formats/read/recording.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "formats/common/system.h"
#include "formats/read/events.h"

enum {
    LEAST_MAGIC_BYTES = 16 /* a slow pipe is not waited on for more */
};

static const ax_format *const formats[] = {
    &ax_npy_format,      &ax_edf_format,        &ax_brainvision_format, &ax_wav_format,
    &ax_wfdb_format,     &ax_raw_format,        &ax_table_format,       &ax_npz_format,
    &ax_spikeglx_format, &ax_open_ephys_format, &ax_mcap_format,
};

/* Files that people are likely to try, and what to do instead. */
static const struct {
    const char *magic, *advice;
} foreign_files[] = {
    {"\xD0\xCF\x11\xE0", "is an Office document; save the sheet as CSV"},
    {"\x1F\x8B", "is compressed; unpack it, or pipe it in: zcat FILE | axdsp run - ..."},
    {"\x89HDF", "is an HDF5 or NWB file, which axdsp does not read; save the array as .npy"},
    {"MATLAB ", "is a MATLAB file, which axdsp does not read; save the array as .npy or CSV"},
    {"XDF:", "is an XDF file, which axdsp does not read; in Python, give its stream to axdsp.apply"},
};

static ax_status find_named_format(ax_recording *reader, const char *name)
{
    for (size_t i = 0; i < AX_COUNT(formats); i++)
        if (strcmp(name, formats[i]->name) == 0 || ax_word_is_among(name, formats[i]->extensions))
            reader->format = formats[i];
    return reader->format ? AX_OK : ax_recording_fail(reader, "there is no format called \"%s\"", name);
}

/* A file's first bytes count for more than its name, which people change. */
static ax_status find_format(ax_recording *reader)
{
    const ax_read_options *options = &reader->options;
    AX_TRY(ax_source_fill(&reader->source, options->dtype ? 1 : LEAST_MAGIC_BYTES, 0, reader->error));
    if (reader->source.available == 0)
        return ax_recording_fail(reader, "is empty");
    uint8_t start[AX_MAGIC_BYTES] = {0};
    memcpy(start, reader->source.bytes, ax_size_min(sizeof start, reader->source.available));
    for (size_t i = 0; i < AX_COUNT(formats); i++)
        if (formats[i]->recognise && formats[i]->recognise(start))
            return find_named_format(reader, formats[i]->name);
    if (options->dtype)
        return find_named_format(reader, "raw");
    const char *extension = ax_path_extension(reader->path);
    if (ax_word_is_among(extension, "eeg vmrk"))
        return ax_recording_fail(reader, "is part of a BrainVision recording; name its .vhdr file instead");
    char header[PATH_MAX];
    ax_text_format(header, sizeof header, "%.*shea", (int)(extension - reader->path), reader->path);
    if (strcmp(extension, "dat") == 0 && access(header, F_OK) == 0)
        return ax_recording_fail(reader, "is part of a WFDB record; name its .hea file instead");
    for (size_t i = 0; i < AX_COUNT(foreign_files); i++)
        if (memcmp(start, foreign_files[i].magic, strlen(foreign_files[i].magic)) == 0)
            return ax_recording_fail(reader, "%s", foreign_files[i].advice);
    for (size_t i = 0; i < AX_COUNT(formats); i++)
        if (ax_word_is_among(extension, formats[i]->extensions))
            return find_named_format(reader, formats[i]->name);
    return find_named_format(reader, "text");
}

/* With --dtype, the user describes the file itself, whatever lies beside it. */
static ax_status find_header(ax_recording *reader)
{
    const ax_read_options *options = &reader->options;
    reader->header_path = reader->path;
    if (options->format)
        AX_TRY(find_named_format(reader, options->format));
    for (size_t i = 0; i < AX_COUNT(formats); i++) {
        const char *header = NULL;
        if (formats[i]->find_header && (reader->format ? reader->format == formats[i] : !options->dtype))
            AX_TRY(formats[i]->find_header(reader, &header));
        reader->format = header ? formats[i] : reader->format;
        reader->header_path = header ? header : reader->header_path;
    }
    return AX_OK;
}

static ax_status open_reader(ax_recording *reader)
{
    const ax_read_options *options = &reader->options;
    AX_TRY(find_header(reader));
    AX_TRY(ax_source_open(&reader->source, reader->header_path, reader->error));
    if (!reader->format)
        AX_TRY(find_format(reader));
    if (options->stream && !reader->format->has_streams)
        return ax_recording_fail(
            reader, "--stream is for Open Ephys and .npz files and recorded sessions, and this one is %s",
            reader->format->name);
    if (options->dims && !ax_word_is_among(reader->format->name, "npy npz raw"))
        return ax_recording_fail(reader, "--dims is for .npy and raw files, and this one is %s",
                                 reader->format->name);
    AX_TRY(reader->format->open(reader));
    reader->dtype = reader->stored_dtype;
    if (options->precision && !ax_dtype_is_complex(reader->dtype))
        AX_TRY(ax_dtype_of_name(options->precision, &reader->dtype, reader->error));
    return AX_OK;
}

ax_status ax_recording_open(const char *path, const ax_read_options *options, ax_recording **opened,
                            ax_error *error)
{
    ax_recording *reader = calloc(1, sizeof *reader);
    if (!reader)
        return ax_error_no_memory(error);
    reader->path = path;
    reader->name = strcmp(path, "-") == 0 ? "standard input" : path;
    reader->options = *options;
    reader->budget.name = "a reader";
    reader->budget.limit = (size_t)1 << 30;
    reader->arena = (ax_arena){.budget = &reader->budget, .block_size = 64 << 10};
    reader->event_arena.budget = &reader->budget;
    reader->error = error;
    if (open_reader(reader) != AX_OK) {
        ax_error_prefix(error, "%s: ", reader->name);
        ax_recording_close(reader);
        return error->code;
    }
    *opened = reader;
    return AX_OK;
}

static ax_status read_block(ax_recording *reader, size_t rows, ax_sample_block *block)
{
    AX_TRY(reader->format->read(reader, rows, block));
    block->time = ax_recording_time_of_row(reader, (double)reader->rows_read);
    AX_TRY(ax_events_deliver(reader, block));
    reader->rows_read += block->rows;
    if (reader->dtype == reader->stored_dtype || block->rows == 0)
        return AX_OK;
    void *converted = ax_recording_room(reader, AX_ROOM_CONVERTED, block->rows,
                                        reader->width * ax_dtype_size(reader->dtype));
    if (!converted)
        return reader->error->code;
    ax_dtype_convert(reader->dtype, converted, reader->stored_dtype, block->data,
                     block->rows * reader->width);
    block->data = converted;
    return AX_OK;
}

ax_status ax_recording_read(ax_recording *reader, size_t rows, bool exact, ax_sample_block *block,
                            ax_error *error)
{
    reader->error = error;
    reader->take_what_is_ready = !exact && !reader->source.seekable;
    *block = (ax_sample_block){0};
    if (read_block(reader, rows, block) != AX_OK)
        return ax_error_prefix(error, "%s: ", reader->name);
    return AX_OK;
}

double ax_recording_place_time(const ax_recording *reader, double time, bool counts_samples)
{
    return reader->format->place_time ? reader->format->place_time(reader, time, counts_samples) : time;
}

const char *ax_recording_format(const ax_recording *reader)
{
    return reader->format->name;
}

double ax_recording_progress(const ax_recording *reader)
{
    if (reader->total_rows > 0)
        return fmin((double)reader->rows_read / (double)reader->total_rows, 1);
    if (reader->source.size > 0)
        return fmin((double)reader->source.position / (double)reader->source.size, 1);
    return -1;
}

void ax_recording_close(ax_recording *reader)
{
    if (!reader)
        return;
    if (reader->state && reader->format->close)
        reader->format->close(reader);
    ax_source_close(&reader->source);
    for (size_t i = 0; i < AX_COUNT(reader->rooms); i++)
        ax_budget_free(reader->rooms[i]);
    ax_events_free(reader);
    ax_arena_free(&reader->arena);
    free(reader);
}
