/* BrainVision: a .vhdr header, a file of binary samples, and markers that tell where recording paused. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "formats/common/system.h"
#include "formats/read/cells.h"
#include "formats/read/lines.h"
#include "formats/read/packed_samples.h"

typedef struct {
    const char *section, *key;
    char *value;
} entry;

typedef struct {
    entry *entries;
    size_t count;
} settings;

typedef struct {
    uint64_t row;
    double time;
} segment;

typedef struct {
    ax_packed packed;
    segment *segments;
    size_t segment_count, next_segment;
} brainvision;

static bool recognise(const uint8_t *start)
{
    const uint8_t *text = memcmp(start, "\xEF\xBB\xBF", 3) == 0 ? start + 3 : start;
    return memcmp(text, "Brain Vision ", 13) == 0 || memcmp(text, "BrainVision ", 12) == 0;
}

/* Keeps the entries whose value begins with `prefix`, up to the free text of the [Comment] section. */
static ax_status read_settings(ax_recording *reader, ax_lines *lines, const char *prefix, settings *all)
{
    const char *section = "";
    for (;;) {
        ax_line line;
        AX_TRY(ax_lines_next(lines, &line, reader->error));
        if (!line.text || strcasecmp(section, "[Comment]") == 0)
            return AX_OK;
        const char *equals = memchr(line.text, '=', line.length);
        if (line.text[0] == '[' && !(section = ax_recording_text(reader, line.text, line.length)))
            return reader->error->code;
        if (!equals || line.text[0] == ';' || strncasecmp(equals + 1, prefix, strlen(prefix)) != 0)
            continue;
        entry found = {section, ax_recording_text(reader, line.text, (size_t)(equals - line.text)),
                       ax_recording_text(reader, equals + 1, strlen(equals + 1))};
        all->entries = ax_arena_grow(&reader->arena, all->entries, all->count, sizeof found, reader->error);
        if (!all->entries || !found.key || !found.value)
            return reader->error->code;
        all->entries[all->count++] = found;
    }
}

static ax_status load_settings(ax_recording *reader, ax_source *source, const char *prefix, settings *all)
{
    ax_lines lines = {.source = source};
    ax_status status = read_settings(reader, &lines, prefix, all);
    ax_lines_free(&lines);
    return status;
}

static const char *find(const settings *all, const char *key, const char *otherwise)
{
    for (size_t i = 0; i < all->count; i++)
        if (strcasecmp(all->entries[i].key, key) == 0)
            return all->entries[i].value;
    return otherwise;
}

/* Cuts the next field off a list between commas, in which "\1" stands for a comma. */
static const char *next_field(char **list)
{
    char *field = *list ? strsep(list, ",") : NULL;
    for (char *code = field; code && (code = strstr(code, "\\1"));) {
        *code++ = ',';
        memmove(code, code + 1, strlen(code));
    }
    return field ? field : "";
}

static ax_status read_channels(ax_recording *reader, const settings *all)
{
    double count, interval;
    if (!ax_parse_either_mark(find(all, "NumberOfChannels", ""), &count) || count < 1 || count > AX_MAX_WIDTH)
        return ax_recording_fail(reader, "gives no valid NumberOfChannels");
    if (!ax_parse_either_mark(find(all, "SamplingInterval", ""), &interval) || interval <= 0)
        return ax_recording_fail(reader, "gives no valid SamplingInterval");
    AX_TRY(ax_recording_list_signals(reader, (size_t)count, 1e6 / interval));
    for (size_t i = 0; i < all->count; i++) {
        entry *channel = &all->entries[i];
        if (strcasecmp(channel->section, "[Channel Infos]") != 0 || strncasecmp(channel->key, "Ch", 2) != 0)
            continue;
        size_t number = strtoul(channel->key + 2, NULL, 10);
        if (number < 1 || number > reader->signal_count)
            return ax_recording_fail(reader, "lists %s, but NumberOfChannels is %g", channel->key, count);
        ax_recorded_signal *signal = &reader->signals[number - 1];
        char *fields = channel->value;
        signal->label = next_field(&fields);
        next_field(&fields); /* the reference electrode */
        const char *resolution = next_field(&fields), *unit = next_field(&fields);
        if (*resolution && !ax_parse_either_mark(resolution, &signal->scale))
            return ax_recording_fail(reader, "%s has the resolution \"%s\"", channel->key, resolution);
        if (signal->scale == 0)
            return ax_recording_fail(reader, "%s has a resolution of 0", channel->key);
        signal->unit = *unit ? unit : "µV";
        signal->auxiliary = ax_label_is_status(signal->label);
    }
    for (size_t i = 0; i < reader->signal_count; i++)
        if (!reader->signals[i].label)
            return ax_recording_fail(reader, "has no entry Ch%zu under [Channel Infos]", i + 1);
    return AX_OK;
}

static ax_status read_encoding(ax_recording *reader, const settings *all, ax_packed *packed)
{
    static const char *const types[][2] = {{"INT_16", "i2"},
                                           {"UINT_16", "u2"},
                                           {"INT_32", "i4"},
                                           {"IEEE_FLOAT_32", "f4"},
                                           {"IEEE_FLOAT_64", "f8"}};
    const char *type = find(all, "BinaryFormat", "INT_16"), *form = find(all, "DataFormat", "BINARY");
    const char *orientation = find(all, "DataOrientation", "MULTIPLEXED");
    if (strcasecmp(form, "BINARY") != 0 || strcasecmp(find(all, "DataType", "TIMEDOMAIN"), "TIMEDOMAIN") != 0)
        return ax_recording_fail(reader, "is not binary time-domain data; export it as such");
    if (!ax_word_is_among(orientation, "MULTIPLEXED VECTORIZED"))
        return ax_recording_fail(reader, "has the unknown DataOrientation %s", orientation);
    if (strtod(find(all, "SegmentHeaderSize", "0"), NULL) != 0 ||
        strtod(find(all, "TrailerSize", "0"), NULL) != 0)
        return ax_recording_fail(reader,
                                 "has segment headers or a trailer among its samples; export it without");
    bool known = false;
    for (size_t i = 0; i < AX_COUNT(types) && !known; i++)
        known =
            strcasecmp(type, types[i][0]) == 0 && ax_encoding_of_descriptor(types[i][1], &packed->encoding);
    if (!known)
        return ax_recording_fail(reader, "has the unknown BinaryFormat %s", type);
    packed->encoding.big_endian = strcasecmp(find(all, "UseBigEndianOrder", "NO"), "YES") == 0;
    packed->lanes = strcasecmp(orientation, "VECTORIZED") == 0 ? reader->signal_count : 1;
    packed->rows = strtoull(find(all, "DataPoints", "0"), NULL, 10);
    if (packed->rows == 0)
        packed->rows = AX_ROWS_UNKNOWN;
    return AX_OK;
}

/* People rename the three files and forget the names inside, so the header's own name is tried too. */
static const char *find_companion(ax_recording *reader, size_t slot, const char *named, const char *extension)
{
    const char *path = ax_recording_companion(reader, slot, named);
    if (!path || (*named && access(path, F_OK) == 0))
        return path;
    int stem = (int)(ax_path_extension(reader->path) - reader->path);
    const char *renamed = ax_arena_format(&reader->arena, reader->error, "%.*s%s", stem, reader->path,
                                          *ax_path_extension(named) ? ax_path_extension(named) : extension);
    if (!renamed || access(renamed, F_OK) != 0)
        return renamed ? path : NULL;
    if (*named && strncmp(named, "$b", 2) != 0)
        ax_recording_note(reader, "names %s, which is missing, so %s is read", named, renamed);
    return reader->companions[slot] = renamed;
}

/* A marker's date is YYYYMMDDhhmmss and six digits of microseconds. */
static bool parse_date(const char *text, time_t *seconds, double *fraction)
{
    struct tm parts = {0};
    const char *rest = strlen(text) == 20 ? strptime(text, "%4Y%2m%2d%2H%2M%2S", &parts) : NULL;
    *seconds = timegm(&parts);
    *fraction = rest ? (double)strtol(rest, NULL, 10) * 1e-6 : 0;
    return rest != NULL;
}

static ax_status find_segments(ax_recording *reader, const settings *markers, brainvision *file)
{
    if (!(file->segments = ax_recording_alloc(reader, markers->count, sizeof *file->segments)))
        return reader->error->code;
    time_t first_seconds = 0, seconds;
    double first_fraction = 0, fraction;
    size_t undated = 0;
    for (size_t i = 0; i < markers->count; i++) {
        const char *fields[6];
        for (size_t j = 0; j < AX_COUNT(fields); j++)
            fields[j] = next_field(&markers->entries[i].value);
        uint64_t position = strtoull(fields[2], NULL, 10);
        bool dated = parse_date(fields[5], &seconds, &fraction);
        uint64_t last_row = file->segment_count ? file->segments[file->segment_count - 1].row : 0;
        if (position <= 1 && dated) {
            first_seconds = seconds;
            first_fraction = fraction;
        } else if (position > last_row + 1 && dated && first_seconds) {
            file->segments[file->segment_count++] =
                (segment){position - 1, (double)(seconds - first_seconds) + fraction - first_fraction};
        } else {
            undated += position > 1;
        }
    }
    if (undated > 0)
        ax_recording_note(reader, "has %zu later segments with no date, which are read as if unbroken",
                          undated);
    return AX_OK;
}

/* The samples can be read without the markers, so a missing marker file is no error. */
static ax_status read_markers(ax_recording *reader, const char *path, brainvision *file)
{
    ax_source source = {0};
    ax_error ignored;
    settings markers = {0};
    ax_status status = AX_OK;
    if (ax_source_open(&source, path, &ignored) == AX_OK)
        status = load_settings(reader, &source, "New Segment,", &markers);
    ax_source_close(&source);
    return status == AX_OK ? find_segments(reader, &markers, file) : status;
}

static ax_status open_brainvision(ax_recording *reader)
{
    settings all = {0};
    brainvision *file = reader->state = ax_recording_alloc(reader, 1, sizeof *file);
    if (!file)
        return reader->error->code;
    if (strcasecmp(ax_path_extension(reader->path), "vmrk") == 0)
        return ax_recording_fail(reader, "holds only markers; name the .vhdr file instead");
    AX_TRY(load_settings(reader, &reader->source, "", &all));
    AX_TRY(read_channels(reader, &all));
    AX_TRY(read_encoding(reader, &all, &file->packed));
    AX_TRY(ax_recording_choose(reader));
    const char *data = find_companion(reader, 0, find(&all, "DataFile", ""), "eeg");
    const char *markers = find_companion(reader, 1, find(&all, "MarkerFile", ""), "vmrk");
    if (!data || !markers)
        return reader->error->code;
    AX_TRY(read_markers(reader, markers, file));
    AX_TRY(ax_recording_switch_source(reader, data));
    AX_TRY(ax_source_skip(&reader->source, strtoull(find(&all, "DataOffset", "0"), NULL, 10), reader->error));
    return ax_packed_start(reader, &file->packed);
}

static ax_status read_brainvision(ax_recording *reader, size_t rows, ax_sample_block *block)
{
    brainvision *file = reader->state;
    if (file->next_segment < file->segment_count &&
        file->segments[file->next_segment].row == reader->rows_read)
        ax_recording_anchor(reader, file->segments[file->next_segment++].time);
    if (file->next_segment < file->segment_count)
        rows = ax_size_min(rows, file->segments[file->next_segment].row - reader->rows_read);
    return ax_packed_read(reader, &file->packed, rows, block);
}

const ax_format ax_brainvision_format = {
    .name = "brainvision",
    .extensions = "vhdr",
    .recognise = recognise,
    .open = open_brainvision,
    .read = read_brainvision,
};
