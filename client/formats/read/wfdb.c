/* PhysioNet's WFDB records: a .hea header and one signal file in format 16 or 212. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "formats/read/lines.h"
#include "formats/read/packed_samples.h"

typedef struct {
    const char *data_file;
    long encoding; /* 16, or 212, which packs two 12-bit samples into three bytes */
    uint64_t rows;
    bool has_spare; /* the second sample of a pair, when the first ended a block */
    int spare;
} wfdb;

static const char *next_word(char **line)
{
    *line += strspn(*line, " ");
    char *word = *line;
    *line += strcspn(*line, " ");
    if (**line)
        *(*line)++ = '\0';
    return word;
}

static ax_status next_line(ax_recording *reader, ax_lines *lines, char **text)
{
    do {
        ax_line line;
        AX_TRY(ax_lines_next(lines, &line, reader->error));
        if (!line.text)
            return ax_recording_fail(reader, "is no whole WFDB header");
        if (!(*text = ax_recording_text(reader, line.text, line.length)))
            return reader->error->code;
    } while (**text == '#' || **text == '\0');
    return AX_OK;
}

/* FILE FORMAT GAIN(BASELINE)/UNIT BITS ZERO FIRST CHECKSUM BLOCK DESCRIPTION */
static ax_status parse_signal(ax_recording *reader, wfdb *file, char *line, ax_recorded_signal *signal)
{
    const char *words[8];
    for (size_t i = 0; i < AX_COUNT(words); i++)
        words[i] = next_word(&line);
    char *rest;
    long encoding = strtol(words[1], &rest, 10);
    if (*rest || (encoding != 16 && encoding != 212))
        return ax_recording_fail(reader, "has signals in WFDB format %s; 16 and 212 can be read", words[1]);
    if (file->data_file && (strcmp(file->data_file, words[0]) != 0 || file->encoding != encoding))
        return ax_recording_fail(reader, "keeps its signals in several files; one can be read");
    file->data_file = words[0];
    file->encoding = encoding;
    double gain = strtod(words[2], &rest), baseline = strtod(words[4], NULL);
    if (*rest == '(')
        baseline = strtod(rest + 1, &rest);
    const char *slash = strchr(rest, '/');
    signal->unit = slash ? slash + 1 : "mV";
    signal->label = line + strspn(line, " ");
    signal->scale = 1 / (gain != 0 ? gain : 200); /* the format's default gain */
    signal->shift = -baseline * signal->scale;
    return AX_OK;
}

static ax_status parse_header(ax_recording *reader, ax_lines *lines, wfdb *file)
{
    char *line = NULL;
    AX_TRY(next_line(reader, lines, &line));
    if (strchr(next_word(&line), '/'))
        return ax_recording_fail(reader,
                                 "is a record of several segments; name the segments' headers instead");
    size_t count = strtoul(next_word(&line), NULL, 10);
    const char *rate = next_word(&line);
    file->rows = strtoull(next_word(&line), NULL, 10);
    AX_TRY(ax_recording_list_signals(reader, count, *rate ? strtod(rate, NULL) : 250));
    for (size_t i = 0; i < count; i++) {
        AX_TRY(next_line(reader, lines, &line));
        AX_TRY(parse_signal(reader, file, line, &reader->signals[i]));
    }
    return AX_OK;
}

static ax_status open_wfdb(ax_recording *reader)
{
    wfdb *file = reader->state = ax_recording_alloc(reader, 1, sizeof *file);
    if (!file)
        return reader->error->code;
    ax_lines lines = {.source = &reader->source};
    ax_status status = parse_header(reader, &lines, file);
    ax_lines_free(&lines);
    AX_TRY(status);
    AX_TRY(ax_recording_choose(reader));
    const char *path = ax_recording_companion(reader, file->data_file);
    if (!path)
        return reader->error->code;
    AX_TRY(ax_recording_switch_source(reader, path));
    uint64_t samples = file->encoding == 16 ? reader->source.size / 2 : reader->source.size * 2 / 3;
    uint64_t present = samples / reader->signal_count;
    if (present < file->rows)
        AX_TRY(
            ax_recording_truncated(reader, "it holds %" PRIu64 " of %" PRIu64 " rows", present, file->rows));
    reader->total_rows = file->rows == 0 || present < file->rows ? present : file->rows;
    reader->stored_dtype = ax_scaled_dtype(reader, 16);
    return AX_OK;
}

/* The lowest code marks a sample as invalid. */
static ax_status next_sample(ax_recording *reader, wfdb *file, double *sample)
{
    ax_source *source = &reader->source;
    int code = file->spare, lowest = file->encoding == 16 ? -32768 : -2048;
    if (!file->has_spare) {
        AX_TRY(ax_source_fill(source, 3, 0, reader->error));
        if (source->available < 2)
            return ax_recording_fail(reader, "its signal file ends too early");
        const uint8_t *bytes = source->bytes;
        size_t size = file->encoding == 16 ? 2 : ax_size_min(3, source->available);
        code = bytes[0] | (file->encoding == 16 ? bytes[1] : bytes[1] & 15) << 8;
        file->spare = size == 3 ? bytes[2] | bytes[1] >> 4 << 8 : 0;
        ax_source_consume(source, size);
    }
    file->has_spare = file->encoding == 212 && !file->has_spare;
    *sample = code == -lowest ? NAN : code > -lowest ? (double)(code + 2 * lowest) : (double)code;
    return AX_OK;
}

static ax_status read_wfdb(ax_recording *reader, size_t rows, ax_sample_block *block)
{
    size_t row_bytes = reader->width * ax_dtype_size(reader->stored_dtype);
    block->rows = ax_size_min(rows, reader->total_rows - reader->rows_read);
    double *codes = ax_recording_room(reader, AX_ROOM_STORED, 2 * reader->signal_count, sizeof *codes);
    char *out = ax_recording_room(reader, AX_ROOM_BLOCK, block->rows, row_bytes);
    if (!codes || !out)
        return reader->error->code;
    double *values = codes + reader->signal_count;
    block->data = out;
    for (size_t row = 0; row < block->rows; row++) {
        for (size_t i = 0; i < reader->signal_count; i++)
            AX_TRY(next_sample(reader, reader->state, &codes[i]));
        for (size_t i = 0; i < reader->width; i++) {
            const ax_recorded_signal *signal = &reader->signals[reader->chosen[i]];
            values[i] = codes[reader->chosen[i]] * signal->scale + signal->shift;
        }
        ax_dtype_convert(reader->stored_dtype, out + row * row_bytes, AX_F64, values, reader->width);
    }
    return AX_OK;
}

const ax_format ax_wfdb_format = {
    .name = "wfdb",
    .extensions = "hea",
    .open = open_wfdb,
    .read = read_wfdb,
};
